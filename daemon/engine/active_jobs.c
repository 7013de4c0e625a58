/* Event callbacks would be the simplest way to learn that a job is complete, but NVIDIA's come some
 * 15 ms late. So the loop polls a job that is expected soon, and a thread waits for any other. */
#include "daemon/engine/active_jobs.h"

#include <stdlib.h>

#include "daemon/engine/dummy_job.h"
#include "daemon/engine/watchdog.h"
#include "daemon/loop/handle.h"
#include "daemon/loop/workers.h"
#include "proto/base/clock.h"
#include "proto/base/copier.h"

/* One runs while the next waits behind it, so that a queue never waits for the loop. */
enum { JOBS_PER_QUEUE = 2, JOBS_MAX = QUEUES_MAX * JOBS_PER_QUEUE };

/* How long the loop polls for one job. A CPU's kernels need the core, so there it polls only if it
 * spins. Even then a thread takes over in the end, so that the watchdog notices a hang. */
enum { GPU_POLL_NS = NS_PER_MS, SPIN_POLL_NS = 100 * NS_PER_MS };

enum job_phase {
    JOB_VACANT,
    JOB_COPYING,
    JOB_POLLED,
    JOB_AWAITED, /* by a thread, which then finishes its results */
    JOB_FINISHED,
};

struct active_job {
    struct active_job *next; /* in the order in which they started */
    struct active_jobs *all;
    enum job_phase phase;
    struct job_commands commands;
    const void *sources[BATCH_MAX];
    struct copy copy; /* from the sources to the input's slot */
    size_t queue;
    uint64_t launch_number;
    uint64_t first_ns; /* since when it has been the oldest of its stream on the device, or 0 */
    struct task task;
    cl_int status;
};

struct queue_load {
    size_t jobs;
    uint64_t last_launch;
};

struct active_jobs {
    struct engine_settings settings;
    struct engine_callbacks callbacks;
    uint64_t poll_ns;
    struct copier *copier;
    uv_async_t copied;
    struct workers *waiters;
    struct poll_source source;
    struct device_queue queues[QUEUES_MAX];
    struct queue_load loads[QUEUES_MAX];
    struct dummy_job *dummy; /* or NULL */
    struct active_job items[JOBS_MAX], *oldest;
    size_t count, launched_count;
    uint64_t launches, ended, busy_ns, busy_since_ns;
    bool failed;
};

/* Whether an earlier job of the same stream has not yet passed `phase`. */
static bool is_behind(const struct active_job *active, enum job_phase phase) {
    for (const struct active_job *earlier = active->all->oldest; earlier != active;
         earlier = earlier->next)
        if (earlier->phase <= phase &&
            earlier->commands.job->stream == active->commands.job->stream)
            return true;
    return false;
}

/* Launching */

/* The first idle queue, so that frames that come one at a time use the memory of only one. Without
 * an idle one, the queue that will probably be idle first. */
static size_t choose_queue(const struct active_jobs *jobs) {
    size_t best = 0;
    for (size_t i = 1; i < (size_t)jobs->settings.queues && jobs->loads[best].jobs; i++) {
        const struct queue_load *load = &jobs->loads[i], *least = &jobs->loads[best];
        if (load->jobs < least->jobs ||
            (load->jobs == least->jobs && load->last_launch < least->last_launch))
            best = i;
    }
    return best;
}

static void launch(struct active_jobs *jobs, struct active_job *active) {
    if (!jobs->launched_count++)
        jobs->busy_since_ns = clock_ns();
    active->queue = choose_queue(jobs);
    active->launch_number = jobs->loads[active->queue].last_launch = ++jobs->launches;
    jobs->loads[active->queue].jobs++;
    job_commands_enqueue(&active->commands, &jobs->queues[active->queue], jobs->settings.profiles);
    active->phase = JOB_POLLED;
    poller_add(jobs->settings.poller, &jobs->source);
}

static void launch_copied(struct active_jobs *jobs) {
    for (struct active_job *active = jobs->oldest; active && !jobs->failed; active = active->next)
        if (active->phase == JOB_COPYING && copy_is_done(&active->copy) &&
            !is_behind(active, JOB_COPYING))
            launch(jobs, active);
}

/* One of the copier's threads calls this. */
static void wake_loop(void *copied) {
    uv_async_send(copied);
}

static void on_copied(uv_async_t *copied) {
    launch_copied(copied->data);
}

static void start_copy(struct copier *copier, struct active_job *active) {
    const struct job *job = active->commands.job;
    const struct job_input *input = &active->commands.input;
    for (size_t i = 0; i < job->count; i++)
        active->sources[i] = job->frames[i].pixels;
    active->copy = (struct copy){active->sources, job->count, geometry_bytes(&job->geometry),
                                 slot_data(input->slot), input->pitch};
    copier_start(copier, &active->copy);
}

void active_jobs_start(struct active_jobs *jobs, struct job *job, const struct job_input *input) {
    struct active_job *active = jobs->items, **end = &jobs->oldest;
    while (active->phase != JOB_VACANT)
        active++;
    while (*end)
        end = &(*end)->next;
    *active = (struct active_job){NULL, jobs, JOB_COPYING, {job, *input}};
    *end = active;
    jobs->count++;
    if (input->slot)
        start_copy(jobs->copier, active);
    launch_copied(jobs);
    job->is_polled_alone = jobs->poll_ns && jobs->count == 1 && active->phase == JOB_POLLED;
}

/* Waiting */

static void wait_and_finish(void *context) {
    struct active_job *active = context;
    struct watchdog_timer *timer = watchdog_begin("finishing a frame", WATCHDOG_BRIEF);
    active->status = job_commands_wait(&active->commands);
    if (active->status == CL_SUCCESS)
        job_commands_finish(&active->commands);
    watchdog_end(timer);
}

static void after_waiting(void *context) {
    struct active_job *active = context;
    struct active_jobs *jobs = active->all;
    struct error error;
    active->phase = JOB_FINISHED;
    poller_add(jobs->settings.poller, &jobs->source);
    if (jobs->failed || opencl_check(active->status, "finish a frame", &error))
        return;
    jobs->failed = true;
    jobs->callbacks.on_failure(jobs->callbacks.context, &error);
}

static void hand_to_thread(struct active_job *active) {
    active->phase = JOB_AWAITED;
    active->task = (struct task){wait_and_finish, after_waiting, active};
    workers_submit(active->all->waiters, &active->task);
}

/* `running` has, for each queue, the earliest launch that is known to be incomplete, or 0. Returns
 * whether to go on polling for this job. */
static bool poll_job(struct active_job *active, uint64_t *running) {
    uint64_t *before = &running[active->queue];
    if ((!*before || *before > active->launch_number) &&
        job_commands_are_complete(&active->commands)) {
        if (job_commands_finish_if_quick(&active->commands))
            active->phase = JOB_FINISHED;
        else
            hand_to_thread(active);
        return false;
    }
    if (!*before || *before > active->launch_number)
        *before = active->launch_number;
    if (is_behind(active, JOB_AWAITED))
        return false;
    uint64_t now_ns = clock_ns();
    active->first_ns = active->first_ns ? active->first_ns : now_ns;
    if (now_ns - active->first_ns < active->all->poll_ns)
        return true;
    hand_to_thread(active);
    return false;
}

/* Ending */

static void end_job(struct active_jobs *jobs, struct active_job **link) {
    struct active_job *active = *link;
    struct job *job = active->commands.job;
    uint64_t now_ns = clock_ns();
    jobs->busy_ns += now_ns - jobs->busy_since_ns;
    jobs->busy_since_ns = now_ns;
    jobs->loads[active->queue].jobs--;
    jobs->count--;
    jobs->launched_count--;
    jobs->ended++;
    *link = active->next;
    active->phase = JOB_VACANT;
    job_commands_end(&active->commands);
    job->on_done(job);
}

static enum poll_state poll_jobs(void *context) {
    struct active_jobs *jobs = context;
    uint64_t running[QUEUES_MAX] = {0}, ended = jobs->ended;
    bool expects = false;
    if (jobs->dummy && !jobs->count && jobs->ended)
        dummy_job_poll(jobs->dummy, jobs->busy_since_ns);
    for (struct active_job **link = &jobs->oldest; *link && !jobs->failed;) {
        struct active_job *active = *link;
        expects |= active->phase == JOB_POLLED && poll_job(active, running);
        if (active->phase == JOB_FINISHED && !is_behind(active, JOB_FINISHED))
            end_job(jobs, link);
        else
            link = &active->next;
    }
    if (jobs->ended == ended)
        return expects ? POLL_EXPECTING : POLL_NOTHING;
    jobs->callbacks.on_ready(jobs->callbacks.context);
    return POLL_WORKED;
}

/* Other calls */

bool active_jobs_have_capacity(const struct active_jobs *jobs) {
    return !jobs->failed && jobs->count < (size_t)jobs->settings.queues * JOBS_PER_QUEUE;
}

bool active_jobs_have_stream(const struct active_jobs *jobs, const void *stream) {
    const struct active_job *active = jobs->oldest;
    while (active && active->commands.job->stream != stream)
        active = active->next;
    return active;
}

void active_jobs_shrink(struct active_jobs *jobs) {
    for (int i = 0; i < jobs->settings.queues; i++)
        device_queue_shrink(&jobs->queues[i]);
}

struct engine_usage active_jobs_usage(const struct active_jobs *jobs) {
    return (struct engine_usage){jobs->settings.queues, jobs->count,
                                 (size_t)jobs->settings.queues * JOBS_PER_QUEUE,
                                 .jobs_done = jobs->ended, .busy_ns = jobs->busy_ns};
}

struct active_jobs *active_jobs_create(uv_loop_t *loop, const struct device *device,
                                       const struct engine_settings *settings,
                                       const struct engine_callbacks *callbacks,
                                       struct error *error) {
    struct active_jobs *jobs = must(calloc(1, sizeof *jobs));
    jobs->settings = *settings;
    jobs->callbacks = *callbacks;
    jobs->poll_ns = poller_spins(settings->poller) ? SPIN_POLL_NS
                    : device->target.cpu           ? 0
                                                   : GPU_POLL_NS;
    jobs->copied.data = jobs;
    must(uv_async_init(loop, &jobs->copied, on_copied) == 0 ? jobs : NULL);
    jobs->copier = copier_create(copier_default_threads(), wake_loop, &jobs->copied);
    jobs->waiters = workers_create(loop, "wait", JOBS_MAX);
    jobs->source = (struct poll_source){poll_jobs, .context = jobs};
    bool ok = true;
    for (int i = 0; ok && i < settings->queues; i++)
        ok = device_queue_init(&jobs->queues[i], device, settings->profiles, error);
    if (ok && poller_spins(settings->poller) && !device->target.cpu)
        ok = (jobs->dummy = dummy_job_create(jobs->queues, error));
    if (ok)
        return jobs;
    active_jobs_destroy(jobs);
    return NULL;
}

void active_jobs_destroy(struct active_jobs *jobs) {
    copier_destroy(jobs->copier);
    workers_destroy(jobs->waiters);
    poller_remove(jobs->settings.poller, &jobs->source);
    dummy_job_destroy(jobs->dummy);
    for (int i = 0; i < jobs->settings.queues; i++)
        device_queue_clear(&jobs->queues[i]);
    handle_close_and_free_data(&jobs->copied);
}
