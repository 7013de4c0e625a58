#include "daemon/output.h"

#include "proto/words.h"

static bool add(struct outputs *outputs, struct name name, const char *text,
                const struct library *library, bool on_demand, struct error *error) {
    struct chain *chain = chain_create(text, library, error);
    if (chain)
        outputs->items[outputs->count++] = (struct output){name, chain, 1, on_demand};
    return chain;
}

bool outputs_init(struct outputs *outputs, const char *chain, const struct library *library,
                  struct error *error) {
    return add(outputs, (struct name){DEFAULT_OUTPUT}, chain, library, false, error) &&
           add(outputs, (struct name){"raw"}, "copy", library, true, error);
}

void outputs_clear(struct outputs *outputs) {
    while (outputs->count)
        chain_destroy(outputs->items[--outputs->count].chain);
}

const struct output *outputs_find(const struct outputs *outputs, const struct name *name,
                                  struct error *error) {
    struct word_search search = {.word = name->text};
    for (size_t i = 0; i < outputs->count; i++) {
        const struct output *output = &outputs->items[i];
        if (name_equal(&output->name, name))
            return output;
        word_offer(&search, output->name.text); /* names, unlike words, keep their case */
    }
    word_unknown(&search, "output", error);
    return NULL;
}
