#include "daemon/service.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/pipeline.h"

enum { HEAP_KEPT_BYTES = 512 << 20 };

/* libzmq allocates each frame afresh, and by default each would fault in new pages. Any one of
 * these alone makes that worse. */
static void keep_freed_memory(void) {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, HEAP_KEPT_BYTES);
}

/* Each pool and each client is a descriptor. */
static void allow_many_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Blocked and read from a descriptor, not handled: a driver's compiler installs handlers of its
 * own, and Ctrl-C must not kill the linker that PoCL runs. */
static int open_stop_signals(void) {
    signal(SIGPIPE, SIG_IGN);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    return signalfd(-1, &stops, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void on_stop_signal(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    uv_poll_stop(poll);
    log_line("stopping");
    sd_notify(0, "STOPPING=1");
    pipeline_stop(poll->data);
}

static void run_pipeline(uv_loop_t *loop, struct pipeline *pipeline, uv_poll_t *signals) {
    signals->data = pipeline;
    uv_poll_start(signals, UV_READABLE, on_stop_signal);
    log_line("ready");
    sd_notify(0, "READY=1");
    uv_run(loop, UV_RUN_DEFAULT);
    const struct error *failure = pipeline_failure(pipeline);
    if (failure) {
        log_line("%s", failure->text);
        _exit(EXIT_FAILURE); /* a broken driver's exit handlers may hang */
    }
    pipeline_destroy(pipeline);
}

static bool run_on(struct device *device, int signals, const struct settings *settings,
                   struct error *error) {
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status)
        return FAIL(error, "cannot start the event loop: %s", uv_strerror(status));
    uv_poll_t poll;
    uv_poll_init(&loop, &poll, signals);
    struct pipeline *pipeline = pipeline_create(&loop, device, settings, error);
    bool started = pipeline;
    if (started)
        run_pipeline(&loop, pipeline, &poll);
    uv_close((uv_handle_t *)&poll, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return started;
}

bool service_run(const struct settings *settings, struct error *error) {
    keep_freed_memory();
    allow_many_files();
    int signals = open_stop_signals();
    if (signals < 0)
        return FAIL(error, "cannot watch for signals: %s", strerror(errno));
    struct device *device = device_create(settings->device, error);
    bool ok = device;
    if (device) {
        log_line("using %s (%s): %s", device_name(device), device_kind(device),
                 device_reason(device));
        log_line("chain: %s", chain_text(settings->outputs.items[0].chain));
        ok = run_on(device, signals, settings, error);
        device_destroy(device);
    }
    close(signals);
    return ok;
}
