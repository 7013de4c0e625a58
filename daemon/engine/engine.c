#include "daemon/engine/engine.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/engine/active_jobs.h"
#include "daemon/engine/pool.h"
#include "daemon/engine/program_cache.h"
#include "kernels/runtime/compiler.h"
#include "proto/base/quantity.h"

/* A GPU can upload one job, compute a second and download a third at the same time. */
enum { GPU_QUEUES = 3, CPU_QUEUES = 2 };

/* Of a batch's frames and results together. On a CPU a batch costs a copy, which a frame alone does
 * not. */
enum { BATCH_BYTES = 8 << 20, CPU_BATCH_BYTES = 1 << 20, BATCH_SHARE = 32 /* of the budget */ };

/* Of each buffer between a batch's passes. Only a stage that enlarges frames comes near it. */
enum { BATCH_SCRATCH_BYTES = 32 << 20 };

struct engine {
    const struct device *device;
    struct engine_settings settings;
    struct engine_callbacks callbacks;
    struct program_cache *program_cache;
    struct pinned_memory *pinned;
    struct active_jobs *jobs;
    uint64_t builds_ended;
};

static enum submission refuse(struct job *job, const struct error *error) {
    job_fail(job, error);
    return SUBMIT_REFUSED;
}

/* NULL on an error. The state of all streams together may take half of the memory. */
static struct instance *replace_instance(const struct engine *engine, const struct instance *old,
                                         struct program *program, const struct job *job,
                                         struct error *error) {
    struct instance *fresh = instance_create(program, &job->geometry, old, error);
    size_t needed = instance_state_bytes(fresh), freed = instance_state_bytes(old);
    size_t others = engine->callbacks.state_bytes(engine->callbacks.context) - freed +
                    (size_t)(job->tried_state_bytes ? *job->tried_state_bytes : 0);
    if (needed <= freed || others + needed <= engine->settings.memory / 2) {
        if (job->tried_state_bytes)
            *job->tried_state_bytes += (int64_t)needed - (int64_t)freed;
        return fresh;
    }
    error_set(error,
              "%s needs %s to remember earlier frames, other outputs and streams use %s for that, "
              "and together they may use half of --memory; raise --memory to %s, or free a stopped "
              "stream's share with rimlight reset",
              chain_stateful_stage(program_chain(program)), size_text(needed).text,
              size_text(others).text, size_text(round_up(2 * (others + needed), 1 << 20)).text);
    instance_release(fresh);
    return NULL;
}

/* Gives the output its instance, or its error. False while its program is being built. */
static bool prepare_output(struct engine *engine, const struct job *job,
                           struct job_output *output) {
    const struct geometry *geometry = &job->geometry;
    struct instance **kept = output->kept;
    if (!*kept || !instance_serves(*kept, output->chain, geometry)) {
        struct program *program = NULL;
        if (!program_cache_find(engine->program_cache, output->chain, &geometry->encoding,
                                *kept ? instance_program(*kept) : NULL, &program, &output->error))
            return false;
        struct instance *fresh =
            program ? replace_instance(engine, *kept, program, job, &output->error) : NULL;
        if (!fresh) {
            output->state = OUTPUT_ERROR;
            return true;
        }
        instance_release(*kept);
        *kept = fresh;
    }
    output->instance = instance_share(*kept);
    output->state = OUTPUT_VALUE;
    return true;
}

enum submission engine_try(struct engine *engine, struct job *job, bool is_pinned) {
    bool built = true, any_value = false;
    for (size_t i = 0; i < job->output_count; i++) {
        struct job_output *output = &job->outputs[i];
        built &= !output->chain || prepare_output(engine, job, output);
        any_value |= output->state == OUTPUT_VALUE;
    }
    if (!built || !any_value)
        return built ? SUBMIT_REFUSED : SUBMIT_LATER;
    struct error error;
    size_t frame_bytes = is_pinned ? 0 : geometry_bytes(&job->geometry);
    while (!pinned_memory_check_fit(engine->pinned, frame_bytes + job_results_bytes(job), &error))
        if (!job_drop_optional_outputs(job, &error))
            return refuse(job, &error);
    return SUBMIT_STARTED;
}

/* Takes as many of the frames on offer as one upload can carry: all that must be copied anyway, or
 * those that lie side by side. Batches of any count have slots of one size, so that a change of
 * load pins nothing. */
static struct job_input cut_batch(const struct engine *engine, struct job *job) {
    const struct slot *first = job->frames->source;
    size_t bytes = engine->device->target.cpu ? CPU_BATCH_BYTES : BATCH_BYTES;
    size_t pitch = first ? slot_bytes(first) : batch_pitch(geometry_bytes(&job->geometry));
    size_t capacity =
        MIN(bytes, engine->settings.memory / BATCH_SHARE) / (pitch + job_results_bytes(job));
    for (size_t i = 0; i < job->output_count; i++)
        if (job->outputs[i].state == OUTPUT_VALUE)
            capacity = MIN(capacity, BATCH_SCRATCH_BYTES /
                                         (instance_scratch_bytes(job->outputs[i].instance) + 1));
    size_t count = 1;
    while (count < MIN(capacity, job->count) &&
           job->frames[count].source == (first ? first + count : NULL))
        count++;
    job->count = count;
    return (struct job_input){NULL, count > 1 ? MIN(capacity, BATCH_MAX) : 1, pitch};
}

/* Takes a slot for the frames unless they are in some, and for each output that has none yet. */
static enum supply take_slots(struct engine *engine, struct job *job, struct job_input *input,
                              struct error *error) {
    bool urgent = !active_jobs_have_stream(engine->jobs, job->stream);
    enum supply supply = SUPPLY_READY;
    if (!job->frames->source && !input->slot)
        supply = pinned_memory_take(engine->pinned, job_input_bytes(input, job, input->capacity),
                                    job->stream, urgent, &input->slot, error);
    for (size_t i = 0; i < job->output_count && supply == SUPPLY_READY; i++) {
        struct job_output *output = &job->outputs[i];
        if (output->state == OUTPUT_VALUE && !output->slot)
            supply = pinned_memory_take(engine->pinned,
                                        instance_bytes(output->instance, input->capacity),
                                        job->stream, urgent, &output->slot, error);
    }
    return supply;
}

/* While the slots for a batch are being pinned, a stream that has been running one frame at a time
 * goes on like that. */
static bool can_start_first_frame(const struct engine *engine, const struct job *job) {
    bool can = job->count > 1 && !active_jobs_have_stream(engine->jobs, job->stream);
    for (size_t i = 0; can && i < job->output_count; i++)
        can = job->outputs[i].state != OUTPUT_VALUE ||
              pinned_memory_has_slot(engine->pinned, instance_bytes(job->outputs[i].instance, 1));
    return can;
}

static void leave_first_frame(struct job *job, struct job_input *input) {
    job->count = input->capacity = 1;
    slot_release(input->slot);
    input->slot = NULL;
    for (size_t i = 0; i < job->output_count; i++) {
        slot_release(job->outputs[i].slot);
        job->outputs[i].slot = NULL;
    }
}

bool engine_has_capacity(const struct engine *engine) {
    return active_jobs_have_capacity(engine->jobs);
}

enum submission engine_submit(struct engine *engine, struct job *job) {
    enum submission submission =
        engine_has_capacity(engine) ? engine_try(engine, job, job->frames->source) : SUBMIT_LATER;
    if (submission != SUBMIT_STARTED)
        return submission;

    struct error error;
    struct job_input input = cut_batch(engine, job);
    enum supply supply = take_slots(engine, job, &input, &error);
    if (supply == SUPPLY_LATER && can_start_first_frame(engine, job)) {
        leave_first_frame(job, &input);
        supply = take_slots(engine, job, &input, &error);
    }
    if (supply == SUPPLY_NEVER && job_drop_optional_outputs(job, &error))
        supply = take_slots(engine, job, &input, &error);
    if (supply != SUPPLY_READY) {
        slot_release(input.slot);
        return supply == SUPPLY_LATER ? SUBMIT_LATER : refuse(job, &error);
    }

    for (size_t i = 0; i < job->output_count; i++)
        if (job->outputs[i].state == OUTPUT_VALUE)
            instance_plan_frames(job->outputs[i].instance, job->count);
    active_jobs_start(engine->jobs, job, &input);
    if (pinned_memory_sweep(engine->pinned))
        active_jobs_shrink(engine->jobs);
    return SUBMIT_STARTED;
}

/* Other calls */

void engine_forget(struct engine *engine, const struct chain *chain) {
    program_cache_forget(engine->program_cache, chain);
}

struct pinned_memory *engine_pinned_memory(const struct engine *engine) {
    return engine->pinned;
}

struct engine_usage engine_usage(const struct engine *engine) {
    struct engine_usage usage = active_jobs_usage(engine->jobs);
    usage.programs_built = compiler_count(engine->device->compiler);
    usage.builds_ended = engine->builds_ended;
    return usage;
}

/* Beginning and end */

static void on_progress(void *context, const char *notice) {
    const struct engine *engine = context;
    if (notice)
        engine->callbacks.on_notice(engine->callbacks.context, notice);
    engine->callbacks.on_ready(engine->callbacks.context);
}

static void on_built(void *context, const char *notice) {
    ((struct engine *)context)->builds_ended++;
    on_progress(context, notice);
}

static size_t state_bytes(void *context) {
    const struct engine *engine = context;
    return engine->callbacks.state_bytes(engine->callbacks.context);
}

struct engine *engine_create(uv_loop_t *loop, struct device *device,
                             const struct engine_settings *settings,
                             const struct engine_callbacks *callbacks, struct error *error) {
    struct engine *engine = must(malloc(sizeof *engine));
    *engine = (struct engine){device, *settings, *callbacks};
    if (!settings->queues)
        engine->settings.queues = device->target.cpu ? CPU_QUEUES : GPU_QUEUES;
    engine->jobs = active_jobs_create(loop, device, &engine->settings, callbacks, error);
    if (!engine->jobs) {
        free(engine);
        return NULL;
    }
    engine->program_cache = program_cache_create(loop, device, on_built, engine);
    engine->pinned =
        pinned_memory_create(loop, device, settings->memory, on_progress, state_bytes, engine);
    return engine;
}

void engine_destroy(struct engine *engine) {
    active_jobs_destroy(engine->jobs);
    pinned_memory_destroy(engine->pinned);
    program_cache_destroy(engine->program_cache);
    free(engine);
}
