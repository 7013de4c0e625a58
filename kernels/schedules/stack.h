/* A pass as a stack of levels, the load and then one for each step, and the emitter of their
 * source. For schedules. Any thread may call. */
#pragma once

#include "kernels/graph/pass.h"

struct level {
    const struct type *type;
    int channels;
    bool scalar;        /* one lane, where others have many */
    bool stored;        /* its values are kept, for a stencil or for a level with other lanes */
    int halo_x, halo_y; /* how far past the result's pixel the levels above need it */
};

struct stack {
    const struct pass *pass;
    struct level levels[PASS_STEPS_MAX + 1];
    size_t count;

    /* For the schedule to set before it emits. */
    int first_number; /* levels are named by numbers, so that a program can hold two stacks */
    bool blocks;      /* a work-item makes neighbouring pixels, an even number of them */
    bool quads;       /* rows are whole quads, and sites lie on them */
    bool words;       /* stored levels can be read 32 bits at a time */
    bool prefetches;  /* a CPU reads from many rows in turn, and cannot foresee the next loads */
};

/* Each halo across is rounded up to a multiple of `padding`. */
struct stack stack_of(const struct pass *pass, bool vectors, int padding);

/* Writes each level: its definitions, its step, and the section `level` of the schedule's file. The
 * top level's definitions stay in force. */
void stack_emit(FILE *out, const struct stack *stack, const char *file);
