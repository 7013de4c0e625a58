#include "daemon/settings/stream_rule.h"

#include "proto/base/words.h"

const char *const overflow_names[] = {"wait", "drop", NULL};

bool overflow_parse(const char *text, enum overflow *overflow, struct error *error) {
    int index = word_find(text, overflow_names, "policy", error);
    if (index >= 0)
        *overflow = (enum overflow)index;
    return index >= 0;
}

const char *const slow_readers_names[] = {"wait", "skip", NULL};

bool slow_readers_parse(const char *text, enum slow_readers *policy, struct error *error) {
    int index = word_find(text, slow_readers_names, "policy", error);
    if (index >= 0)
        *policy = (enum slow_readers)index;
    return index >= 0;
}

uint64_t stream_rule_step(const struct stream_rule *rule) {
    return rule->shared ? FRAME_STEP_ANY : rule->frame_step;
}
