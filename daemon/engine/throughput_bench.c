#include "daemon/engine/throughput_bench.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/engine/pool.h"

enum { JOBS_MAX = 32, WARM_UP_FRAMES = 64 };

struct throughput_run {
    const struct throughput_bench *throughput;
    struct throughput_bench_result *result;
    struct error *error;
    uv_loop_t loop;
    uv_timer_t pause;
    struct engine *engine;
    struct instance *instance;
    struct slot *sources[JOBS_MAX];
    struct job jobs[JOBS_MAX];
    struct job_output outputs[JOBS_MAX];
    size_t count, started, ended, limit;
    uint64_t start_ns, end_ns;
    bool stopping, failed;
};

static void on_done(struct job *job);

static void stop_with_error(struct throughput_run *run, const struct job_output *output) {
    *run->error = output->error;
    run->stopping = run->failed = true;
}

static void submit_frames(void *context) {
    struct throughput_run *run = context;
    while (!run->failed && run->started < run->limit && run->started - run->ended < run->count) {
        size_t i = run->started % run->count;
        run->outputs[i] = (struct job_output){run->throughput->chain, &run->instance};
        run->jobs[i] = (struct job){run->throughput->geometry, &run->outputs[i], 1,  1,
                                    {{NULL, run->sources[i]}}, on_done,          run};
        enum submission submission = engine_submit(run->engine, &run->jobs[i]);
        if (submission == SUBMIT_STARTED)
            run->started++;
        else
            job_clear(&run->jobs[i]);
        if (submission == SUBMIT_LATER)
            return;
        if (submission == SUBMIT_REFUSED)
            stop_with_error(run, &run->outputs[i]);
    }
    if (run->started == run->ended)
        uv_stop(&run->loop);
}

static void on_done(struct job *job) {
    struct throughput_run *run = job->context;
    struct throughput_bench_result *result = run->result;
    const struct job_output *output = job->outputs;
    run->end_ns = uv_hrtime();
    if (++run->ended == WARM_UP_FRAMES)
        run->start_ns = run->end_ns;
    if (output->state == OUTPUT_ERROR)
        stop_with_error(run, output);
    if (run->ended > WARM_UP_FRAMES && !run->stopping) {
        double seconds = (double)(run->end_ns - run->start_ns) / NS_PER_S;
        size_t frames = run->ended - WARM_UP_FRAMES;
        result->frames_per_s = (double)frames / seconds;
        result->timelines[frames % THROUGHPUT_TIMELINES] = job->timeline;
        run->stopping = seconds >= run->throughput->seconds && frames >= THROUGHPUT_TIMELINES;
    }
    struct frame_result last = {0};
    if (run->stopping && !run->failed)
        last = instance_run_result(&output->run, 0, run->ended - 1);
    if (last.has_value && !result->pixels) {
        run->limit = run->started;
        result->header = (struct result_header){{last.geometry}, last.annotations};
        result->pixels = memcpy(must(malloc(last.bytes + 1)),
                                (char *)slot_data(output->slot) + last.offset, last.bytes);
    }
    job_clear(job);
}

static void on_failure(void *context, const struct error *error) {
    (void)context;
    fprintf(stderr, "%s\n", error->text);
    _Exit(EXIT_FAILURE); /* jobs that never end cannot be cleared up */
}

static size_t state_bytes(void *context) {
    return instance_state_bytes(((const struct throughput_run *)context)->instance);
}

static void on_notice(void *context, const char *text) {
    (void)context, (void)text;
}

static void stop_loop(uv_timer_t *timer) {
    uv_stop(timer->loop);
}

static void measure_latency(struct throughput_run *run) {
    uv_timer_init(&run->loop, &run->pause);
    for (size_t i = 0; i < LATENCY_FRAMES && !run->failed; i++) {
        uv_timer_start(&run->pause, stop_loop, LATENCY_PAUSE_MS, 0);
        while (uv_is_active((uv_handle_t *)&run->pause))
            uv_run(&run->loop, UV_RUN_DEFAULT);
        uint64_t start_ns = uv_hrtime();
        run->limit++;
        submit_frames(run);
        uv_run(&run->loop, UV_RUN_DEFAULT);
        run->result->latencies_ns[i] = (double)(run->end_ns - start_ns);
    }
    uv_close((uv_handle_t *)&run->pause, NULL);
}

static bool run_frames(struct throughput_run *run, const struct device *device) {
    size_t size = geometry_bytes(&run->throughput->geometry);
    run->count = engine_usage(run->engine).jobs_max;
    run->result->queues = engine_usage(run->engine).queues;
    struct pool *pool = pool_create(device, size, run->count, false, run->error);
    if (!pool)
        return false;
    for (size_t i = 0; i < run->count; i++) {
        run->sources[i] = pool_take(pool);
        memcpy(slot_data(run->sources[i]), run->throughput->pixels, size);
    }
    submit_frames(run);
    uv_run(&run->loop, UV_RUN_DEFAULT);
    if (run->throughput->measures_latency)
        measure_latency(run);
    pool_destroy(pool);
    return !run->failed;
}

bool throughput_bench_run(struct device *device, const struct throughput_bench *throughput,
                          struct throughput_bench_result *result, struct error *error) {
    struct throughput_run *run = must(malloc(sizeof *run));
    *run = (struct throughput_run){throughput, result, error, .limit = SIZE_MAX};
    *result = (struct throughput_bench_result){0};
    must(uv_loop_init(&run->loop) == 0 ? run : NULL);
    struct engine_callbacks callbacks = {run, submit_frames, on_failure, state_bytes, on_notice};
    struct engine_settings settings = throughput->settings;
    settings.poller = poller_create(&run->loop, throughput->spins);
    run->engine = engine_create(&run->loop, device, &settings, &callbacks, error);
    bool ok = run->engine && run_frames(run, device);
    instance_release(run->instance);
    if (run->engine)
        engine_destroy(run->engine);
    poller_destroy(settings.poller);
    uv_run(&run->loop, UV_RUN_DEFAULT);
    uv_loop_close(&run->loop);
    free(run);
    return ok;
}
