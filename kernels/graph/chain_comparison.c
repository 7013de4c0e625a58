/* Compares two chains. */
#include <string.h>

#include "kernels/graph/chain_private.h"

/* After the folder has been read again, a user's stage is another object with perhaps the same
 * file. */
static bool stages_equal(const struct stage *a, const struct stage *b) {
    return strcmp(a->name, b->name) == 0 && strcmp(a->hash.sha256, b->hash.sha256) == 0;
}

static bool is_same_file(const struct calibration *a, const struct calibration *b) {
    return a == b || (a && b && strcmp(a->hash.sha256, b->hash.sha256) == 0);
}

bool chain_equal(const struct chain *a, const struct chain *b) {
    bool equal = strcmp(a->text, b->text) == 0;
    for (size_t i = 0; equal && a != b && i < a->count; i++) {
        const struct stage_call *one = &a->calls[i], *other = &b->calls[i];
        equal = stages_equal(one->stage, other->stage);
        for (size_t j = 0; equal && j < STAGE_OPTIONS_MAX; j++)
            equal = is_same_file(one->values[j].image, other->values[j].image);
    }
    return equal;
}

static bool values_equal(const struct value *a, const struct value *b) {
    bool equal = a->set == b->set && a->is_word == b->is_word && a->number == b->number &&
                 a->whole == b->whole && a->count == b->count && is_same_file(a->image, b->image);
    for (size_t i = 0; equal && i < a->count; i++)
        equal = a->list[i] == b->list[i];
    return equal;
}

static bool option_affects_state(const struct stage *stage, const struct option *option,
                                 bool precedes_state) {
    bool is_input = option->type == OPTION_CALIBRATION || stage->moves_pixels;
    return is_input ? precedes_state : !option->live;
}

bool chain_keeps_state(const struct chain *old, const struct chain *fresh) {
    bool keeps = old->count == fresh->count, precedes_state = false;
    for (size_t i = old->count; keeps && i-- > 0;) {
        const struct stage_call *one = &old->calls[i], *other = &fresh->calls[i];
        keeps = stages_equal(one->stage, other->stage);
        for (size_t j = 0; keeps && one->stage->options[j].name; j++)
            keeps = !option_affects_state(one->stage, &one->stage->options[j], precedes_state) ||
                    values_equal(&one->values[j], &other->values[j]);
        precedes_state |= one->stage->has_state;
    }
    return keeps;
}
