#include "client/cli/batch_run.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/private_daemon.h"
#include "client/common/interrupt.h"

enum { CONNECT_MS = 30000 };

struct batch_run {
    struct private_daemon *daemon;
    rim_subscriber *subscriber;
    rim_producer *producer;
    struct frame_sender *sender;
};

/* The thread that sends frames. Read its outcome and the sender's counts only after `ended` is
 * set. */
struct sending_thread {
    struct frame_sender *sender;
    const struct send_options *options;
    atomic_bool ended;
    bool ok;
    struct error error;
};

static bool connect_to_daemon(struct batch_run *batch, struct source *source, struct error *error) {
    const char *at = batch_run_address(batch);
    rim_error cause;
    if (rim_subscriber_open(at, NULL, RIM_ALL, CONNECT_MS, &batch->subscriber, &cause) ||
        rim_producer_open(at, NULL, CONNECT_MS, &batch->producer, &cause))
        return FAIL(error, "%s", cause.text);
    batch->sender = frame_sender_create(batch->producer, source, (struct outage){0});
    return true;
}

enum exit_status batch_run_open(const struct arguments *arguments, struct source *source,
                                struct batch_run **batch, struct error *error) {
    static const struct option_use passed_on[] = {
        {OPTION_CHAIN}, {OPTION_DEVICE}, {OPTION_STAGES}, {OPTION_STATE}, {0}};
    const char *flags[2 * COUNT(passed_on)] = {0};
    arguments_forward(arguments, passed_on, flags);
    *batch = must(calloc(1, sizeof **batch));
    enum exit_status status = private_daemon_start(flags, &(*batch)->daemon, error);
    return !status && !connect_to_daemon(*batch, source, error) ? STATUS_FAILED : status;
}

void batch_run_destroy(struct batch_run *batch) {
    if (!batch)
        return;
    frame_sender_destroy(batch->sender);
    rim_producer_close(batch->producer);
    rim_subscriber_close(batch->subscriber);
    private_daemon_destroy(batch->daemon);
    free(batch);
}

static void *send_frames(void *user) {
    struct sending_thread *sending = user;
    sending->ok = frame_sender_run(sending->sender, sending->options, &sending->error);
    sending->ended = true;
    return NULL;
}

static bool receive_results(struct batch_run *batch, const struct sending_thread *sending,
                            result_handler *handler, void *user, struct error *error) {
    for (;;) {
        bool ended = sending->ended;
        if (interrupt_count())
            return FAIL(error, "interrupted");
        if (ended && !sending->ok)
            return FAIL(error, "%s", sending->error.text);
        const rim_result *result = NULL;
        rim_error cause;
        uint64_t unread = 1, missing = 0; /* an average gives fewer results than frames */
        if (ended &&
            rim_subscriber_behind(batch->subscriber, CONNECT_MS, &unread, &missing, &cause))
            return FAIL(error, "%s", cause.text);
        if (!unread)
            return true;
        rim_code code = rim_subscriber_read(batch->subscriber, INTERRUPT_POLL_MS, &result, &cause);
        if (code == RIM_TIMEOUT)
            continue;
        if (code)
            return FAIL(error, "%s", cause.text);
        bool ok = handler(result, user, error);
        rim_subscriber_release(batch->subscriber, result);
        if (!ok)
            return false;
    }
}

bool batch_run_execute(struct batch_run *batch, const struct send_options *options,
                       result_handler *handler, void *user, struct error *error) {
    struct sending_thread sending = {.sender = batch->sender, .options = options};
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, send_frames, &sending);
    if (failure)
        return FAIL(error, "cannot start a thread: %s; check `ulimit -u`", strerror(failure));
    bool ok = receive_results(batch, &sending, handler, user, error);
    if (!ok)
        frame_sender_cancel(batch->sender);
    pthread_join(thread, NULL);
    return ok;
}

const struct outcome_counts *batch_run_counts(const struct batch_run *batch) {
    return frame_sender_counts(batch->sender);
}

const char *batch_run_address(const struct batch_run *batch) {
    return private_daemon_address(batch->daemon);
}
