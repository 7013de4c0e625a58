/* Steps and graphs. Each stage of a chain turns into a few steps, and the steps of the whole chain
 * with their buffers are its graph. The planner and the schedules see only the graph. Any thread
 * may call. */
#pragma once

#include "kernels/graph/graph_buffer.h"
#include "kernels/graph/launch.h"
#include "kernels/graph/source.h"
#include "kernels/graph/type.h"
#include "proto/value/annotations.h"
#include "proto/value/geometry.h"

enum { STEP_BUFFERS_MAX = 8 };

struct stage;
struct value;

enum step_kind {
    STEP_POINT,    /* reads its own pixel */
    STEP_STENCIL,  /* reads within a radius, and so has a border */
    STEP_RESAMPLE, /* reads from (X * factor_x + parameter 0, Y * factor_y + parameter 1) on */
    STEP_GLOBAL,   /* is a whole kernel */
};

/* How many work-groups a global step has. On a CPU a work-group is one work-item. */
enum groups {
    GROUPS_PER_QUAD, /* a work-item for each four pixels; on a CPU as GROUPS_PER_UNIT */
    GROUPS_PER_TILE, /* one for each tile; on a CPU as GROUPS_PER_UNIT */
    GROUPS_PER_UNIT, /* a few for each compute unit */
    GROUPS_ONE,
};

struct stencil_step {
    int radius_x, radius_y, border;
    int period; /* 2 where the colours of a mosaic have separate borders, else 1 */
};

struct resampling_step {
    int factor_x, factor_y;
    bool unaligned; /* parameter 0 is not a multiple of four pixels */
};

struct global_step {
    enum groups groups;
    bool keeps_frame; /* it writes no output, so the next step reads the same input */
};

/* A frame's size on its way through the steps. */
struct extent {
    int width, height;
    struct annotations annotations;
};

struct step {
    enum step_kind kind;
    const char *stage;
    const struct value *values; /* of the stage's options */
    struct snippet snippet;
    char *definitions;
    const char *preamble; /* optional: source that comes once, at the head of the program */
    union parameter parameters[STEP_PARAMETERS_MAX];

    const struct type *type; /* of its result */
    int channels;
    bool scalar; /* it is run one lane at a time */
    bool ranks;  /* it uses ranks.cl */

    /* The parts for the other kinds keep their defaults: no radius, and factors of 1. */
    struct stencil_step stencil;
    struct resampling_step resampling;
    struct global_step global;

    size_t buffers[STEP_BUFFERS_MAX]; /* indices into the graph's buffers */
    size_t buffer_count;

    /* Optional. Refuses a frame for its size, or changes the size. */
    bool (*resize)(const struct step *step, struct extent *extent, struct error *error);

    /* Optional. Adds to the annotations of a finished result. `summary` holds the step's
     * BUFFER_SUMMARY, or is NULL if it has none. */
    void (*report)(const struct step *step, const union parameter *summary,
                   struct annotations *annotations);
};

/* The steps of a chain, for frames of one encoding. */
struct graph {
    struct encoding input;
    struct pixel pixel;        /* after the stages so far; each stage keeps it up to date */
    const struct stage *stage; /* the one that is adding its steps, and its options */
    const struct value *values;
    struct step *steps;
    size_t count;
    struct graph_buffer *buffers;
    size_t buffer_count;
};

/* These append a step with as many channels as the pixel has. It is valid until the next one. */
struct step *graph_add(struct graph *graph, enum step_kind kind, struct snippet snippet,
                       const struct type *type);
struct step *graph_add_stencil(struct graph *graph, struct snippet snippet, const struct type *type,
                               int radius_x, int radius_y, int border);

/* Adds a buffer, and returns its index. */
size_t graph_add_buffer(struct graph *graph, const struct graph_buffer *buffer);

/* Lets a step use the buffer of this index. */
void step_bind(struct step *step, size_t buffer);

/* The type that the next step reads. */
const struct type *graph_type(const struct graph *graph);

void graph_clear(struct graph *graph);

/* `number` for NUMBER(type, index) to read. It is in the type's range, and has at most 32 bits. */
union parameter parameter_of(const struct type *type, double number);

/* Defines a macro for the step's snippet. */
void step_define(struct step *step, const char *name, const char *format, ...) PRINTF(3);
