#include "proto/base/words.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST = 64 };

size_t word_distance(const char *a, const char *b) {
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
    if (search->count < COUNT(search->offered))
        search->offered[search->count++] = candidate;
    return strcasecmp(search->word, candidate) == 0;
}

void word_unknown(const struct word_search *search, const char *what, struct error *error) {
    const char *word = search->word, *nearest = NULL;
    size_t least = SIZE_MAX;
    char known[512] = "";
    for (size_t i = 0; i < search->count; i++) {
        const char *candidate = search->offered[i];
        bool abbreviated = strlen(word) >= 3 && strcasestr(candidate, word) == candidate;
        size_t distance = abbreviated ? 1 : word_distance(word, candidate), used = strlen(known);
        nearest = distance < least ? candidate : nearest;
        least = MIN(least, distance);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", candidate);
    }
    if (!nearest)
        error_set(error, "unknown %s \"%.64s\"; there are none", what, word);
    else if (least <= strlen(nearest) / 3)
        error_set(error, "unknown %s \"%.64s\"; did you mean \"%s\"?", what, word, nearest);
    else
        error_set(error, "unknown %s \"%.64s\"; choose from %s", what, word, known);
}

int word_find(const char *word, const char *const *words, const char *what, struct error *error) {
    struct word_search search = {.word = word};
    for (int i = 0; words[i]; i++)
        if (word_offer(&search, words[i]))
            return i;
    word_unknown(&search, what, error);
    return -1;
}

bool yes_or_no_parse(const char *text, bool *yes, struct error *error) {
    static const char *const answers[] = {"no", "yes", "false", "true", "off",
                                          "on", "0",   "1",     NULL};
    int answer = word_find(text, answers, "answer", error);
    *yes = answer % 2 == 1;
    return answer >= 0;
}
