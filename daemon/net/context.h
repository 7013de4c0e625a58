/* What the endpoints share: their settings, and the way back to their owner. Only the loop's
 * thread may call anything in this room, and callbacks come on it. */
#pragma once

#include <uv.h>

#include "daemon/net/endpoint.h"

struct frame;

struct net_settings {
    struct endpoints endpoints;
    struct name instance;
    size_t max_frame;
    size_t backlog_bytes;     /* of results that wait for one endpoint or subscriber */
    size_t results_under_way; /* the most that can still come once no more are begun */
};

/* These come straight from the loop, never from inside a call into this room. */
struct net_callbacks {
    void *context;
    /* Takes the frame, to end it with frame_end. If it has a `loss` already, `reason` says why. */
    void (*on_frame)(void *context, struct frame *frame, const struct error *reason);
    /* A backlog has shrunk or an input has closed. */
    void (*on_change)(void *context);
    /* One line for the log, of something that may happen often. */
    void (*on_warning)(void *context, const char *text);
    bool (*check_output)(void *context, const struct name *output, struct error *error);
    /* JSON text, which the caller frees. */
    char *(*write_status)(void *context);
};

struct net_context {
    uv_loop_t *loop;
    void *zmq;
    struct net_settings settings;
    struct net_callbacks callbacks;
    uint64_t arrivals; /* frames so far */
    bool stopping;
};

/* Totals over all endpoints; docs/protocol.md explains them with the status. */
struct net_usage {
    uint64_t subscriptions, sent, forced, dropped, waiting;
    uint64_t clients, subscribers, cut_off;
};
