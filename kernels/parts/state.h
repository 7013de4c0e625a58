/* Steps that keep a state for each sample from frame to frame. state.cl is the kernels' side. Any
 * thread may call. */
#pragma once

#include "kernels/graph/stage.h"

struct state_step {
    struct snippet arithmetic; /* defines State and update, as state.cl describes */
    int words;                 /* the size of one sample's state, in units of 4 bytes */
    int group_frames;          /* it gives one result for so many frames, and then starts again */
    bool remembers_all; /* instead it gives a result for each frame, and never starts again */
};

/* Appends such a step, whose result has the graph's pixel. Call it while the last step's type is
 * still that of the input. */
struct step *state_add_step(struct graph *graph, const struct state_step *state);

/* The step of `smooth` and `background`, which follow each sample's running mean. */
void state_add_running_mean(struct graph *graph, const struct value *frames, bool subtracts);

/* clang-format off */
#define MEAN_FRAMES_OPTION \
    {"frames", "the number of frames over which older ones fade", OPTION_INTEGER, NULL, 1, 1000000, .live = true}
/* clang-format on */
