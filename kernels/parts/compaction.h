/* An ordered compaction: it makes one record for each chosen thing in a frame, in reading order and
 * up to a limit, and counts all of them. Things are chosen by bits, in the words of a bit mask. The
 * records and the count are the stage's measurement. compaction.cl is the kernels' side. Any thread
 * may call. */
#pragma once

#include "kernels/graph/stage.h"

/* clang-format off */
#define LIMIT_OPTION(fallback, most) \
    {"limit", "the most rows that the table can have", OPTION_INTEGER, fallback, 1, most, .live = true}
/* clang-format on */

struct compaction {
    int limit;
    size_t record_bytes;    /* a multiple of 4 */
    size_t chosen, offsets; /* buffers, which compaction_add_choice adds */
};

/* Appends the step that chooses. Its snippet defines the function `choose` of compaction.cl. */
struct step *compaction_add_choice(struct graph *graph, struct compaction *compaction,
                                   struct snippet snippet, enum pixel_reading reading);

/* Appends the step that writes the records. Its snippet defines the function `write_record`. */
struct step *compaction_add_writing(struct graph *graph, const struct compaction *compaction,
                                    struct snippet snippet, enum pixel_reading reading);

/* Gives a later step the macro RECORD of compaction.cl. */
void compaction_include(struct step *step, const struct compaction *compaction);

/* The size of the measurement, for a frame in which at most `most` things can be chosen. */
struct table_size compaction_size(int limit, size_t most, size_t record_bytes);

struct compacted {
    const void *records; /* inside the measurement */
    size_t count;        /* of the records */
    uint64_t total;      /* of the chosen things */
};

struct compacted compaction_read(const void *measurement, int limit);
