/* Steps: what stages lower to, and all that the planner and the schedules know of them. Any thread
 * may call. */
#pragma once

#include "kernels/graph/launch.h"
#include "kernels/graph/source.h"
#include "kernels/graph/type.h"
#include "proto/value/annotations.h"
#include "proto/value/geometry.h"

struct stage;
struct value;

enum step_kind {
    STEP_POINT,    /* reads its own pixel */
    STEP_STENCIL,  /* reads within a radius, and so has a border */
    STEP_RESAMPLE, /* reads from (X * factor_x + parameter 0, Y * factor_y + parameter 1) on */
    STEP_GLOBAL,   /* is a whole kernel */
};

/* How many work-groups a global step has. On a CPU a group is one item. */
enum reach {
    REACH_QUADS, /* an item for each four pixels; on a CPU as REACH_UNITS */
    REACH_TILES, /* one for each tile; on a CPU as REACH_UNITS */
    REACH_UNITS, /* a few for each compute unit */
    REACH_ONE,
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

    int radius_x, radius_y, border, period; /* of a stencil */
    int factor_x, factor_y;                 /* of a resampling */
    bool shifts;                            /* parameter 0 of a resampling may be other than 0 */

    enum reach reach;  /* of a global step */
    bool keeps_frame;  /* a global step that writes no result: the next reads the same input */
    int scratch_bytes; /* for each pixel, kept from one global step to the next */

    float *images[2]; /* optional, owned, and read by IMAGE */
    size_t image_pixels;

    /* Optional. Refuses a frame for its size, or changes the size. */
    bool (*measure)(const struct step *step, struct extent *extent, struct error *error);

    /* Optional, and called for the chain's last step that has it. Adds to the result's notes, from
     * the head of the findings if it `finds`. */
    void (*report)(const struct step *step, const union parameter *reductions,
                   struct annotations *annotations);
    bool finds;
};

/* A chain, lowered for frames of one encoding. */
struct graph {
    struct encoding input;
    struct pixel pixel;        /* after the stages so far; each stage keeps it up to date */
    const struct stage *stage; /* the one being lowered, and its options */
    const struct value *values;
    struct step *steps;
    size_t count;
};

/* These append a step with as many channels as the pixel has. It is valid until the next one. */
struct step *graph_add(struct graph *graph, enum step_kind kind, struct snippet snippet,
                       const struct type *type);
struct step *graph_add_stencil(struct graph *graph, struct snippet snippet, const struct type *type,
                               int radius_x, int radius_y, int border);

/* The type that the next step reads. */
const struct type *graph_type(const struct graph *graph);

void graph_clear(struct graph *graph);

/* `number` for NUMBER(type, index) to read. It is in the type's range, and has at most 32 bits. */
union parameter parameter_of(const struct type *type, double number);

/* Defines a macro for the step's snippet. */
void step_define(struct step *step, const char *name, const char *format, ...) PRINTF(3);
