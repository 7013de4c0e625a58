#include "daemon/net/push_endpoint.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/loop/handle.h"
#include "daemon/net/backlog.h"
#include "daemon/net/reply_tracker.h"
#include "daemon/net/zeromq_results.h"
#include "proto/base/quantity.h"

enum {
    STOP_DELAY_MS = 3000, /* how long a stalled peer delays the exit */
    UNSENT_QUEUES = 4,    /* libzmq may hold this many times queue_bytes for the peers */
};

struct push_endpoint {
    struct net_context *net;
    const struct endpoint *endpoint;
    struct socket *socket;
    struct backlog backlog;
    struct byte_account *unsent; /* what libzmq holds for the peers */
    size_t unsent_seen;
    uint64_t progress_ms;         /* when its peers last took a result, or had none to take */
    struct reply_tracker tracker; /* used only for REQ */
    uv_timer_t timer;
    uint64_t sent, dropped, drops_reported;
};

static bool is_req(const struct push_endpoint *push) {
    return push->endpoint->pattern == PATTERN_REQ;
}

static void report_unanswered(const struct push_endpoint *push) {
    const struct reply_tracker *tracker = &push->tracker;
    if (!tracker->is_open)
        return;
    struct error warning;
    error_set(&warning,
              "results without a reply from %s: %s so far; they are lost if that peer has hung or "
              "restarted",
              endpoint_text(push->endpoint).text,
              grouped(tracker->requests - tracker->replies).text);
    net_warn(push->net, &warning);
}

/* Sends the parts before the pixels. The first part decides which peer gets the message. */
static bool send_leading_parts(struct push_endpoint *push) {
    if (is_req(push)) {
        struct numeral label = reply_tracker_next_label(&push->tracker);
        if (!socket_send(push->socket, label.text, strlen(label.text), true))
            return false;
        socket_send(push->socket, "", 0, true);
    }
    return zeromq_send_header(push->backlog.oldest->result, push->endpoint->dialect, push->socket);
}

static void send_pixels(struct push_endpoint *push) {
    zeromq_send_result(backlog_pop(&push->backlog), push->socket, push->net->loans, push->unsent);
    push->progress_ms = uv_now(push->net->loop);
    report_unanswered(push);
    if (is_req(push))
        reply_tracker_add_request(&push->tracker, push->net->stopping);
    push->sent++;
}

/* The timer only has to wake the event loop, which then calls before_sleep. */
static void on_timer(uv_timer_t *timer) {
    (void)timer;
}

static bool await_reply(struct push_endpoint *push) {
    uint64_t now = uv_now(push->net->loop), end = push->progress_ms + REPLY_TIMEOUT_MS;
    if (!push->tracker.is_open || now >= end)
        return push->tracker.is_final_attempt;
    uv_timer_start(&push->timer, on_timer, end - now, 0);
    return true;
}

static bool try_to_send(struct push_endpoint *push) {
    if (await_reply(push))
        return false;
    if (!send_leading_parts(push)) {
        socket_refresh(push->socket);
        if (!send_leading_parts(push))
            return false;
    }
    send_pixels(push);
    return true;
}

static bool has_stop_timed_out(const struct push_endpoint *push) {
    return push->net->stopping && uv_now(push->net->loop) >= push->progress_ms + STOP_DELAY_MS;
}

static void flush(struct push_endpoint *push) {
    while (push->backlog.oldest) {
        if (try_to_send(push))
            continue;
        if (!has_stop_timed_out(push))
            return;
        result_unref(backlog_pop(&push->backlog));
        push->dropped++;
    }
    uv_timer_stop(&push->timer);
}

static void report_drops(struct push_endpoint *push) {
    if (push->drops_reported == push->dropped)
        return;
    push->drops_reported = push->dropped;
    struct error warning;
    error_set(&warning,
              "%s results so far were not sent, because no peer of %s accepted them; connect a "
              "peer that keeps up",
              grouped(push->dropped).text, endpoint_text(push->endpoint).text);
    net_warn(push->net, &warning);
}

static bool has_unfinished_sends(const struct push_endpoint *push) {
    return push->unsent->bytes || push->tracker.is_open;
}

static bool before_sleep(void *context) {
    struct push_endpoint *push = context;
    size_t waiting = push->backlog.count, unsent = push->unsent->bytes;
    if (unsent < push->unsent_seen || (!waiting && !has_unfinished_sends(push)))
        push->progress_ms = uv_now(push->net->loop);
    push->unsent_seen = unsent;
    flush(push);
    report_drops(push);
    if (push->backlog.count == waiting)
        return false;
    push->net->callbacks.on_change(push->net->callbacks.context);
    return true;
}

/* A reply consists of the request's label, an empty part, and the peer's own text. */
static void on_reply(void *context, struct parts *parts) {
    struct push_endpoint *push = context;
    reply_tracker_add_reply(&push->tracker, zmq_msg_data(parts->list), zmq_msg_size(parts->list));
    push->progress_ms = uv_now(push->net->loop);
}

struct push_endpoint *push_endpoint_create(struct net_context *net, struct endpoint *endpoint,
                                           struct error *error) {
    struct push_endpoint *push = must(malloc(sizeof *push));
    *push = (struct push_endpoint){net, endpoint, .backlog.quota.bound = net->settings.queue_bytes};
    const struct socket_option options[] = {
        {ZMQ_SNDHWM, endpoint->hwm}, {ZMQ_IMMEDIATE, true}, {0}};
    struct socket_handler handler = {push, on_reply, before_sleep};
    push->socket = socket_create(net, endpoint, options, &handler, error);
    if (!push->socket) {
        free(push);
        return NULL;
    }
    push->unsent = byte_account_create();
    uv_timer_init(net->loop, &push->timer);
    push->timer.data = push;
    return push;
}

void push_endpoint_destroy(struct push_endpoint *push) {
    if (!push)
        return;
    report_unanswered(push);
    backlog_clear(&push->backlog);
    byte_account_unref(push->unsent);
    socket_destroy(push->socket);
    handle_close_and_free_data(&push->timer);
}

void push_endpoint_deliver(struct push_endpoint *push, struct result *result) {
    backlog_push(&push->backlog, result_ref(result));
    flush(push);
}

bool push_endpoint_is_full(const struct push_endpoint *push) {
    const struct net_context *net = push->net;
    return quota_is_full(&push->backlog.quota) ||
           (!net->stopping && push->unsent->bytes >= UNSENT_QUEUES * net->settings.queue_bytes);
}

/* This includes the results that libzmq still holds, because closing the socket would leave little
 * time to send them. */
bool push_endpoint_is_empty(const struct push_endpoint *push) {
    return !push->backlog.oldest && (!has_unfinished_sends(push) || has_stop_timed_out(push));
}

void push_endpoint_add_usage(const struct push_endpoint *push, struct net_usage *usage) {
    usage->sent += push->sent;
    usage->dropped += push->dropped;
    usage->waiting += push->backlog.count;
}
