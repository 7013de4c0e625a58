#include "daemon/control/calibration_requests.h"

#include <stdlib.h>

#include "daemon/loop/workers.h"
#include "daemon/net/backlog.h"

enum { REQUESTS_MAX = 8, BACKLOG_SHARE = 16 /* of --memory */ };

/* It is vacant without a calibrator. */
struct calibration_request {
    struct calibration_requests *all;
    struct calibrator *calibrator;
    struct backlog backlog;
    uint64_t frames_to_come;
    bool is_ended; /* it becomes vacant as soon as no frame is being added */

    /* The worker's while `adding` is set. */
    struct task task;
    struct result *adding;
    bool ok;
    struct error error;
};

struct calibration_requests {
    struct frame_path *path;
    struct changes *changes;
    void (*on_progress)(void *context);
    void *context;
    struct workers *adders;
    struct calibration_request items[REQUESTS_MAX];
};

static bool is_open(const struct calibration_request *request) {
    return request->calibrator && !request->is_ended;
}

static bool is_open_on(const struct calibration_request *request, const struct name *stream) {
    return is_open(request) && name_equal(&request->calibrator->stream, stream);
}

static void end(struct calibration_request *request) {
    request->is_ended = true;
    backlog_clear(&request->backlog);
    if (request->adding)
        return;
    calibrator_destroy(request->calibrator);
    request->calibrator = NULL;
}

static void refuse(struct calibration_request *request, const struct error *reason) {
    network_answer(request->all->path->network, request->calibrator->client,
                   &(struct message){MESSAGE_ERROR, .reason = *reason}, NULL);
    end(request);
}

/* Adding frames */

static void add_next(struct calibration_request *request);

static void add_on_worker(void *context) {
    struct calibration_request *request = context;
    const struct result *raw = request->adding;
    request->ok = calibrator_add(request->calibrator, &raw->header.header.geometry,
                                 raw->pixels.data, &request->error);
}

static void after_adding(void *context) {
    struct calibration_request *request = context;
    result_unref(request->adding);
    request->adding = NULL;
    if (request->is_ended) {
        end(request);
    } else if (!request->ok) {
        refuse(request, &request->error);
    } else if (request->calibrator->taken == request->calibrator->wanted) {
        changes_calibrate(request->all->changes, request->calibrator);
        request->calibrator = NULL;
    } else {
        add_next(request);
    }
    request->all->on_progress(request->all->context);
}

static void add_next(struct calibration_request *request) {
    if (request->adding || !request->backlog.count)
        return;
    request->adding = backlog_pop(&request->backlog);
    workers_submit(request->all->adders, &request->task);
}

/* The raw reader */

static bool wants(void *context, const struct name *stream) {
    const struct calibration_requests *requests = context;
    for (size_t i = 0; i < REQUESTS_MAX; i++)
        if (is_open_on(&requests->items[i], stream) && requests->items[i].frames_to_come)
            return true;
    return false;
}

static bool is_full(void *context, const struct name *stream) {
    const struct calibration_requests *requests = context;
    for (size_t i = 0; i < REQUESTS_MAX; i++)
        if (is_open_on(&requests->items[i], stream) && requests->items[i].frames_to_come &&
            quota_is_full(&requests->items[i].backlog.quota))
            return true;
    return false;
}

static void on_result(void *context, struct result *raw) {
    struct calibration_requests *requests = context;
    for (size_t i = 0; i < REQUESTS_MAX; i++) {
        struct calibration_request *request = &requests->items[i];
        if (!is_open_on(request, &raw->topic.stream) || !request->frames_to_come ||
            calibrator_finds_stale(request->calibrator, raw->header.received_ns))
            continue;
        request->frames_to_come--;
        backlog_push(&request->backlog, result_ref(raw));
        add_next(request);
    }
}

static void on_failure(void *context, const struct name *stream, const struct error *reason) {
    struct calibration_requests *requests = context;
    for (size_t i = 0; i < REQUESTS_MAX; i++)
        if (is_open_on(&requests->items[i], stream) && requests->items[i].frames_to_come)
            refuse(&requests->items[i], reason);
}

/* The list */

struct calibration_requests *calibration_requests_create(struct frame_path *path,
                                                         struct changes *changes,
                                                         void (*on_progress)(void *context),
                                                         void *context) {
    struct calibration_requests *requests = must(malloc(sizeof *requests));
    *requests = (struct calibration_requests){
        path, changes, on_progress, context, workers_create(path->loop, "calibrate", REQUESTS_MAX)};
    path->raw_reader = (struct raw_reader){requests, wants, is_full, on_result, on_failure};
    return requests;
}

void calibration_requests_destroy(struct calibration_requests *requests) {
    for (size_t i = 0; i < REQUESTS_MAX; i++)
        end(&requests->items[i]);
    workers_destroy(requests->adders);
    free(requests);
}

bool calibration_requests_add(struct calibration_requests *requests, uint64_t client,
                              const struct message *message, struct error *error) {
    struct calibration_request *request = requests->items;
    while (request->calibrator)
        if (++request == requests->items + REQUESTS_MAX)
            return FAIL(error, "the limit of %d calibrations at a time is reached; wait for one",
                        REQUESTS_MAX);
    const struct settings *settings = requests->path->settings;
    *request = (struct calibration_request){
        requests, calibrator_create(client, message, settings->live.state, error),
        .backlog.quota.bound = settings->memory / BACKLOG_SHARE, .frames_to_come = message->frames,
        .task = {add_on_worker, after_adding, request}};
    return request->calibrator;
}

void calibration_requests_end_abandoned(struct calibration_requests *requests) {
    for (size_t i = 0; i < REQUESTS_MAX; i++)
        if (is_open(&requests->items[i]) &&
            !network_awaits_answer(requests->path->network, requests->items[i].calibrator->client))
            end(&requests->items[i]);
}

size_t calibration_requests_count(const struct calibration_requests *requests) {
    size_t count = 0;
    for (size_t i = 0; i < REQUESTS_MAX; i++)
        count += is_open(&requests->items[i]);
    return count;
}

bool calibration_requests_are_adding(const struct calibration_requests *requests) {
    for (size_t i = 0; i < REQUESTS_MAX; i++)
        if (requests->items[i].adding)
            return true;
    return false;
}
