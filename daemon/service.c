#include "daemon/service.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/engine/compile_process.h"
#include "daemon/engine/watchdog.h"
#include "daemon/log/log.h"
#include "daemon/pipeline.h"

#define LOOP_ITERATION "a turn of the loop"

enum { HEAP_KEPT_BYTES = 512 << 20, REPORT_MS = 5000 };

/* libzmq allocates memory for each frame, and by default each allocation would cause page faults.
 * All three settings are needed: any one alone makes it worse. */
static void keep_freed_memory(void) {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, HEAP_KEPT_BYTES);
}

/* Each pool and each client needs a file descriptor. */
static void allow_many_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Signals are blocked and read from a descriptor instead of being handled. A driver's compiler
 * installs handlers of its own, and Ctrl-C must not kill the linker that PoCL runs. */
static int open_signals(void) {
    signal(SIGPIPE, SIG_IGN);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGHUP);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    return signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void on_hang(const char *what, double seconds) {
    log_line(LOG_ERR,
             "the device or its driver hangs: %s has taken over %g s; see `dmesg`, or if it is "
             "only slow, raise --hang",
             what, seconds);
    _exit(EXIT_FAILURE);
}

/* systemd's limits must be longer than the daemon's own, or --hang could not be raised. The margin
 * covers the wait for the next report, and the time that the daemon takes to notice a hang. */
static uint64_t systemd_limit_us(double own_limit_s) {
    return (uint64_t)(1.5e6 * own_limit_s);
}

/* For starting, reloading and stopping, which may compile. */
static void extend_systemd_timeout(double hang_s) {
    sd_notifyf(0, "EXTEND_TIMEOUT_USEC=%" PRIu64, systemd_limit_us(WATCHDOG_LONG * hang_s));
}

static void restart_timer(struct watchdog_timer **watchdog, const char *what, int limit_factor) {
    watchdog_end(*watchdog);
    *watchdog = watchdog_begin(what, limit_factor);
}

struct service {
    struct watchdog_timer *watchdog; /* times this thread */
    struct pipeline *pipeline;
    int signals;
    uv_poll_t poll;
    uv_timer_t timer;
    uint64_t jobs_done;
    double hang_s;
};

static void notify_ready(void) {
    sd_notify(0, "READY=1");
}

static void on_signal(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct service *service = poll->data;
    struct signalfd_siginfo signal;
    if (read(service->signals, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo == SIGHUP) {
        sd_notify(0, "RELOADING=1");
        extend_systemd_timeout(service->hang_s);
        pipeline_reload(service->pipeline, notify_ready);
        return;
    }
    uv_poll_stop(poll);
    log_line(LOG_INFO, "stopping");
    sd_notify(0, "STOPPING=1");
    extend_systemd_timeout(service->hang_s);
    pipeline_stop(service->pipeline);
}

/* systemd's watchdog is notified only while the device is idle or finishes jobs, so a hung device
 * causes a restart. */
static void report_health(uv_timer_t *timer) {
    struct service *service = timer->data;
    struct pipeline_health health = pipeline_health(service->pipeline);
    bool alive = health.idle || health.jobs_done != service->jobs_done;
    service->jobs_done = health.jobs_done;
    restart_timer(&service->watchdog, LOOP_ITERATION, WATCHDOG_BRIEF);
    sd_notifyf(0, "STATUS=%s%s", alive ? "" : "waiting for the device; ", health.totals.text);
    if (alive)
        sd_notify(0, "WATCHDOG=1");
}

static void run_pipeline(uv_loop_t *loop, struct service *service) {
    uint64_t watchdog_us = 0;
    uint64_t report_ms = MIN((uint64_t)(1000 * service->hang_s / 4), REPORT_MS);
    if (sd_watchdog_enabled(0, &watchdog_us) > 0) {
        report_ms = MIN(watchdog_us / 4000 + 1, report_ms);
        sd_notifyf(0, "WATCHDOG_USEC=%" PRIu64,
                   MAX(watchdog_us, systemd_limit_us(service->hang_s)));
    }
    uv_poll_start(&service->poll, UV_READABLE, on_signal);
    uv_timer_start(&service->timer, report_health, report_ms, report_ms);
    restart_timer(&service->watchdog, LOOP_ITERATION, WATCHDOG_BRIEF);
    log_line(LOG_INFO, "ready");
    notify_ready();
    uv_run(loop, UV_RUN_DEFAULT);
    const struct error *failure = pipeline_failure(service->pipeline);
    if (failure) {
        log_line(LOG_ERR, "%s", failure->text);
        _exit(EXIT_FAILURE); /* a broken driver's exit handlers may hang */
    }
    restart_timer(&service->watchdog, "stopping", WATCHDOG_LONG);
    pipeline_destroy(service->pipeline);
}

static bool run_on(struct device *device, struct service *service, struct settings *settings,
                   struct error *error) {
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status)
        return FAIL(error, "cannot start the event loop: %s", uv_strerror(status));
    service->pipeline = pipeline_create(&loop, device, settings, error);
    uv_poll_init(&loop, &service->poll, service->signals);
    uv_timer_init(&loop, &service->timer);
    service->poll.data = service->timer.data = service;
    bool started = service->pipeline;
    if (started)
        run_pipeline(&loop, service);
    uv_close((uv_handle_t *)&service->poll, NULL);
    uv_close((uv_handle_t *)&service->timer, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return started;
}

bool service_run(struct settings *settings, struct error *error) {
    keep_freed_memory();
    allow_many_files();
    int signals = open_signals();
    if (signals < 0)
        return FAIL(error, "cannot watch for signals: %s", strerror(errno));
    watchdog_start(settings->hang_s, on_hang);
    struct service service = {watchdog_begin("starting", WATCHDOG_LONG), .signals = signals,
                              .hang_s = settings->hang_s};
    extend_systemd_timeout(service.hang_s);
    struct device *device =
        device_create_with_compiler(settings->device, compile_process_compile, error);
    bool ok = device;
    if (device) {
        log_line(LOG_INFO, "using %s (%s): %s", device_name(device), device_kind(device),
                 device_reason(device));
        for (const struct output *output = settings->live.outputs.items; !output->on_demand;
             output++)
            log_line(LOG_INFO, "output %s: %s", output->name.text, chain_text(output->chain));
        ok = run_on(device, &service, settings, error);
        device_destroy(device);
    }
    watchdog_end(service.watchdog);
    close(signals);
    return ok;
}
