/* What the settings say about one stream. Any thread may call. */
#pragma once

#include "proto/wire/message.h"

enum { STREAMS_MAX = 64 };

enum overflow { OVERFLOW_WAIT, OVERFLOW_DROP };

/* Indexed by enum overflow, then NULL. */
extern const char *const overflow_names[];

bool overflow_parse(const char *text, enum overflow *overflow, struct error *error);

/* What happens when the backlog of a subscriber in mode `all` is full. */
enum slow_readers { SLOW_READERS_WAIT, SLOW_READERS_SKIP };

extern const char *const slow_readers_names[];
bool slow_readers_parse(const char *text, enum slow_readers *policy, struct error *error);

struct stream_rule {
    enum overflow overflow;
    enum slow_readers slow_readers;
    bool shared;         /* with other daemons, whose frames are gaps in the numbering */
    uint64_t frame_step; /* by which the producer's numbers rise, or FRAME_STEP_ANY */
};

/* The step by which gaps are counted. For a shared stream it is FRAME_STEP_ANY too. */
uint64_t stream_rule_step(const struct stream_rule *rule);
