#include "daemon/engine/engine.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/engine/copier.h"
#include "daemon/engine/program_cache.h"
#include "daemon/engine/waiter.h"
#include "kernels/runtime/compiler.h"

/* One runs while the next waits behind it, so that a queue never waits for the loop. */
enum { JOBS_A_QUEUE = 2 };

/* Of a batch's frames and results together. On a CPU a batch costs a copy, which a frame alone does
 * not. */
enum { BATCH_BYTES = 4 << 20, CPU_BATCH_BYTES = 1 << 20, BATCH_SHARE = 32 /* of the budget */ };

_Static_assert(QUEUES_MAX *JOBS_A_QUEUE < WAITER_EVENTS_MAX, "the waiter holds every job");

/* A job on the device. */
struct active_job {
    struct job *job;
    struct slot *input; /* NULL if it is the caller's */
    size_t room;        /* frames that its slots could take */
    size_t pitch;       /* from one of its frames to the next */
    struct copy copy;
    cl_event last;   /* NULL if it could not be enqueued */
    cl_event upload; /* this and the next only when profiling */
    struct pass_timer kernels;
};

struct engine {
    struct engine_settings settings;
    struct engine_callbacks callbacks;
    struct program_cache *program_cache;
    struct pinned_memory *pinned;
    struct copier *copier;
    struct waiter *waiter;
    struct device_queue queues[QUEUES_MAX];
    struct active_job active_jobs[QUEUES_MAX * JOBS_A_QUEUE];
    size_t started, launched, ended, jobs_max;
    uint64_t busy_ns, busy_since_ns;
    bool failed;
};

/* Before a job starts */

/* False while a program is being built. `size` grows by the bytes of each result. */
static bool outline_outputs(struct engine *engine, struct job *job, size_t *size) {
    bool built = true;
    for (size_t i = 0; i < job->output_count; i++) {
        struct job_output *output = &job->outputs[i];
        struct outline outline;
        output->slot = NULL;
        output->program = NULL;
        built &= program_cache_find(engine->program_cache, output->chain, &job->geometry.encoding,
                                    &output->program, &output->error);
        if (!output->program ||
            !program_outline(output->program, &job->geometry, &outline, &output->error)) {
            output->program = NULL;
            continue;
        }
        output->geometry = outline.geometry;
        output->annotations = outline.annotations;
        output->pitch = batch_pitch(outline.bytes);
        *size += outline.bytes;
    }
    return built;
}

/* Takes as many of the frames on offer as one upload can carry: all that must be copied anyway, or
 * those that lie side by side. Batches of any count have slots of one size, so that a change of
 * load pins nothing. */
static void cut_batch(const struct engine *engine, struct active_job *active, size_t results_size) {
    struct job *job = active->job;
    const struct slot *first = job->frames->source;
    size_t bytes = engine->queues->device->target.cpu ? CPU_BATCH_BYTES : BATCH_BYTES;
    active->pitch = first ? slot_bytes(first) : batch_pitch(geometry_bytes(&job->geometry));
    size_t room =
               MIN(bytes, engine->settings.memory / BATCH_SHARE) / (active->pitch + results_size),
           count = 1;
    while (count < MIN(room, job->count) &&
           job->frames[count].source == (first ? first + count : NULL))
        count++;
    job->count = count;
    active->room = count > 1 ? MIN(room, BATCH_MAX) : 1;
}

/* From the first byte of `count` frames to the last. */
static size_t span_bytes(size_t count, size_t pitch, const struct geometry *geometry) {
    return (count - 1) * pitch + geometry_bytes(geometry);
}

/* Takes a slot for each output, and for the frames unless they are in some. */
static enum supply take_slots(struct engine *engine, struct active_job *active,
                              struct error *error) {
    struct job *job = active->job;
    bool urgent = engine->started == engine->ended;
    enum supply supply = SUPPLY_READY;
    if (!job->frames->source)
        supply = pinned_memory_take(engine->pinned,
                                    span_bytes(active->room, active->pitch, &job->geometry), urgent,
                                    &active->input, error);
    for (size_t i = 0; i < job->output_count && supply == SUPPLY_READY; i++) {
        struct job_output *output = &job->outputs[i];
        if (output->program)
            supply = pinned_memory_take(engine->pinned,
                                        span_bytes(active->room, output->pitch, &output->geometry),
                                        urgent, &output->slot, error);
    }
    return supply;
}

/* Leaves out the output that the job can do without, if it has one. Without `error`, that output
 * has its error already. */
static bool shed_spare(struct job *job, const struct error *error) {
    if (!job->has_spare)
        return false;
    job->has_spare = false;
    struct job_output *spare = &job->outputs[--job->output_count];
    if (spare->slot)
        slot_release(spare->slot);
    spare->slot = NULL;
    if (error)
        spare->error = *error;
    return true;
}

/* With an error, the job is refused. */
static enum submission turn_away(struct job *job, const struct error *error) {
    for (size_t i = 0; i < job->output_count; i++) {
        struct job_output *output = &job->outputs[i];
        if (output->slot)
            slot_release(output->slot);
        if (output->program && error)
            output->error = *error;
        output->slot = NULL;
    }
    return error ? SUBMIT_REFUSED : SUBMIT_LATER;
}

/* On the way */

static void forget(cl_event *event) {
    if (*event)
        clReleaseEvent(*event);
    *event = NULL;
}

static void clear_active_job(struct active_job *active) {
    forget(&active->last);
    forget(&active->upload);
    pass_timer_take(&active->kernels);
    if (active->input)
        slot_release(active->input);
}

static bool enqueue_output(struct active_job *active, struct device_queue *queue, cl_mem input,
                           struct job_output *output, struct error *error) {
    cl_mem result = device_queue_buffer_for(queue, QUEUE_OUTPUT, output->slot, error);
    const struct job *job = active->job;
    struct batch batch = {&job->geometry, input, result, job->count, active->pitch};
    bool timed = active->upload && !active->last;
    active->kernels.last = program_plan(output->program)->count - 1;
    forget(&active->last);
    return result &&
           program_enqueue(output->program, queue, batch, timed ? &active->kernels : NULL, error) &&
           (!program_finds(output->program) ||
            device_queue_download(queue, queue->reductions, slot_reductions(output->slot),
                                  job->count * REDUCTIONS_HEAD * sizeof(union parameter), NULL,
                                  error)) &&
           device_queue_download(queue, result, output->slot->data,
                                 span_bytes(job->count, output->pitch, &output->geometry),
                                 &active->last, error);
}

static bool enqueue(struct engine *engine, struct active_job *active, struct device_queue *queue,
                    struct error *error) {
    struct job *job = active->job;
    size_t size = span_bytes(job->count, active->pitch, &job->geometry);
    const struct slot *source = active->input ? active->input : job->frames->source;
    cl_mem input =
        active->input || job->count == 1
            ? device_queue_buffer_for(queue, QUEUE_INPUT, source, error)
            : device_queue_buffer(queue, QUEUE_INPUT, active->room * active->pitch, error);
    if (!input || !device_queue_upload(queue, source, input, size,
                                       engine->settings.profiles ? &active->upload : NULL, error))
        return false;
    for (size_t i = 0; i < job->output_count; i++) {
        struct job_output *output = &job->outputs[i];
        if (output->program && !enqueue_output(active, queue, input, output, error))
            return false;
    }
    return opencl_check(clFlush(queue->commands), "start a frame", error);
}

static void fail(struct engine *engine, const struct error *error) {
    if (!engine->failed)
        engine->callbacks.on_failure(engine->callbacks.context, error);
    engine->failed = true;
}

static void sweep(struct engine *engine) {
    if (pinned_memory_sweep(engine->pinned))
        for (int i = 0; i < engine->settings.queues; i++)
            device_queue_shrink(&engine->queues[i]);
}

static void enqueue_or_refuse(struct engine *engine, struct active_job *active,
                              struct device_queue *queue) {
    struct error error, worse;
    do {
        if (enqueue(engine, active, queue, &error))
            return;
        if (!device_queue_recover(queue, &worse))
            fail(engine, &worse);
        forget(&active->last);
        forget(&active->upload);
    } while (!engine->failed && shed_spare(active->job, &error));
    turn_away(active->job, &error);
}

/* Enqueues, in order, the jobs whose frames are in their slots. */
static void launch(void *context) {
    struct engine *engine = context;
    for (; !engine->failed && engine->launched != engine->started; engine->launched++) {
        struct active_job *active = &engine->active_jobs[engine->launched % engine->jobs_max];
        if (!copy_is_done(&active->copy))
            return;
        if (engine->launched == engine->ended)
            engine->busy_since_ns = uv_hrtime();
        enqueue_or_refuse(engine, active,
                          &engine->queues[engine->launched % engine->settings.queues]);
        waiter_add(engine->waiter, active->last);
    }
}

bool engine_has_room(const struct engine *engine) {
    return !engine->failed && engine->started - engine->ended < engine->jobs_max;
}

/* Decides whether a job can ever run. `size` gets the bytes of its results for one frame. */
static enum submission admit(struct engine *engine, struct job *job, bool is_pinned, size_t *size) {
    *size = 0;
    if (!outline_outputs(engine, job, size))
        return SUBMIT_LATER;
    if (*size == 0)
        return SUBMIT_REFUSED;
    struct error error;
    return pinned_memory_check_fit(engine->pinned,
                                   *size + (is_pinned ? 0 : geometry_bytes(&job->geometry)), &error)
               ? SUBMIT_STARTED
               : turn_away(job, &error);
}

static enum submission start(struct engine *engine, struct job *job) {
    size_t size = 0;
    enum submission admission =
        engine_has_room(engine) ? admit(engine, job, job->frames->source, &size) : SUBMIT_LATER;
    if (admission != SUBMIT_STARTED)
        return admission;

    struct error error;
    struct active_job *active = &engine->active_jobs[engine->started % engine->jobs_max];
    *active = (struct active_job){job};
    cut_batch(engine, active, size);
    enum supply supply = take_slots(engine, active, &error);
    if (supply != SUPPLY_READY) {
        clear_active_job(active);
        return turn_away(job, supply == SUPPLY_LATER ? NULL : &error);
    }
    if (active->input) {
        active->copy = (struct copy){job, active->input->data, active->pitch};
        copier_start(engine->copier, &active->copy);
    }
    engine->started++;
    launch(engine);
    sweep(engine);
    return SUBMIT_STARTED;
}

enum submission engine_submit(struct engine *engine, struct job *job) {
    enum submission submission = start(engine, job);
    return submission == SUBMIT_REFUSED && shed_spare(job, NULL) ? start(engine, job) : submission;
}

/* Afterwards */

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
                                          span_of(active->last, active->last)};
    clear_active_job(active);
    callbacks->on_done(callbacks->context, job);
    callbacks->on_ready(callbacks->context);
}

struct annotations job_annotations(const struct job_output *output, size_t frame) {
    struct annotations annotations = output->annotations;
    program_report(output->program, slot_reductions(output->slot) + frame * REDUCTIONS_HEAD,
                   &annotations);
    return annotations;
}

/* Changes */

enum submission engine_try(struct engine *engine, struct job *job, bool is_pinned) {
    return admit(engine, job, is_pinned, &(size_t){0});
}

bool job_chain_fits(const struct job_output *output) {
    return output->program;
}

bool engine_is_building(const struct engine *engine) {
    return program_cache_is_building(engine->program_cache);
}

void engine_forget(struct engine *engine, const struct chain *chain) {
    program_cache_forget(engine->program_cache, chain);
}

struct pinned_memory *engine_pinned_memory(const struct engine *engine) {
    return engine->pinned;
}

struct engine_usage engine_usage(const struct engine *engine) {
    return (struct engine_usage){engine->started - engine->ended, engine->jobs_max,
                                 compiler_count(engine->queues->device->compiler), engine->ended,
                                 engine->busy_ns};
}

/* Beginning and end */

static void go_on(void *context, const char *notice) {
    const struct engine *engine = context;
    if (notice)
        engine->callbacks.on_notice(engine->callbacks.context, notice);
    engine->callbacks.on_ready(engine->callbacks.context);
}

struct engine *engine_create(uv_loop_t *loop, struct device *device,
                             const struct engine_settings *settings,
                             const struct engine_callbacks *callbacks, struct error *error) {
    struct engine *engine = must(calloc(1, sizeof *engine));
    engine->settings = *settings;
    engine->callbacks = *callbacks;
    engine->jobs_max = (size_t)settings->queues * JOBS_A_QUEUE;
    engine->program_cache = program_cache_create(loop, device, go_on, engine);
    engine->pinned = pinned_memory_create(loop, device, settings->memory, go_on, engine);
    engine->copier = copier_create(loop, launch, engine);
    engine->waiter = waiter_create(loop, on_event, engine);
    for (int i = 0; i < settings->queues; i++) {
        if (!device_queue_init(&engine->queues[i], device, settings->profiles, error)) {
            engine_destroy(engine);
            return NULL;
        }
    }
    return engine;
}

void engine_destroy(struct engine *engine) {
    copier_destroy(engine->copier);
    waiter_destroy(engine->waiter);
    for (int i = 0; i < engine->settings.queues; i++)
        device_queue_clear(&engine->queues[i]);
    pinned_memory_destroy(engine->pinned);
    program_cache_destroy(engine->program_cache);
    free(engine);
}
