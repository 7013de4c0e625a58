/* Finds the word that someone meant. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* A search among known words, offered one by one so that they can live in any table. Letter case
 * is ignored. Start with `struct word_search search = {.word = typed}`. Keeps the pointers. */
struct word_search {
    const char *word;
    const char *offered[128];
    size_t count;
};

/* The letters to add, remove or change, and the neighbours to swap, to turn one word into the
 * other. */
size_t word_distance(const char *a, const char *b);

/* True if `candidate` is the word. */
bool word_offer(struct word_search *search, const char *candidate);

/* After no offer matched: `unknown WHAT "wrod"; did you mean "word"?`, or the list of the known
 * words if none is close. */
void word_unknown(const struct word_search *search, const char *what, struct error *error);

/* The index of `word` in the NULL-terminated `words`, or -1 and the error of word_unknown. */
int word_find(const char *word, const char *const *words, const char *what, struct error *error);
