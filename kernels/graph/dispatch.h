/* Works out how a plan runs on frames of one geometry: the size of each launch, the memory behind
 * each kernel argument, and the layout of the result. It uses no OpenCL. Any thread may call. */
#pragma once

#include "kernels/graph/plan.h"

/* Memory that is used for one purpose at a time. Buffers whose uses do not overlap share it. */
enum { TEMPORARIES_MAX = 2 + 2 * STEP_BUFFERS_MAX };

enum storage {
    STORAGE_SCRATCH,  /* the temporary of this `index` */
    STORAGE_ZEROED,   /* the same, among those that are kept filled with zeros */
    STORAGE_FRAMES,   /* the frames as they were uploaded */
    STORAGE_RESULTS,  /* each frame's summaries, and then its value */
    STORAGE_CONSTANT, /* the graph's buffer of this `index` */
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
    bool aligned;
    struct placement arguments[PASS_BUFFERS_MAX];
    size_t argument_count;
};

struct dispatch_list {
    struct dispatch *passes;   /* one for each pass of the plan */
    struct placement *buffers; /* one for each buffer of the graph */

    /* The result. */
    struct geometry geometry;
    struct annotations annotations;
    struct placement value;
    size_t value_bytes;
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
