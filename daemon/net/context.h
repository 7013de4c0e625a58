/* The state that all endpoints share: their settings, and the callbacks to their owner. Unless its
 * header says otherwise, a function in daemon/net may be called only from the event loop's thread.
 * The callbacks also run on that thread. */
#pragma once

#include <uv.h>

#include "daemon/net/endpoint.h"
#include "proto/wire/region.h"

struct access;
struct client;
struct frame;

/* How much the clients need a frame's result. */
enum demand {
    DEMAND_NONE,     /* nobody wants the result, or they would skip it */
    DEMAND_OPTIONAL, /* the stream must not wait for it */
    DEMAND_REQUIRED,
};

/* The counters that a topic's next result will carry. */
struct topic_counts {
    uint64_t seq, missing;
    uint64_t frame_step; /* the step between frame numbers, or FRAME_STEP_ANY */
    bool skips_slow_readers;
    bool is_table; /* whether the output's chain ends in a measuring stage */
};

struct net_settings {
    struct endpoints endpoints;
    const struct access *access;
    struct name instance;
    size_t max_frame;
    int io_threads;        /* in each direction */
    size_t queue_bytes;    /* the limit for each queue of frames or results */
    double stall_s;        /* how long a subscriber may block its stream */
    size_t memory;         /* --memory */
    struct poller *poller; /* of the same loop */
};

/* These are called directly from the event loop, never from inside a call into daemon/net. */
struct net_callbacks {
    void *context;
    /* Takes over the frame, and must end it with frame_end. If the frame already has a `loss`,
     * `reason` says why. on_change follows the frames that arrive together. */
    void (*on_frame)(void *context, struct frame *frame, const struct error *reason);
    /* The source of `stream` lost `count` frames after the last one that it sent, as at the end of
     * a detector's series. They are counted like a header's `skipped`. */
    void (*on_skipped)(void *context, const struct name *stream, uint64_t count);
    /* Frames have arrived, a backlog has shrunk, or an input has closed. */
    void (*on_change)(void *context);
    /* Gives one line for the log. It may be called often, so the receiver limits the rate. */
    void (*on_warning)(void *context, const char *text);
    bool (*find_topic)(void *context, const struct topic *topic, struct topic_counts *counts,
                       struct error *error);
    /* Returns the answer to `status`, `config`, `stages` or `history`, which the caller frees, or
     * NULL on an error. */
    char *(*describe)(void *context, const struct message *query, struct error *error);
    /* Handles a change from a client that may make changes. Unless the call fails, the owner gives
     * the answer later with network_answer. */
    bool (*on_change_request)(void *context, uint64_t client, const struct message *request,
                              const char *text, struct error *error);

    /* These manage shared-memory pools. Unlike the others, they may be called from inside a call
     * into daemon/net. */
    struct slot_shape (*slot_shape)(void *context, size_t frame_bytes);
    void (*lease)(void *context, struct lease *lease);
    void (*end_lease)(struct lease *lease);
    bool (*has_pool)(void *context, uint64_t id);
};

struct net_context {
    uv_loop_t *loop;
    void *zmq;
    struct net_settings settings;
    struct net_callbacks callbacks;
    struct workers *pixel_workers; /* a thread for each core, for work on whole frames */
    struct loans *loans;
    struct fan_out *fan_out;
    struct server *server;
    struct local_connection *producers; /* those that have reserved slots */
    size_t leased_bytes;
    uint64_t arrivals, senders; /* the numbers of frames and of senders so far */
    int connecting;             /* the number of connecting endpoints so far */
    bool stopping;
    /* Once this is set, clients' frames are not acknowledged, so the clients keep them for the next
     * daemon. */
    bool closed;
};

static inline void net_warn(const struct net_context *net, const struct error *warning) {
    net->callbacks.on_warning(net->callbacks.context, warning->text);
}

/* Totals over all endpoints. The section on the status in docs/protocol.md explains them. */
struct net_usage {
    uint64_t subscriptions, sent, forced, dropped, skipped, waiting, plain_cut_off;
    uint64_t cut_off;
    const struct client *const *clients; /* valid until the event loop continues */
    size_t client_count;
};
