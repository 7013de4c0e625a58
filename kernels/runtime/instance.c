#include "kernels/runtime/instance.h"

#include <stdlib.h>
#include <sys/param.h>

static bool can_keep_state(const struct instance *previous, const struct instance *fresh) {
    const struct geometry *before = &previous->geometry, *now = &fresh->geometry;
    return previous->state && before->width == now->width && before->height == now->height &&
           encoding_equal(&before->encoding, &now->encoding) &&
           previous->list.state_bytes == fresh->list.state_bytes &&
           chain_keeps_state(program_chain(previous->program), program_chain(fresh->program));
}

static bool copy_layout(struct instance *instance, struct error *error) {
    const struct work_layout *layout = &instance->list.layout;
    cl_int status = CL_SUCCESS;
    if (layout->data)
        instance->layout = clCreateBuffer(program_device(instance->program)->context,
                                          CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, layout->bytes,
                                          layout->data, &status);
    return opencl_check(status, "make a buffer", error);
}

static size_t largest_scratch(const struct instance *instance) {
    size_t bytes = 0;
    for (size_t i = 0; i < program_plan(instance->program)->count; i++) {
        const struct dispatch *pass = &instance->list.passes[i];
        for (size_t j = 0; j < pass->argument_count; j++)
            if (pass->arguments[j].storage == STORAGE_SCRATCH)
                bytes = MAX(bytes, pass->arguments[j].pitch);
    }
    return bytes;
}

struct instance *instance_create(struct program *program, const struct geometry *geometry,
                                 const struct instance *previous, struct error *error) {
    struct instance *instance = must(malloc(sizeof *instance));
    *instance = (struct instance){1, program_share(program), *geometry};
    if (!dispatch_list_init(&instance->list, program_plan(program),
                            &program_device(program)->target, geometry, error) ||
        !copy_layout(instance, error)) {
        instance_release(instance);
        return NULL;
    }
    instance->scratch_bytes = largest_scratch(instance);
    if (instance->list.state_count)
        instance->state = previous && can_keep_state(previous, instance)
                              ? state_share(previous->state)
                              : state_create();
    return instance;
}

struct instance *instance_share(struct instance *instance) {
    instance->users++;
    return instance;
}

void instance_release(struct instance *instance) {
    if (!instance || --instance->users)
        return;
    if (instance->layout)
        clReleaseMemObject(instance->layout);
    dispatch_list_clear(&instance->list);
    state_release(instance->state);
    program_release(instance->program);
    free(instance);
}

bool instance_serves(const struct instance *instance, const struct chain *chain,
                     const struct geometry *geometry) {
    return program_chain(instance->program) == chain &&
           geometry_equal(&instance->geometry, geometry);
}

struct program *instance_program(const struct instance *instance) {
    return instance->program;
}

size_t instance_bytes(const struct instance *instance, size_t count) {
    const struct dispatch_list *list = &instance->list;
    return (count - 1) * list->pitch + list->value_offset + list->value_bytes;
}

size_t instance_written_bytes(const struct instance *instance) {
    return instance->list.output_offset + instance->list.output_bytes;
}

size_t instance_scratch_bytes(const struct instance *instance) {
    return instance->scratch_bytes;
}

size_t instance_state_bytes(const struct instance *instance) {
    return instance ? instance->list.state_bytes : 0;
}

void instance_reset(struct instance *instance) {
    if (instance->state)
        state_reset(instance->state);
}

void instance_plan_frames(struct instance *instance, size_t count) {
    if (instance->state)
        instance->state->planned += count;
}

uint64_t instance_frames_to_result(const struct instance *instance) {
    uint64_t period = instance ? program_plan(instance->program)->passes->graph->period : 1;
    return period > 1 ? period - (instance->state->frames + instance->state->planned) % period : 0;
}
