#include "daemon/engine/engine.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/engine/pool.h"
#include "daemon/engine/program_cache.h"
#include "daemon/engine/waiter.h"
#include "kernels/runtime/compiler.h"
#include "proto/base/copier.h"
#include "proto/base/quantity.h"

/* A GPU can upload one job, compute a second and download a third at the same time. */
enum { GPU_QUEUES = 3, CPU_QUEUES = 2 };

/* One runs while the next waits behind it, so that a queue never waits for the loop. */
enum { JOBS_A_QUEUE = 2 };

/* Of a batch's frames and results together. On a CPU a batch costs a copy, which a frame alone does
 * not. */
enum { BATCH_BYTES = 4 << 20, CPU_BATCH_BYTES = 1 << 20, BATCH_SHARE = 32 /* of the budget */ };

/* Of each buffer between a batch's passes. Only a stage that enlarges frames comes near it. */
enum { BATCH_SCRATCH_BYTES = 32 << 20 };

_Static_assert(QUEUES_MAX *JOBS_A_QUEUE < WAITER_EVENTS_MAX, "the waiter holds every job");

/* A job on the device. */
struct active_job {
    struct job *job;
    struct slot *input; /* NULL if it is the caller's */
    size_t capacity;    /* the number of frames that its slots could take */
    size_t pitch;       /* from one of its frames to the next */
    const void *sources[BATCH_MAX];
    struct copy copy; /* from the sources to the input slot */
    cl_event done;    /* NULL if nothing could be enqueued */
    cl_event upload;  /* this and the next only when profiling */
    struct pass_timer kernels;
    bool is_finished; /* set on the waiter's thread, as is the error */
    struct error error;
};

struct engine {
    struct engine_settings settings;
    struct engine_callbacks callbacks;
    struct program_cache *program_cache;
    struct pinned_memory *pinned;
    struct copier *copier;
    uv_async_t copied;
    struct waiter *waiter;
    struct device_queue queues[QUEUES_MAX];
    struct active_job active_jobs[QUEUES_MAX * JOBS_A_QUEUE];
    size_t started, launched, ended, jobs_max;
    uint64_t busy_ns, busy_since_ns, builds_ended;
    bool failed;
};

/* Before a job starts */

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
static void cut_batch(const struct engine *engine, struct active_job *active) {
    struct job *job = active->job;
    const struct slot *first = job->frames->source;
    size_t bytes = engine->queues->device->target.cpu ? CPU_BATCH_BYTES : BATCH_BYTES;
    active->pitch = first ? slot_bytes(first) : batch_pitch(geometry_bytes(&job->geometry));
    size_t capacity = MIN(bytes, engine->settings.memory / BATCH_SHARE) /
                      (active->pitch + job_results_bytes(job));
    for (size_t i = 0; i < job->output_count; i++)
        if (job->outputs[i].state == OUTPUT_VALUE)
            capacity = MIN(capacity, BATCH_SCRATCH_BYTES /
                                         (instance_scratch_bytes(job->outputs[i].instance) + 1));
    size_t count = 1;
    while (count < MIN(capacity, job->count) &&
           job->frames[count].source == (first ? first + count : NULL))
        count++;
    job->count = count;
    active->capacity = count > 1 ? MIN(capacity, BATCH_MAX) : 1;
}

/* From the first byte of `count` of the job's frames to the last. */
static size_t frames_bytes(const struct active_job *active, size_t count) {
    return (count - 1) * active->pitch + geometry_bytes(&active->job->geometry);
}

/* Takes a slot for the frames unless they are in some, and for each output that has none yet. */
static enum supply take_slots(struct engine *engine, struct active_job *active,
                              struct error *error) {
    struct job *job = active->job;
    bool urgent = engine->started == engine->ended;
    enum supply supply = SUPPLY_READY;
    if (!job->frames->source && !active->input)
        supply = pinned_memory_take(engine->pinned, frames_bytes(active, active->capacity), urgent,
                                    &active->input, error);
    for (size_t i = 0; i < job->output_count && supply == SUPPLY_READY; i++) {
        struct job_output *output = &job->outputs[i];
        if (output->state == OUTPUT_VALUE && !output->slot)
            supply = pinned_memory_take(engine->pinned,
                                        instance_bytes(output->instance, active->capacity), urgent,
                                        &output->slot, error);
    }
    return supply;
}

/* Enqueueing */

static void release_event(cl_event *event) {
    if (*event)
        clReleaseEvent(*event);
    *event = NULL;
}

static void release_events(struct active_job *active) {
    release_event(&active->done);
    release_event(&active->upload);
    pass_timer_take(&active->kernels);
}

static cl_mem upload(const struct engine *engine, struct active_job *active,
                     struct device_queue *queue, struct error *error) {
    const struct job *job = active->job;
    struct host_buffer frames = (active->input ? active->input : job->frames->source)->host;
    if (!active->input && job->count > 1) /* the frames span several of the producer's slots */
        frames = (struct host_buffer){frames.data, active->capacity * active->pitch};
    return device_queue_upload(queue, &frames, frames_bytes(active, job->count),
                               engine->settings.profiles ? &active->upload : NULL, error);
}

static bool enqueue_output(struct active_job *active, struct device_queue *queue,
                           const struct batch *batch, struct job_output *output,
                           struct error *error) {
    bool timed = active->upload && !active->done;
    active->kernels.last = program_plan(instance_program(output->instance))->count - 1;
    release_event(&active->done); /* the queue runs in order, so the last event is enough */
    output->run = (struct instance_run){output->instance, &output->slot->host, active->job->count};
    return instance_run_enqueue(&output->run, queue, batch, timed ? &active->kernels : NULL,
                                &active->done, error);
}

/* Returns the first output that could not be enqueued, the first of all if the job itself could
 * not, or NULL. */
static struct job_output *enqueue(const struct engine *engine, struct active_job *active,
                                  struct device_queue *queue, struct error *error) {
    const struct job *job = active->job;
    struct batch batch = {upload(engine, active, queue, error), active->pitch};
    for (size_t i = 0; batch.frames && i < job->output_count; i++)
        if (job->outputs[i].state == OUTPUT_VALUE &&
            !enqueue_output(active, queue, &batch, &job->outputs[i], error))
            return &job->outputs[i];
    return batch.frames && opencl_check(clFlush(queue->commands), "start a frame", error)
               ? NULL
               : job->outputs;
}

static void fail(struct engine *engine, const struct error *error) {
    if (!engine->failed)
        engine->callbacks.on_failure(engine->callbacks.context, error);
    engine->failed = true;
}

static void free_unused_memory(struct engine *engine) {
    if (pinned_memory_sweep(engine->pinned))
        for (int i = 0; i < engine->settings.queues; i++)
            device_queue_shrink(&engine->queues[i]);
}

/* Nothing is enqueued twice, or a stage with state would count a frame twice. Optional outputs come
 * last, so if one of those fails, the others are complete once the queue has been recovered. */
static void enqueue_or_refuse(struct engine *engine, struct active_job *active,
                              struct device_queue *queue) {
    struct job *job = active->job;
    struct error error, worse;
    const struct job_output *failed = enqueue(engine, active, queue, &error);
    if (!failed)
        return;
    if (!device_queue_recover(queue, &worse))
        fail(engine, &worse);
    release_events(active);
    if (failed->is_optional && job_drop_optional_outputs(job, &error))
        return;
    job_abandon(job, &error);
}

/* Enqueues, in order, the jobs whose frames are in their slots. */
static void launch(struct engine *engine) {
    for (; !engine->failed && engine->launched != engine->started; engine->launched++) {
        struct active_job *active = &engine->active_jobs[engine->launched % engine->jobs_max];
        if (!copy_is_done(&active->copy))
            return;
        if (engine->launched == engine->ended)
            engine->busy_since_ns = uv_hrtime();
        enqueue_or_refuse(engine, active,
                          &engine->queues[engine->launched % engine->settings.queues]);
        waiter_add(engine->waiter, active->done, active);
    }
}

static void start_copy(struct engine *engine, struct active_job *active) {
    const struct job *job = active->job;
    for (size_t i = 0; i < job->count; i++)
        active->sources[i] = job->frames[i].pixels;
    active->copy = (struct copy){active->sources, job->count, geometry_bytes(&job->geometry),
                                 slot_data(active->input), active->pitch};
    copier_start(engine->copier, &active->copy);
}

/* One of the copier's threads calls this. */
static void wake_loop(void *copied) {
    uv_async_send(copied);
}

static void on_copied(uv_async_t *copied) {
    launch(copied->data);
}

bool engine_has_capacity(const struct engine *engine) {
    return !engine->failed && engine->started - engine->ended < engine->jobs_max;
}

enum submission engine_submit(struct engine *engine, struct job *job) {
    enum submission submission =
        engine_has_capacity(engine) ? engine_try(engine, job, job->frames->source) : SUBMIT_LATER;
    if (submission != SUBMIT_STARTED)
        return submission;

    struct error error;
    struct active_job *active = &engine->active_jobs[engine->started % engine->jobs_max];
    *active = (struct active_job){job};
    cut_batch(engine, active);
    enum supply supply = take_slots(engine, active, &error);
    if (supply == SUPPLY_NEVER && job_drop_optional_outputs(job, &error))
        supply = take_slots(engine, active, &error);
    if (supply != SUPPLY_READY) {
        slot_release(active->input);
        return supply == SUPPLY_LATER ? SUBMIT_LATER : refuse(job, &error);
    }
    if (active->input)
        start_copy(engine, active);
    for (size_t i = 0; i < job->output_count; i++)
        if (job->outputs[i].state == OUTPUT_VALUE)
            instance_plan_frames(job->outputs[i].instance, job->count);
    engine->started++;
    launch(engine);
    free_unused_memory(engine);
    return SUBMIT_STARTED;
}

/* Completion */

/* On the waiter's thread, so that making long tables does not hold up the loop. */
static void finish_results(void *item) {
    struct active_job *active = item;
    const struct job *job = active->job;
    active->is_finished = true;
    for (size_t i = 0; i < job->output_count && active->is_finished; i++) {
        const struct job_output *output = &job->outputs[i];
        active->is_finished =
            output->state != OUTPUT_VALUE || instance_run_finish(&output->run, &active->error);
    }
}

static void on_event(void *context, cl_int status) {
    struct engine *engine = context;
    const struct engine_callbacks *callbacks = &engine->callbacks;
    struct error error;
    if (engine->failed || !opencl_check(status, "finish a frame", &error)) {
        fail(engine, &error);
        return;
    }
    struct active_job *active = &engine->active_jobs[engine->ended++ % engine->jobs_max];
    struct job *job = active->job;
    uint64_t now_ns = uv_hrtime();
    engine->busy_ns += now_ns - engine->busy_since_ns;
    engine->busy_since_ns = now_ns;
    if (active->upload)
        job->timeline = (struct timeline){span_of(active->upload, active->upload),
                                          pass_timer_take(&active->kernels),
                                          span_of(active->done, active->done)};
    if (!active->is_finished)
        job_abandon(job, &active->error);
    release_events(active);
    slot_release(active->input);
    job->on_done(job);
    callbacks->on_ready(callbacks->context);
}

/* Other calls */

void engine_forget(struct engine *engine, const struct chain *chain) {
    program_cache_forget(engine->program_cache, chain);
}

struct pinned_memory *engine_pinned_memory(const struct engine *engine) {
    return engine->pinned;
}

struct engine_usage engine_usage(const struct engine *engine) {
    return (struct engine_usage){
        engine->settings.queues, engine->started - engine->ended,
        engine->jobs_max,        compiler_count(engine->queues->device->compiler),
        engine->ended,           engine->busy_ns,
        engine->builds_ended};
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
    struct engine *engine = must(calloc(1, sizeof *engine));
    engine->settings = *settings;
    engine->callbacks = *callbacks;
    if (!settings->queues)
        engine->settings.queues = device->target.cpu ? CPU_QUEUES : GPU_QUEUES;
    engine->jobs_max = (size_t)engine->settings.queues * JOBS_A_QUEUE;
    engine->program_cache = program_cache_create(loop, device, on_built, engine);
    engine->pinned =
        pinned_memory_create(loop, device, settings->memory, on_progress, state_bytes, engine);
    engine->copied.data = engine;
    must(uv_async_init(loop, &engine->copied, on_copied) == 0 ? engine : NULL);
    engine->copier = copier_create(copier_default_threads(), wake_loop, &engine->copied);
    engine->waiter = waiter_create(loop, finish_results, on_event, engine);
    for (int i = 0; i < engine->settings.queues; i++) {
        if (!device_queue_init(&engine->queues[i], device, settings->profiles, error)) {
            engine_destroy(engine);
            return NULL;
        }
    }
    return engine;
}

static void free_engine(uv_handle_t *copied) {
    free(copied->data);
}

void engine_destroy(struct engine *engine) {
    copier_destroy(engine->copier);
    waiter_destroy(engine->waiter);
    for (int i = 0; i < engine->settings.queues; i++)
        device_queue_clear(&engine->queues[i]);
    pinned_memory_destroy(engine->pinned);
    program_cache_destroy(engine->program_cache);
    uv_close((uv_handle_t *)&engine->copied, free_engine);
}
