#include "daemon/compute/engine.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/compute/catalog.h"
#include "daemon/compute/compiler.h"
#include "daemon/compute/copier.h"
#include "daemon/compute/waiter.h"

/* One runs while the next waits behind it, so that a queue never waits for the loop. */
enum { JOBS_A_QUEUE = 2 };

/* Of a batch's frames and results together. On a CPU a batch costs a copy, which a frame alone does
 * not. */
enum { BATCH_BYTES = 4 << 20, CPU_BATCH_BYTES = 1 << 20, BATCH_SHARE = 32 /* of the budget */ };

_Static_assert(QUEUES_MAX *JOBS_A_QUEUE < WAITER_EVENTS_MAX, "the waiter holds every job");

/* A job on the device. */
struct flight {
    struct job *job;
    struct slot *input; /* NULL if it is the caller's */
    size_t room;        /* frames that its slots could take */
    size_t pitch;       /* from one of its frames to the next */
    struct copy copy;
    cl_event last;   /* NULL if it could not be enqueued */
    cl_event upload; /* this and the next only when profiling */
    struct stopwatch kernels;
};

struct engine {
    struct engine_settings settings;
    struct engine_callbacks callbacks;
    struct catalog *catalog;
    struct store *store;
    struct copier *copier;
    struct waiter *waiter;
    struct lane lanes[QUEUES_MAX];
    struct flight ring[QUEUES_MAX * JOBS_A_QUEUE];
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
        built &= catalog_find(engine->catalog, output->chain, &job->geometry.encoding,
                              &output->program, &output->error);
        if (!output->program ||
            !program_outline(output->program, &job->geometry, &outline, &output->error)) {
            output->program = NULL;
            continue;
        }
        output->geometry = outline.geometry;
        output->notes = outline.notes;
        output->pitch = batch_pitch(outline.bytes);
        *size += outline.bytes;
    }
    return built;
}

/* Takes as many of the frames on offer as one upload can carry: all that must be copied anyway, or
 * those that lie side by side. Batches of any count have slots of one size, so that a change of
 * load pins nothing. */
static void cut_batch(const struct engine *engine, struct flight *flight, size_t results_size) {
    struct job *job = flight->job;
    const struct slot *first = job->frames->source;
    size_t bytes = engine->lanes->device->target.cpu ? CPU_BATCH_BYTES : BATCH_BYTES;
    flight->pitch = first ? slot_bytes(first) : batch_pitch(geometry_bytes(&job->geometry));
    size_t room =
               MIN(bytes, engine->settings.memory / BATCH_SHARE) / (flight->pitch + results_size),
           count = 1;
    while (count < MIN(room, job->count) &&
           job->frames[count].source == (first ? first + count : NULL))
        count++;
    job->count = count;
    flight->room = count > 1 ? MIN(room, BATCH_MAX) : 1;
}

/* From the first byte of `count` frames to the last. */
static size_t span_bytes(size_t count, size_t pitch, const struct geometry *geometry) {
    return (count - 1) * pitch + geometry_bytes(geometry);
}

/* Takes a slot for each output, and for the frames unless they are in some. */
static enum supply take_slots(struct engine *engine, struct flight *flight, struct error *error) {
    struct job *job = flight->job;
    bool urgent = engine->started == engine->ended;
    enum supply supply = SUPPLY_READY;
    if (!job->frames->source)
        supply = store_take(engine->store, span_bytes(flight->room, flight->pitch, &job->geometry),
                            urgent, &flight->input, error);
    for (size_t i = 0; i < job->output_count && supply == SUPPLY_READY; i++) {
        struct job_output *output = &job->outputs[i];
        if (output->program)
            supply = store_take(engine->store,
                                span_bytes(flight->room, output->pitch, &output->geometry), urgent,
                                &output->slot, error);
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

static void clear_flight(struct flight *flight) {
    forget(&flight->last);
    forget(&flight->upload);
    stopwatch_take(&flight->kernels);
    if (flight->input)
        slot_release(flight->input);
}

static bool enqueue_output(struct flight *flight, struct lane *lane, cl_mem input,
                           struct job_output *output, struct error *error) {
    cl_mem result = lane_buffer_for(lane, LANE_OUTPUT, output->slot, error);
    const struct job *job = flight->job;
    struct batch batch = {&job->geometry, input, result, job->count, flight->pitch};
    bool timed = flight->upload && !flight->last;
    flight->kernels.last = program_plan(output->program)->count - 1;
    forget(&flight->last);
    return result &&
           program_enqueue(output->program, lane, batch, timed ? &flight->kernels : NULL, error) &&
           (!program_finds(output->program) ||
            lane_download(lane, lane->findings, slot_findings(output->slot),
                          job->count * FINDINGS_HEAD * sizeof(union parameter), NULL, error)) &&
           lane_download(lane, result, output->slot->data,
                         span_bytes(job->count, output->pitch, &output->geometry), &flight->last,
                         error);
}

static bool enqueue(struct engine *engine, struct flight *flight, struct lane *lane,
                    struct error *error) {
    struct job *job = flight->job;
    size_t size = span_bytes(job->count, flight->pitch, &job->geometry);
    const struct slot *source = flight->input ? flight->input : job->frames->source;
    cl_mem input = flight->input || job->count == 1
                       ? lane_buffer_for(lane, LANE_INPUT, source, error)
                       : lane_buffer(lane, LANE_INPUT, flight->room * flight->pitch, error);
    if (!input || !lane_upload(lane, source, input, size,
                               engine->settings.profiles ? &flight->upload : NULL, error))
        return false;
    for (size_t i = 0; i < job->output_count; i++) {
        struct job_output *output = &job->outputs[i];
        if (output->program && !enqueue_output(flight, lane, input, output, error))
            return false;
    }
    return opencl_check(clFlush(lane->queue), "start a frame", error);
}

static void fail(struct engine *engine, const struct error *error) {
    if (!engine->failed)
        engine->callbacks.on_failure(engine->callbacks.context, error);
    engine->failed = true;
}

static void sweep(struct engine *engine) {
    if (store_sweep(engine->store))
        for (int i = 0; i < engine->settings.queues; i++)
            lane_shrink(&engine->lanes[i]);
}

static void enqueue_or_refuse(struct engine *engine, struct flight *flight, struct lane *lane) {
    struct error error, worse;
    do {
        if (enqueue(engine, flight, lane, &error))
            return;
        if (!lane_recover(lane, &worse))
            fail(engine, &worse);
        forget(&flight->last);
        forget(&flight->upload);
    } while (!engine->failed && shed_spare(flight->job, &error));
    turn_away(flight->job, &error);
}

/* Enqueues, in order, the jobs whose frames are in their slots. */
static void launch(void *context) {
    struct engine *engine = context;
    for (; !engine->failed && engine->launched != engine->started; engine->launched++) {
        struct flight *flight = &engine->ring[engine->launched % engine->jobs_max];
        if (!copy_is_done(&flight->copy))
            return;
        if (engine->launched == engine->ended)
            engine->busy_since_ns = uv_hrtime();
        enqueue_or_refuse(engine, flight,
                          &engine->lanes[engine->launched % engine->settings.queues]);
        waiter_add(engine->waiter, flight->last);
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
    return store_check_fit(engine->store, *size + (is_pinned ? 0 : geometry_bytes(&job->geometry)),
                           &error)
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
    struct flight *flight = &engine->ring[engine->started % engine->jobs_max];
    *flight = (struct flight){job};
    cut_batch(engine, flight, size);
    enum supply supply = take_slots(engine, flight, &error);
    if (supply != SUPPLY_READY) {
        clear_flight(flight);
        return turn_away(job, supply == SUPPLY_LATER ? NULL : &error);
    }
    if (flight->input) {
        flight->copy = (struct copy){job, flight->input->data, flight->pitch};
        copier_start(engine->copier, &flight->copy);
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
    struct flight *flight = &engine->ring[engine->ended++ % engine->jobs_max];
    struct job *job = flight->job;
    uint64_t now_ns = uv_hrtime();
    engine->busy_ns += now_ns - engine->busy_since_ns;
    engine->busy_since_ns = now_ns;
    if (flight->upload)
        job->timeline = (struct timeline){span_of(flight->upload, flight->upload),
                                          stopwatch_take(&flight->kernels),
                                          span_of(flight->last, flight->last)};
    clear_flight(flight);
    callbacks->on_done(callbacks->context, job);
    callbacks->on_ready(callbacks->context);
}

struct notes job_notes(const struct job_output *output, size_t frame) {
    struct notes notes = output->notes;
    program_report(output->program, slot_findings(output->slot) + frame * FINDINGS_HEAD, &notes);
    return notes;
}

/* Changes */

enum submission engine_try(struct engine *engine, struct job *job, bool is_pinned) {
    return admit(engine, job, is_pinned, &(size_t){0});
}

bool job_chain_fits(const struct job_output *output) {
    return output->program;
}

bool engine_is_building(const struct engine *engine) {
    return catalog_is_building(engine->catalog);
}

void engine_forget(struct engine *engine, const struct chain *chain) {
    catalog_forget(engine->catalog, chain);
}

struct store *engine_store(const struct engine *engine) {
    return engine->store;
}

struct engine_usage engine_usage(const struct engine *engine) {
    return (struct engine_usage){engine->started - engine->ended, engine->jobs_max,
                                 compiler_count(engine->lanes->device->compiler), engine->ended,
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
    engine->catalog = catalog_create(loop, device, go_on, engine);
    engine->store = store_create(loop, device, settings->memory, go_on, engine);
    engine->copier = copier_create(loop, launch, engine);
    engine->waiter = waiter_create(loop, on_event, engine);
    for (int i = 0; i < settings->queues; i++) {
        if (!lane_init(&engine->lanes[i], device, settings->profiles, error)) {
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
        lane_clear(&engine->lanes[i]);
    store_destroy(engine->store);
    catalog_destroy(engine->catalog);
    free(engine);
}
