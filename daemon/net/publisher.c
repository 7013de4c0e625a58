/* libzmq limits a subscriber's queue by the number of messages. A limit that is safe for large
 * frames drops bursts of small frames, and with ZMQ_XPUB_NODROP one stalled subscriber blocks all
 * the others. So that option stays on, and results wait in a backlog while a subscriber is full.
 * When the wait budget is used up, one result is sent with the option off. libzmq then skips the
 * full subscriber until it reads again, so each stall causes only one wait. */
#include "daemon/net/publisher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <json-c/json.h>

#include "daemon/net/backlog.h"
#include "daemon/net/reply_tracker.h"
#include "daemon/net/wait_budget.h"
#include "daemon/net/zeromq_results.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"
#include "proto/value/table.h"

enum {
    STOP_DELAY_MS = 3000, /* how long a stalled PUSH or REQ peer delays the exit */
    UNSENT_QUEUES = 4,    /* libzmq may hold this many times queue_bytes for such peers */
};

struct publisher {
    struct net_context *net;
    const struct endpoint *endpoint;
    struct socket *socket;
    struct backlog backlog;
    size_t batches_past_full; /* consecutive batches that found the backlog full */
    struct wait_budget wait_budget;
    struct byte_account *unsent; /* what libzmq holds for PUSH or REQ peers */
    size_t unsent_seen;
    uint64_t progress_ms;         /* when its peers last took a result, or had none to take */
    struct reply_tracker tracker; /* used only for REQ */
    uv_timer_t timer;
    json_object *prefixes; /* its keys are the topic prefixes that have subscribers */
    uint64_t subscriptions, sent, forced, dropped, drops_reported;
    bool table_reported;
};

static bool is_pub(const struct publisher *publisher) {
    return publisher->endpoint->pattern == PATTERN_PUB;
}

static bool is_req(const struct publisher *publisher) {
    return publisher->endpoint->pattern == PATTERN_REQ;
}

static void warn(const struct publisher *publisher, const struct error *warning) {
    const struct net_callbacks *callbacks = &publisher->net->callbacks;
    callbacks->on_warning(callbacks->context, warning->text);
}

static void report_unanswered(const struct publisher *publisher) {
    const struct reply_tracker *tracker = &publisher->tracker;
    if (!tracker->is_open)
        return;
    struct error warning;
    error_set(&warning,
              "results without a reply from %s: %s so far; they are lost if that peer has hung or "
              "restarted",
              endpoint_text(publisher->endpoint).text,
              grouped(tracker->requests - tracker->replies).text);
    warn(publisher, &warning);
}

/* Sends the parts before the pixels. The first part decides which peers get the message. */
static bool send_leading_parts(struct publisher *publisher) {
    const struct dialect *dialect = publisher->endpoint->dialect;
    struct result *result = publisher->backlog.oldest->result;
    struct topic_text topic = topic_text(&result->topic);
    char *foreign = dialect == &dialect_native ? NULL : dialect->write(&result->header);
    struct numeral label = reply_tracker_next_label(&publisher->tracker);
    const char *parts[] = {is_req(publisher) ? label.text : NULL, is_req(publisher) ? "" : NULL,
                           dialect->has_topic ? topic.text : NULL,
                           foreign ? foreign : result_text(result)};
    bool sent = true;
    for (size_t i = 0; sent && i < COUNT(parts); i++)
        sent = !parts[i] || socket_send(publisher->socket, parts[i], strlen(parts[i]), true);
    free(foreign);
    return sent;
}

static void send_pixels(struct publisher *publisher) {
    zeromq_send_result(backlog_pop(&publisher->backlog), publisher->endpoint->dialect->is_bgr,
                       publisher->socket, publisher->net->loans,
                       is_pub(publisher) ? publisher->net->published : publisher->unsent);
    publisher->progress_ms = uv_now(publisher->net->loop);
    report_unanswered(publisher);
    if (is_req(publisher))
        reply_tracker_add_request(&publisher->tracker, publisher->net->stopping);
    wait_budget_end(&publisher->wait_budget, uv_hrtime());
    publisher->sent++;
}

/* The timer only has to wake the event loop, which then calls before_sleep. */
static void on_timer(uv_timer_t *timer) {
    (void)timer;
}

static bool await_reply(struct publisher *publisher) {
    uint64_t now = uv_now(publisher->net->loop), end = publisher->progress_ms + REPLY_TIMEOUT_MS;
    if (!publisher->tracker.is_open || now >= end)
        return publisher->tracker.is_final_attempt;
    uv_timer_start(&publisher->timer, on_timer, end - now, 0);
    return true;
}

static bool try_to_send(struct publisher *publisher) {
    if (await_reply(publisher))
        return false;
    if (!send_leading_parts(publisher)) {
        socket_refresh(publisher->socket);
        if (!send_leading_parts(publisher))
            return false;
    }
    send_pixels(publisher);
    return true;
}

static void send_despite_full_peer(struct publisher *publisher) {
    socket_set(publisher->socket, ZMQ_XPUB_NODROP, false);
    send_leading_parts(publisher);
    send_pixels(publisher);
    socket_set(publisher->socket, ZMQ_XPUB_NODROP, true);
    publisher->forced++;
}

/* PUSH and REQ cannot skip a full peer as PUB does, so the result is dropped. */
static void drop(struct publisher *publisher) {
    result_unref(backlog_pop(&publisher->backlog));
    publisher->dropped++;
}

/* Streams that drop frames do not stop for a full backlog, so the backlog has a second, higher
 * limit. Streams that wait do stop, but the results that they had already started must still
 * fit. */
static bool is_past_hard_limit(const struct publisher *publisher) {
    const struct backlog *backlog = &publisher->backlog;
    return backlog->quota.used / 2 >= backlog->quota.bound &&
           publisher->batches_past_full > publisher->net->settings.pending_results_max;
}

static bool has_stop_timed_out(const struct publisher *publisher) {
    return publisher->net->stopping &&
           uv_now(publisher->net->loop) >= publisher->progress_ms + STOP_DELAY_MS;
}

/* Whether the oldest result may keep waiting for a full peer. */
static bool may_wait(struct publisher *publisher) {
    if (!is_pub(publisher))
        return !has_stop_timed_out(publisher);
    uint64_t left_ms = is_past_hard_limit(publisher)
                           ? 0
                           : wait_budget_left(&publisher->wait_budget, uv_hrtime()) / NS_PER_MS;
    uv_timer_start(&publisher->timer, on_timer, left_ms, 0);
    return left_ms > 0;
}

static void flush(struct publisher *publisher) {
    while (publisher->backlog.oldest) {
        if (try_to_send(publisher))
            continue;
        if (may_wait(publisher))
            return;
        if (!is_pub(publisher))
            drop(publisher);
        else
            send_despite_full_peer(publisher);
    }
    uv_timer_stop(&publisher->timer);
}

static void report_drops(struct publisher *publisher) {
    if (publisher->drops_reported == publisher->dropped)
        return;
    publisher->drops_reported = publisher->dropped;
    struct error warning;
    error_set(&warning,
              "%s results so far were not sent, because no peer of %s accepted them; connect a "
              "peer that keeps up",
              grouped(publisher->dropped).text, endpoint_text(publisher->endpoint).text);
    warn(publisher, &warning);
}

static bool has_unfinished_sends(const struct publisher *publisher) {
    return publisher->unsent->bytes || publisher->tracker.is_open;
}

static bool before_sleep(void *context) {
    struct publisher *publisher = context;
    size_t waiting = publisher->backlog.count, unsent = publisher->unsent->bytes;
    if (unsent < publisher->unsent_seen || (!waiting && !has_unfinished_sends(publisher)))
        publisher->progress_ms = uv_now(publisher->net->loop);
    publisher->unsent_seen = unsent;
    flush(publisher);
    report_drops(publisher);
    if (publisher->backlog.count == waiting)
        return false;
    publisher->net->callbacks.on_change(publisher->net->callbacks.context);
    return true;
}

/* The message is one byte, 1 to subscribe or 0 to unsubscribe, followed by the prefix. libzmq
 * reports every subscription, but reports an unsubscription only for a prefix's last subscriber. */
static void on_subscription(void *context, struct parts *parts) {
    struct publisher *publisher = context;
    const char *notice = zmq_msg_data(&parts->list[0]);
    size_t size = zmq_msg_size(&parts->list[0]);
    if (!size || size > sizeof(struct topic) + 1 || memchr(notice + 1, 0, size - 1))
        return;
    char *prefix = must(strndup(notice + 1, size - 1));
    if (*notice == 1)
        json_object_object_add(publisher->prefixes, prefix, NULL);
    else if (*notice == 0)
        json_object_object_del(publisher->prefixes, prefix);
    publisher->subscriptions += *notice == 1;
    free(prefix);
}

/* A reply consists of the request's label, an empty part, and the peer's own text. */
static void on_reply(void *context, struct parts *parts) {
    struct publisher *publisher = context;
    reply_tracker_add_reply(&publisher->tracker, zmq_msg_data(parts->list),
                            zmq_msg_size(parts->list));
    publisher->progress_ms = uv_now(publisher->net->loop);
}

struct publisher *publisher_create(struct net_context *net, struct endpoint *endpoint,
                                   struct error *error) {
    struct publisher *publisher = must(malloc(sizeof *publisher));
    *publisher =
        (struct publisher){net, endpoint, .backlog.quota.bound = net->settings.queue_bytes};
    const struct socket_option pub[] = {
        {ZMQ_SNDHWM, endpoint->hwm}, {ZMQ_XPUB_NODROP, true}, {ZMQ_XPUB_VERBOSE, true}, {0}};
    const struct socket_option push[] = {{ZMQ_SNDHWM, endpoint->hwm}, {ZMQ_IMMEDIATE, true}, {0}};
    struct socket_handler handler = {publisher, is_pub(publisher) ? on_subscription : on_reply,
                                     before_sleep};
    publisher->socket =
        socket_create(net, endpoint, is_pub(publisher) ? pub : push, &handler, error);
    if (!publisher->socket) {
        free(publisher);
        return NULL;
    }
    publisher->unsent = byte_account_create();
    publisher->prefixes = must(json_object_new_object());
    uv_timer_init(net->loop, &publisher->timer);
    publisher->timer.data = publisher;
    return publisher;
}

static void on_closed(uv_handle_t *timer) {
    free(timer->data);
}

void publisher_destroy(struct publisher *publisher) {
    if (!publisher)
        return;
    report_unanswered(publisher);
    backlog_clear(&publisher->backlog);
    json_object_put(publisher->prefixes);
    byte_account_unref(publisher->unsent);
    socket_destroy(publisher->socket);
    uv_close((uv_handle_t *)&publisher->timer, on_closed);
}

static bool carries(const struct publisher *publisher, const struct topic *topic) {
    const struct topic *only = &publisher->endpoint->topic;
    return !*only->stream.text || topic_equal(only, topic);
}

static bool wants(const struct publisher *publisher, const struct topic *topic) {
    if (!carries(publisher, topic))
        return false;
    json_object_object_foreach(publisher->prefixes, prefix, unused) {
        (void)unused;
        if (!publisher->endpoint->dialect->has_topic ||
            strncmp(topic_text(topic).text, prefix, strlen(prefix)) == 0)
            return true;
    }
    return !is_pub(publisher);
}

static void report_table(struct publisher *publisher, const struct topic *topic) {
    if (publisher->table_reported)
        return;
    publisher->table_reported = true;
    struct error warning;
    error_set(&warning,
              "the tables of %s/%s are not sent to %s, because the dialect %s carries only "
              "images; read tables from an endpoint without a dialect",
              topic->stream.text, topic->output.text, endpoint_text(publisher->endpoint).text,
              publisher->endpoint->dialect->name);
    warn(publisher, &warning);
}

bool publisher_deliver(struct publisher *publisher, struct result *result, bool over_budget) {
    if (!wants(publisher, &result->topic))
        return true;
    if (publisher->endpoint->dialect != &dialect_native && is_table(&result->header.annotations)) {
        report_table(publisher, &result->topic);
        return true;
    }
    if (over_budget && is_pub(publisher))
        return false;
    bool full = quota_is_full(&publisher->backlog.quota);
    publisher->batches_past_full = full ? publisher->batches_past_full + result->starts_batch : 0;
    backlog_push(&publisher->backlog, result_ref(result));
    flush(publisher);
    return true;
}

bool publisher_blocks_stream(const struct publisher *publisher, const struct name *stream,
                             bool drops) {
    const struct net_context *net = publisher->net;
    bool full =
        quota_is_full(&publisher->backlog.quota) ||
        (!net->stopping && publisher->unsent->bytes >= UNSENT_QUEUES * net->settings.queue_bytes);
    return full && !(drops && is_pub(publisher)) &&
           carries(publisher, &(struct topic){*stream, publisher->endpoint->topic.output});
}

/* This includes the results that libzmq still holds, because closing the socket would leave little
 * time to send them. */
bool publisher_is_empty(const struct publisher *publisher) {
    return !publisher->backlog.oldest &&
           (!has_unfinished_sends(publisher) || has_stop_timed_out(publisher));
}

void publisher_add_usage(const struct publisher *publisher, struct net_usage *usage) {
    usage->subscriptions += publisher->subscriptions;
    usage->sent += publisher->sent;
    usage->forced += publisher->forced;
    usage->dropped += publisher->dropped;
    usage->waiting += publisher->backlog.count;
}
