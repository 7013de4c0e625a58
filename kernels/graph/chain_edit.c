/* Changes options in a chain's text, and leaves the rest as it was typed. */
#include <stdlib.h>
#include <string.h>

#include "kernels/graph/chain_private.h"
#include "proto/base/quantity.h"
#include "proto/base/words.h"

/* For each option, a new value or NULL. */
typedef const char *Edits[CHAIN_STAGES_MAX][STAGE_OPTIONS_MAX];

bool chain_is_edit(const char *text) {
    text += strspn(text, " \t\r\n");
    return text[strcspn(text, " \t\r\n|=.")] == '.';
}

/* `name` is STAGE or STAGE:NUMBER. */
static const struct stage_call *find_call(const struct chain *chain, char *name,
                                          struct error *error) {
    struct word_search search = {.word = strsep(&name, ":")};
    const struct stage_call *uses[CHAIN_STAGES_MAX];
    int64_t count = 0, number = 1;
    for (size_t i = 0; i < chain->count; i++)
        if (word_offer(&search, chain->calls[i].stage->name))
            uses[count++] = &chain->calls[i];
    if (!count)
        word_unknown(&search, "stage of this chain", error);
    else if (count > 1 && !name)
        error_set(error, "the chain has %s more than once; say which, as in %s:2.OPTION=VALUE",
                  search.word, search.word);
    else if (!name || integer_parse(name, 1, count, &number, error))
        return uses[number - 1];
    return NULL;
}

static bool read_edit(const struct chain *chain, char *word, Edits edits, struct error *error) {
    char *option = strsep(&word, "="), *stage = strsep(&option, ".");
    if (!word || !option)
        return FAIL(error, "\"%.64s\" is not STAGE.OPTION=VALUE; give such words, or a whole chain",
                    stage);
    const struct stage_call *call = find_call(chain, stage, error);
    struct word_search search = {.word = option};
    for (size_t i = 0; call && call->stage->options[i].name; i++) {
        if (word_offer(&search, call->stage->options[i].name)) {
            edits[call - chain->calls][i] = word;
            return true;
        }
    }
    if (call)
        word_unknown(&search, "option", error);
    return false;
}

static void write_call(FILE *out, const struct stage_call *call, const char *const *edits) {
    fputs(call->stage->name, out);
    for (size_t i = 0; call->stage->options[i].name; i++) {
        const char *word = call->value_words[i];
        if (edits[i])
            fprintf(out, " %s=%s", call->stage->options[i].name, edits[i]);
        else if (word != call->word)
            fprintf(out, " %.*s", (int)strcspn(word, " "), word);
    }
}

struct chain *chain_edit(const struct chain *chain, const char *edit, struct error *error) {
    Edits edits = {0};
    char *words = regular_spacing(edit), *rest = words, *text = NULL;
    bool ok = true;
    while (ok && rest)
        ok = read_edit(chain, strsep(&rest, " "), edits, error);
    struct loaded_calibrations loaded = {0};
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    for (size_t i = 0; i < chain->count; i++) {
        fputs(i ? " | " : "", out);
        write_call(out, &chain->calls[i], edits[i]);
        for (size_t j = 0; j < STAGE_OPTIONS_MAX; j++)
            loaded.images[i][j] = edits[i][j] ? NULL : chain->calls[i].values[j].image;
    }
    fclose(out);
    struct chain *edited = ok ? chain_parse(must(text), chain->library, &loaded, error) : NULL;
    free(text);
    free(words);
    return edited;
}
