#include "kernels/runtime/state.h"

#include <stdlib.h>

struct state *state_create(void) {
    return state_share(must(calloc(1, sizeof(struct state))));
}

struct state *state_share(struct state *state) {
    state->users++;
    return state;
}

void state_release(struct state *state) {
    if (!state || --state->users)
        return;
    for (size_t i = 0; i < COUNT(state->buffers); i++)
        if (state->buffers[i])
            clReleaseMemObject(state->buffers[i]);
    if (state->last_update)
        clReleaseEvent(state->last_update);
    free(state);
}

/* A command that waited for a failed update would fail too. */
void state_reset(struct state *state) {
    cl_int status = CL_COMPLETE;
    state->frames = state->planned = 0;
    if (state->last_update)
        clGetEventInfo(state->last_update, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                       &status, NULL);
    if (status >= CL_COMPLETE)
        return;
    clReleaseEvent(state->last_update);
    state->last_update = NULL;
}

cl_mem state_buffer(struct state *state, const struct device *device, size_t index, size_t size,
                    struct error *error) {
    cl_int status = CL_SUCCESS;
    if (!state->buffers[index])
        state->buffers[index] =
            clCreateBuffer(device->context, CL_MEM_READ_WRITE, size, NULL, &status);
    return opencl_check(status, "make a buffer for the state", error) ? state->buffers[index]
                                                                      : NULL;
}

bool state_set_last_update(struct state *state, cl_event event, struct error *error) {
    if (!opencl_check(clRetainEvent(event), "keep an event", error))
        return false;
    if (state->last_update)
        clReleaseEvent(state->last_update);
    state->last_update = event;
    return true;
}
