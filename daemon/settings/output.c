#include "daemon/settings/output.h"

#include <string.h>

#include "proto/base/words.h"

bool outputs_check_new(const struct outputs *outputs, const struct name *name,
                       struct error *error) {
    if (strcmp(name->text, RAW_OUTPUT) == 0)
        return FAIL(error,
                    "every stream has the output " RAW_OUTPUT " already; choose another name");
    size_t count = 0;
    for (size_t i = 0; i < outputs->count; i++)
        count += !outputs->items[i].on_demand;
    return count < OUTPUTS_MAX - 1 ||
           FAIL(error, "the limit is %d outputs; remove one first", OUTPUTS_MAX - 1);
}

void outputs_add(struct outputs *outputs, const struct output *output) {
    struct output *last = &outputs->items[outputs->count++ - 1];
    last[1] = *last;
    *last = *output;
}

bool outputs_have_chain(const struct outputs *outputs, const struct chain *chain) {
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->items[i].chain == chain)
            return true;
    return false;
}

struct outputs outputs_copy(const struct outputs *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        chain_share(outputs->items[i].chain);
    return *outputs;
}

void outputs_clear(struct outputs *outputs) {
    while (outputs->count)
        chain_release(outputs->items[--outputs->count].chain);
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
    if (error)
        word_unknown(&search, "output", error);
    return NULL;
}

const struct output *outputs_find_topic(const struct outputs *outputs, const struct topic *topic,
                                        struct error *error) {
    const struct output *output = outputs_find(outputs, &topic->output, error);
    if (!output || output_takes(output, &topic->stream))
        return output;
    error_set(error, "the output %s does not take the stream %s; it is for %s%s", output->name.text,
              topic->stream.text, output->streams.names->text,
              output->streams.count > 1 ? " and others" : "");
    return NULL;
}

bool output_takes(const struct output *output, const struct name *stream) {
    return !output->streams.count || stream_list_has(&output->streams, stream);
}

bool output_replace_chain(struct output *output, struct chain *chain) {
    chain_release(output->chain);
    output->chain = chain;
    return chain;
}
