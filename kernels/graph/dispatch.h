/* Works out how a plan runs on frames of one geometry: the size of each launch, the memory behind
 * each kernel argument, and the layout of the result. It uses no OpenCL. Any thread may call. */
#pragma once

#include "kernels/graph/plan.h"
#include "kernels/graph/table_kind.h"

/* Memory that is used for one purpose at a time. Buffers whose uses do not overlap share it. */
enum { TEMPORARIES_MAX = 2 + 2 * STEP_BUFFERS_MAX };

enum storage {
    STORAGE_SCRATCH,  /* the temporary of this `index` */
    STORAGE_ZEROED,   /* the same, among those that are kept filled with zeros */
    STORAGE_FRAMES,   /* the frames as they were uploaded */
    STORAGE_RESULTS,  /* for each frame: its summaries, the last pass's output, and any table */
    STORAGE_STATE,    /* the state of this `index`, whose size is `pitch` */
    STORAGE_CONSTANT, /* the graph's buffer of this `index` */
    STORAGE_LAYOUT,   /* a copy of the list's `layout` */
};

/* Where a buffer lies. `pitch` is the number of bytes from one frame of a batch to the next. */
struct placement {
    enum storage storage;
    size_t index, offset, pitch;
};

/* All that is needed to run one pass. */
struct dispatch {
    struct launch launch; /* without its offsets and pitches */
    size_t global[3], local[3];
    uint64_t period;  /* it runs for the last frame of each group of so many */
    int group_frames; /* this and the next are those of its step with state */
    bool remembers_all;
    bool aligned;
    bool is_empty; /* it has nothing to do on this device or for this frame */
    struct placement arguments[PASS_BUFFERS_MAX];
    size_t argument_count;
};

struct dispatch_list {
    struct dispatch *passes;   /* one for each pass of the plan */
    struct placement *buffers; /* one for each buffer of the graph */
    struct work_layout layout; /* without data if the graph has no BUFFER_LAYOUT */

    size_t state_count, state_bytes; /* of the buffers of state */

    /* The result. A table has the greatest number of rows that it can have. */
    struct geometry geometry;
    struct annotations annotations;
    size_t pitch;                       /* from one frame's result to the next */
    size_t output_offset, output_bytes; /* what the kernels write: an image, or a measurement */
    size_t value_offset, value_bytes;   /* that image again, or the table that the host writes */

    /* For a table. A uint64_t before its value holds what `finish` returned. */
    const struct table_kind *table;
    struct table_context table_context;
    struct table_size table_size;
};

/* Fails if a step cannot take a frame of this size. Clear the list afterwards, whatever this
 * returns. */
bool dispatch_list_init(struct dispatch_list *list, const struct plan *plan,
                        const struct target *target, const struct geometry *geometry,
                        struct error *error);
void dispatch_list_clear(struct dispatch_list *list);

/* The bytes from one frame of this size to the next, where they are packed for a batch. */
static inline size_t batch_pitch(size_t size) {
    return round_up(size, 256);
}
