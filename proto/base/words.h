/* Looks up a word that a user typed, and suggests a correction if it is unknown. Any thread may
 * call. */
#pragma once

#include "proto/base/base.h"

/* A search among known words. The caller passes them to word_offer one by one, so they can come
 * from any table. Letter case is ignored. Start with `struct word_search search = {.word = typed}`.
 * The search keeps pointers to the words, and does not copy them. */
struct word_search {
    const char *word;
    const char *offered[128];
    size_t count;
};

/* The edit distance: how many letters must be added, removed, changed or swapped with a neighbour
 * to turn one word into the other. */
size_t word_distance(const char *a, const char *b);

/* True if `candidate` is the word. */
bool word_offer(struct word_search *search, const char *candidate);

/* Call this if no candidate matched. The message is `unknown WHAT "wrod"; did you mean "word"?`, or
 * lists the known words if none is similar. */
void word_unknown(const struct word_search *search, const char *what, struct error *error);

/* The index of `word` in the NULL-terminated `words`, or -1 and the error of word_unknown. */
int word_find(const char *word, const char *const *words, const char *what, struct error *error);

/* It also takes true and false, on and off, and 1 and 0. */
bool yes_or_no_parse(const char *text, bool *yes, struct error *error);
