/* Steps and graphs. Each stage of a chain turns into a few steps, and the steps of the whole chain
 * with their buffers are its graph. The planner and the schedules see only the graph. Any thread
 * may call. */
#pragma once

#include "kernels/graph/extent.h"
#include "kernels/graph/graph_buffer.h"
#include "kernels/graph/launch.h"
#include "kernels/graph/source.h"
#include "kernels/graph/target.h"
#include "kernels/graph/type.h"

/* Every step has STEP_PARAMETERS, and step_add_parameters gives it more. */
enum { STEP_PARAMETERS = 4, STEP_PARAMETERS_MAX = 32, STEP_BUFFERS_MAX = 8, STEP_PARTS_MAX = 12 };

struct stage;
struct step;
struct value;

enum step_kind {
    STEP_POINT,    /* reads its own pixel */
    STEP_STENCIL,  /* reads within a radius, and so has a border */
    STEP_RESAMPLE, /* reads from (X * factor_x + parameter 0, Y * factor_y + parameter 1) on */
    STEP_GLOBAL,   /* has loops of its own, and ends its kernel */
};

/* How many work-groups a global step has. On a CPU a work-group is one work-item. */
enum groups {
    GROUPS_PER_16_PIXELS, /* a work-item for each 16 pixels; on a CPU as GROUPS_PER_UNIT */
    GROUPS_PER_TILE,      /* one for each tile; on a CPU as GROUPS_PER_UNIT */
    GROUPS_PER_UNIT,      /* a few for each compute unit */
    GROUPS_ONE,
    GROUPS_BY_PARAMETER, /* as many as its parameter 0, which `adapt` sets */
};

struct stencil_step {
    int radius_x, radius_y, border;
    int period;          /* 2 where the colours of a mosaic have separate borders, else 1 */
    bool may_begin_pass; /* although it is not the first step of its stage */
};

struct resampling_step {
    int factor_x, factor_y;
    bool unaligned; /* parameter 0 is not a multiple of four pixels */
};

enum pixel_reading {
    READS_NO_PIXELS,    /* or it reads plain samples from `input`, which an earlier step wrote */
    READS_PIXELS,       /* through read_pixel and read_block, see schedules/whole.cl */
    READS_PIXELS_ALONE, /* the same, and no other step does, so the steps before it can be fused */
    READS_OWN_TILE,     /* plain samples, so it can end the `local` pass that writes the tile */
};

struct global_step {
    enum groups groups;
    /* Optional, in place of `groups`. With none across, the kernel is not launched. */
    struct group_count (*count_groups)(const struct step *step, const struct launch *launch,
                                       const struct target *target);
    int group_size; /* where work-groups have more than one work-item; 0 for 256 */
    enum pixel_reading reading;
    bool keeps_frame;   /* it writes no image, so the next step reads the same one */
    int group_frames;   /* a step with state writes one image for so many frames; 0 without state */
    bool remembers_all; /* its state does not start again after each image */
    bool turns;         /* it is a flip or a quarter turn */
};

struct step {
    enum step_kind kind;
    const char *stage;
    const struct value *values; /* of the stage's options */
    struct snippet snippet;
    struct snippet parts[STEP_PARTS_MAX]; /* shared source, which comes before the snippet */
    char *definitions;
    const char *preamble; /* optional: source that comes once, at the head of the program */
    union parameter parameters[STEP_PARAMETERS_MAX];
    size_t parameter_count;

    const struct type *type; /* of its result */
    int channels;
    bool scalar; /* it is run one lane at a time */
    bool ranks;  /* it uses ranks.cl */
    bool pairs;  /* it uses pairs.cl */

    /* The parts for the other kinds keep their defaults: no radius, and factors of 1. */
    struct stencil_step stencil;
    struct resampling_step resampling;
    struct global_step global;

    size_t buffers[STEP_BUFFERS_MAX]; /* indices into the graph's buffers */
    size_t buffer_count;

    /* Optional. Refuses a frame for its size, or changes the size. */
    bool (*resize)(const struct step *step, struct extent *extent, struct error *error);

    /* Optional. Changes a copy of the parameters, for those that depend on the extent. */
    void (*adapt)(const struct step *step, const struct extent *extent, const struct target *target,
                  union parameter *parameters);
};

#define NO_BUFFER SIZE_MAX

/* Adds to the annotations of a finished result. Reports run in the order of the chain. */
struct report {
    /* `summary` is the contents of the buffer, or NULL. */
    void (*write)(const struct report *report, const void *summary,
                  struct annotations *annotations);
    const struct value *value; /* for the function's own use, as is the type */
    size_t buffer;             /* a BUFFER_SUMMARY, or NO_BUFFER */
    const struct type *type;
};

/* The steps of a chain, for frames of one encoding. */
struct graph {
    struct encoding input;
    bool for_cpu; /* a hint for choosing the faster steps; any graph can run on any device */
    /* After the stages so far; each stage keeps it up to date. A mosaic's pattern stays that of the
     * input here, because it can depend on the frame's size: see extent_mosaic. */
    struct pixel pixel;
    const struct stage *stage;  /* the one that is adding its steps; in the end, the last one */
    const struct value *values; /* its options */
    struct step *steps;
    size_t count;
    struct graph_buffer *buffers;
    size_t buffer_count;
    struct report *reports;
    size_t report_count;
    uint64_t period;    /* the steps so far give one result for so many frames */
    bool remembers_all; /* a result depends on every frame since the state began */
};

/* These append a step with as many channels as the pixel has. It is valid until the next one. */
struct step *graph_add(struct graph *graph, enum step_kind kind, struct snippet snippet,
                       const struct type *type);
struct step *graph_add_stencil(struct graph *graph, struct snippet snippet, const struct type *type,
                               int radius_x, int radius_y, int border);

/* Appends a global step that keeps the frame. */
struct step *graph_add_global(struct graph *graph, struct snippet snippet, enum groups groups,
                              enum pixel_reading reading);

void graph_add_report(struct graph *graph, const struct report *report);

/* Adds a buffer, and returns its index. */
size_t graph_add_buffer(struct graph *graph, const struct graph_buffer *buffer);

/* Whether a global step has read_pixel and read_block. */
bool step_reads_pixels(const struct step *step);

/* Lets a step use the buffer of this index. */
void step_bind(struct step *step, size_t buffer);

/* The type that the next step reads. */
const struct type *graph_type(const struct graph *graph);

void graph_clear(struct graph *graph);

/* `number` for NUMBER(type, index) to read. It is in the type's range, and has at most 32 bits. */
union parameter parameter_of(const struct type *type, double number);

/* Gives the step `count` more parameters, and defines the macro `name` as the index of the first.
 */
union parameter *step_add_parameters(struct step *step, const char *name, size_t count);

/* Puts shared source before the step's snippet. */
void step_include(struct step *step, struct snippet part);

/* Writes the parts and the snippet. */
void step_emit(FILE *out, const struct step *step);

/* Defines a macro for the step's snippet. */
void step_define(struct step *step, const char *name, const char *format, ...) PRINTF(3);
