/* What the endpoints share: their settings, and the way back to their owner. Only the loop's
 * thread may call anything in this room, and callbacks come on it. */
#pragma once

#include <uv.h>

#include "daemon/net/endpoint.h"

struct access;
struct client;
struct frame;
struct lease;

/* What a topic's next result says. */
struct topic_counts {
    uint64_t seq, missing;
    uint64_t frame_step; /* by which the frame numbers rise, or FRAME_STEP_ANY */
};

struct net_settings {
    struct endpoints endpoints;
    const struct access *access;
    struct name instance;
    size_t max_frame;
    int io_threads;           /* in each direction */
    size_t queue_bytes;       /* of a stream's waiting frames, and of each backlog of results */
    double stall_s;           /* for which a subscriber may keep its stream waiting */
    size_t results_under_way; /* the most that can still come once no more are begun; a batch counts
                                 as one */
};

/* These come straight from the loop, never from inside a call into this room. */
struct net_callbacks {
    void *context;
    /* Takes the frame, to end it with frame_end. If it has a `loss` already, `reason` says why. */
    void (*on_frame)(void *context, struct frame *frame, const struct error *reason);
    /* The source of `stream` lost `count` frames after the last one that it sent, as at the end of
     * a detector's series. They are counted like a header's `skipped`. */
    void (*on_skipped)(void *context, const struct name *stream, uint64_t count);
    /* A backlog has shrunk or an input has closed. */
    void (*on_change)(void *context);
    /* One line for the log, of something that may happen often. */
    void (*on_warning)(void *context, const char *text);
    bool (*find_topic)(void *context, const struct topic *topic, struct topic_counts *counts,
                       struct error *error);
    /* The answer to `status`, `config` or `stages`, which the caller frees. */
    char *(*describe)(void *context, enum message_type query);
    /* A `set` or `calibrate` from a client that may make changes. Unless it fails at once, it is
     * answered by network_answer. */
    bool (*on_change_request)(void *context, uint64_t client, const struct message *request,
                              const char *text, struct error *error);

    /* Pools. These may come at any time. */
    void (*lease)(void *context, struct lease *lease);
    void (*end_lease)(struct lease *lease);
    bool (*has_pool)(void *context, uint64_t id);
};

struct net_context {
    uv_loop_t *loop;
    void *zmq;
    struct net_settings settings;
    struct net_callbacks callbacks;
    struct loans *loans;
    struct byte_account *published; /* for all plain subscribers */
    struct server *server;
    uint64_t arrivals, senders; /* so far */
    int connecting;             /* endpoints so far */
    bool stopping;
    bool closed; /* clients' frames are not even acknowledged, so they keep them for the next daemon
                  */
};

/* Totals over all endpoints; docs/protocol.md explains them with the status. */
struct net_usage {
    uint64_t subscriptions, sent, forced, dropped, waiting;
    uint64_t cut_off;
    const struct client *const *clients; /* until the loop goes on */
    size_t client_count;
};
