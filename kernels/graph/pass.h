/* A pass: steps that run as one kernel, and the schedule that runs them. Any thread may call. */
#pragma once

#include "kernels/graph/step.h"

enum { TUNINGS_MAX = 64 };

struct tuning {
    const struct schedule *schedule;
    int block_x, block_y; /* pixels that a work-item makes at a time */
    int group_x, group_y; /* work-items of a group */
    int strip;            /* bands: the widest strip */
};

struct pass {
    const struct graph *graph;
    const struct step *steps; /* a part of the graph's; none, to unpack and copy */
    size_t count;
    struct tuning tuning;
};

struct schedule {
    const char *name;
    bool aligns; /* see pass_has_aligned_kernel */
    /* Fills in the tunings with which it can run the pass, the likely best first, and returns how
     * many. It proposes none where fusing so many steps is sure to be slower. */
    size_t (*propose)(const struct pass *pass, const struct target *target, struct tuning *tunings);
    void (*emit)(FILE *out, const struct pass *pass, bool aligned);
    /* Completes the launch, whose sizes and parameters are set. */
    struct group_count (*count_groups)(const struct pass *pass, const struct target *target,
                                       struct launch *launch);
};

extern const struct schedule schedule_direct, schedule_tiled, schedule_local, schedule_bands;

/* The only one for a pass that ends in a global step and fuses no tile step, and only for those. */
extern const struct schedule schedule_whole;

/* The pass of `count` steps from `first` on. It has no tuning yet. */
struct pass pass_of(const struct graph *graph, size_t first, size_t count);

/* Whether the steps can be one kernel at all. */
bool pass_is_possible(const struct pass *pass);

/* Its last step if that is a global one, else NULL. */
const struct step *pass_global_step(const struct pass *pass);

/* Whether it writes an image and ends in a global step that READS_OWN_TILE of that image. */
bool pass_fuses_tile_step(const struct pass *pass);

/* Whether its input is the frame as it was uploaded. */
bool pass_reads_frame(const struct pass *pass);

/* Whether it has a second, faster kernel for rows that are whole quads of samples. */
bool pass_has_aligned_kernel(const struct pass *pass);

/* The index in the launch of the first parameter of step `index`. */
size_t pass_first_parameter(const struct pass *pass, size_t index);

/* The buffers that the steps bind, as indices into the graph's, in the order in which the kernel
 * takes them after its input and output. */
struct pass_buffers {
    size_t indices[PASS_STEPS_MAX * STEP_BUFFERS_MAX];
    size_t count;
};

struct pass_buffers pass_buffers(const struct pass *pass);

/* Writes the macros of step `index`: its own, and those for BUFFER and PARAMETER. */
void pass_define_step(FILE *out, const struct pass *pass, size_t index);

/* What step `index` reads. For `count`, what the pass writes. */
const struct type *pass_type(const struct pass *pass, size_t index);
int pass_channels(const struct pass *pass, size_t index);

/* The program, whose one kernel is named `run`. The caller frees it. */
char *pass_source(const struct pass *pass, bool aligned);

/* Prints one line, without a line end: the stages, the schedule and its tuning. */
void pass_describe(FILE *out, const struct pass *pass);
