#include "proto/words.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST = 64 };

/* Letters to add, remove or change, or neighbours to swap. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, LONGEST), columns = strnlen(b, LONGEST);
    int cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = (int)(i + j);
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return (size_t)cost[rows][columns];
}

bool word_offer(struct word_search *search, const char *candidate) {
    if (strcasecmp(search->word, candidate) == 0)
        return true;
    size_t distance = edit_distance(search->word, candidate);
    if (strlen(search->word) >= 3 && strcasestr(candidate, search->word) == candidate)
        distance = 1; /* an abbreviation */
    if (!search->nearest || distance < search->distance) {
        search->nearest = candidate;
        search->distance = distance;
    }
    size_t used = strlen(search->known);
    snprintf(search->known + used, sizeof search->known - used, "%s%s", used ? ", " : "",
             candidate);
    return false;
}

void word_unknown(const struct word_search *search, const char *what, struct error *error) {
    if (!search->nearest)
        error_set(error, "unknown %s \"%.64s\"; there are none", what, search->word);
    else if (search->distance <= strlen(search->nearest) / 3)
        error_set(error, "unknown %s \"%.64s\"; did you mean \"%s\"?", what, search->word,
                  search->nearest);
    else
        error_set(error, "unknown %s \"%.64s\"; choose from %s", what, search->word, search->known);
}

int word_find(const char *word, const char *const *words, const char *what, struct error *error) {
    struct word_search search = {.word = word};
    for (int i = 0; words[i]; i++)
        if (word_offer(&search, words[i]))
            return i;
    word_unknown(&search, what, error);
    return -1;
}
