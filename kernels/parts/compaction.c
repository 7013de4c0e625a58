#include "kernels/parts/compaction.h"

#include <sys/param.h>

#include "kernels/parts/bit_mask.h"

#define FILE_NAME "parts/compaction.cl"

enum { HEAD_BYTES = 16 }; /* the count, and padding that aligns the records */

void compaction_include(struct step *step, const struct compaction *compaction) {
    step_define(step, "HEAD_BYTES", "%d", HEAD_BYTES);
    step_define(step, "RECORD_BYTES", "%zu", compaction->record_bytes);
    step_include(step, (struct snippet){FILE_NAME, "records"});
}

static struct step *add_step(struct graph *graph, const struct compaction *compaction,
                             const char *section, struct snippet snippet,
                             enum pixel_reading reading) {
    struct step *step = bit_mask_add_step(graph, snippet, reading);
    compaction_include(step, compaction);
    step_include(step, (struct snippet){FILE_NAME, "scan"});
    step_include(step, (struct snippet){FILE_NAME, section});
    step_bind(step, compaction->chosen);
    step_bind(step, compaction->offsets);
    return step;
}

static size_t offsets_bytes(const struct graph_buffer *buffer, const struct extent *extent,
                            const struct target *target) {
    (void)buffer;
    return bit_mask_groups(extent->width, extent->height, target).x * (1 + BIT_MASK_GROUP_SIZE) *
           sizeof(int32_t);
}

struct step *compaction_add_choice(struct graph *graph, struct compaction *compaction,
                                   struct snippet snippet, enum pixel_reading reading) {
    compaction->chosen = bit_mask_add_buffer(graph, "chosen", "uint", 1);
    compaction->offsets =
        graph_add_buffer(graph, &(struct graph_buffer){BUFFER_SCRATCH, "offsets", "int",
                                                       .more_bytes = offsets_bytes});
    return add_step(graph, compaction, "choose", snippet, reading);
}

struct step *compaction_add_writing(struct graph *graph, const struct compaction *compaction,
                                    struct snippet snippet, enum pixel_reading reading) {
    struct step *step = add_step(graph, compaction, "write", snippet, reading);
    step_add_parameters(step, "LIMIT_PARAMETER", 1)->whole = compaction->limit;
    return step;
}

struct table_size compaction_size(int limit, size_t most, size_t record_bytes) {
    return (struct table_size){MIN((size_t)limit, most), HEAD_BYTES, record_bytes};
}

struct compacted compaction_read(const void *measurement, int limit) {
    uint32_t total = *(const uint32_t *)measurement;
    return (struct compacted){(const char *)measurement + HEAD_BYTES, MIN(total, (uint32_t)limit),
                              total};
}
