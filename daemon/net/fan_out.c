#include "daemon/net/fan_out.h"

#include <stdlib.h>

#include "daemon/loop/handle.h"
#include "daemon/net/access.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

enum {
    STALLED_MS = 2000,   /* a full subscriber that takes nothing for this long loses its backlog */
    SLOW_MS = 5000,      /* for this long after a loss, it loses a full backlog at once */
    STOP_IDLE_MS = 1000, /* a stopping daemon waits this long for a subscriber's next read, */
    STOP_MAX_MS = 5000,  /* and this long for its whole backlog */
    SMALL_SHARE = 8,     /* subscribers that hold little may together keep 1/8 of the limit */
};

#define EACH_SUBSCRIBER(subscriber, fan_out)                                                       \
    for (struct plain_subscriber * (subscriber) = TAILQ_FIRST(&(fan_out)->subscribers);            \
         (subscriber); (subscriber) = TAILQ_NEXT(subscriber, link))

static size_t memory_limit(const struct fan_out *fan_out) {
    return fan_out->net->settings.memory / 2;
}

static bool has_full_backlog(const struct plain_subscriber *subscriber) {
    return quota_is_full(&subscriber->queue.backlog_quota) &&
           subscriber->queue.count > (size_t)subscriber->endpoint.hwm;
}

static bool is_slow(const struct fan_out *fan_out, const struct plain_subscriber *subscriber) {
    return subscriber->is_skipped || uv_now(fan_out->net->loop) < subscriber->slow_until_ms;
}

static void notice_progress(struct plain_subscriber *subscriber) {
    if (subscriber->sent_seen == subscriber->queue.sent && subscriber->queue.count)
        return;
    subscriber->sent_seen = subscriber->queue.sent;
    subscriber->is_skipped = false;
    if (subscriber->wait_budget.waiting)
        wait_budget_end(&subscriber->wait_budget, uv_hrtime());
}

/* Returns the number of results that it loses. */
static size_t begin_skipping(struct fan_out *fan_out, struct plain_subscriber *subscriber) {
    if (!is_slow(fan_out, subscriber)) {
        struct error warning;
        error_set(&warning,
                  "%s on %s is %s results behind, and misses results until it keeps up; read "
                  "faster, or raise --memory for longer bursts",
                  subscriber->name, endpoint_text(subscriber->origin).text,
                  grouped(subscriber->queue.count).text);
        log_limited(&fan_out->behind_log, LOG_WARNING, warning.text);
    }
    notice_progress(subscriber);
    subscriber->is_skipped = true;
    subscriber->slow_until_ms = uv_now(fan_out->net->loop) + SLOW_MS;
    fan_out->forced++;
    return send_queue_discard_backlog(&subscriber->queue);
}

static void cut_off(struct fan_out *fan_out, struct plain_subscriber *subscriber) {
    struct error warning;
    error_set(&warning,
              "disconnected %s on %s: it is furthest behind, and unread results have used all %s "
              "that plain subscribers may hold; close subscribers that do not read, or raise "
              "--memory",
              subscriber->name, endpoint_text(subscriber->origin).text,
              size_text(memory_limit(fan_out)).text);
    log_limited(&fan_out->cut_off_log, LOG_WARNING, warning.text);
    fan_out->dropped += plain_subscriber_disconnect(subscriber);
    fan_out->cut_off++;
    subscriber->slow_until_ms = 0;
    notice_progress(subscriber);
}

/* libzmq sends a result to a CURVE peer from an encrypted copy, which a stalled peer keeps. */
static size_t bytes_held(const struct fan_out *fan_out) {
    size_t bytes = fan_out->memory.bytes;
    EACH_SUBSCRIBER(subscriber, fan_out) {
        if (subscriber->is_skipped && subscriber->queue.count &&
            access_checks_key(fan_out->net->settings.access, subscriber->origin))
            bytes += result_size(TAILQ_FIRST(&subscriber->queue.results)->result);
    }
    return bytes;
}

static bool is_further_behind(const struct send_queue *queue, const struct send_queue *other) {
    uint64_t added_ms = TAILQ_FIRST(&queue->results)->added_ms,
             other_ms = TAILQ_FIRST(&other->results)->added_ms;
    return added_ms != other_ms ? added_ms < other_ms : queue->bytes > other->bytes;
}

/* Leaves out the subscribers that hold little, or nothing but the `newest` result. */
static struct plain_subscriber *find_furthest_behind(const struct fan_out *fan_out,
                                                     const struct result *newest) {
    size_t holders = 0;
    EACH_SUBSCRIBER(subscriber, fan_out) {
        holders += subscriber->queue.count > 0;
    }
    struct plain_subscriber *found = NULL;
    EACH_SUBSCRIBER(subscriber, fan_out) {
        const struct send_queue *queue = &subscriber->queue;
        if (queue->bytes_at_most * holders > memory_limit(fan_out) / SMALL_SHARE &&
            TAILQ_FIRST(&queue->results)->result != newest &&
            (!found || is_further_behind(queue, &found->queue)))
            found = subscriber;
    }
    return found;
}

/* A stream that waits for a subscriber still finishes the frames that it has started. Their results
 * may exceed the limit by half. */
static bool may_exceed_limit(const struct fan_out *fan_out, struct plain_subscriber *subscriber) {
    struct wait_budget *budget = &subscriber->wait_budget;
    return budget->waiting && wait_budget_left(budget, uv_hrtime()) &&
           bytes_held(fan_out) <= memory_limit(fan_out) / 2 * 3;
}

static void enforce_limit(struct fan_out *fan_out, const struct result *newest) {
    while (bytes_held(fan_out) > memory_limit(fan_out)) {
        struct plain_subscriber *subscriber = find_furthest_behind(fan_out, newest);
        if (!subscriber || may_exceed_limit(fan_out, subscriber))
            return;
        if (subscriber->queue.backlog)
            fan_out->dropped += begin_skipping(fan_out, subscriber);
        else
            cut_off(fan_out, subscriber);
    }
}

/* Returns whether the result was queued. */
static bool offer(struct fan_out *fan_out, struct plain_subscriber *subscriber,
                  struct result *result) {
    uint64_t now = uv_now(fan_out->net->loop);
    notice_progress(subscriber);
    if (has_full_backlog(subscriber) &&
        (is_slow(fan_out, subscriber) || now >= subscriber->queue.progress_ms + STALLED_MS))
        fan_out->skipped += begin_skipping(fan_out, subscriber);
    if (subscriber->is_skipped) {
        fan_out->skipped++;
        return false;
    }
    send_queue_add(&subscriber->queue, result);
    send_queue_flush(&subscriber->queue, subscriber->socket, false);
    return true;
}

void fan_out_deliver(struct fan_out *fan_out, const struct endpoint *origin,
                     struct result *result) {
    bool queued = false;
    EACH_SUBSCRIBER(subscriber, fan_out) {
        if (subscriber->origin == origin && plain_subscriber_wants(subscriber, &result->topic))
            queued |= offer(fan_out, subscriber, result);
    }
    fan_out->sent += queued;
    if (queued)
        enforce_limit(fan_out, result);
}

bool fan_out_wants(const struct fan_out *fan_out, const struct endpoint *origin,
                   const struct topic *topic) {
    EACH_SUBSCRIBER(subscriber, fan_out) {
        if (subscriber->origin == origin && plain_subscriber_wants(subscriber, topic))
            return true;
    }
    return false;
}

static void on_wait_over(uv_timer_t *timer) {
    struct fan_out *fan_out = timer->data;
    fan_out->net->callbacks.on_change(fan_out->net->callbacks.context);
}

static bool needs_wait(const struct fan_out *fan_out, const struct plain_subscriber *subscriber) {
    return subscriber->queue.backlog &&
           (has_full_backlog(subscriber) || subscriber->queue.bytes >= memory_limit(fan_out) / 2);
}

/* A stream waits only while all of its subscribers are behind, so one that keeps up never waits for
 * one that does not. */
bool fan_out_blocks_stream(struct fan_out *fan_out, const struct name *stream) {
    bool any = false;
    EACH_SUBSCRIBER(subscriber, fan_out) {
        any |= needs_wait(fan_out, subscriber);
    }
    if (!any)
        return false;
    EACH_SUBSCRIBER(subscriber, fan_out) {
        notice_progress(subscriber);
        if (!needs_wait(fan_out, subscriber) && !is_slow(fan_out, subscriber) &&
            plain_subscriber_reads(subscriber, stream))
            return false;
    }
    uint64_t left_ms = 0;
    EACH_SUBSCRIBER(subscriber, fan_out) {
        if (is_slow(fan_out, subscriber) || !plain_subscriber_reads(subscriber, stream))
            continue;
        uint64_t own_ms = wait_budget_left(&subscriber->wait_budget, uv_hrtime()) / NS_PER_MS;
        left_ms = MAX(left_ms, own_ms);
    }
    uv_timer_t *timer = &fan_out->wait_timer;
    if (left_ms && (!uv_is_active((uv_handle_t *)timer) || left_ms < uv_timer_get_due_in(timer)))
        uv_timer_start(timer, on_wait_over, left_ms, 0);
    return left_ms;
}

bool fan_out_is_finished(const struct fan_out *fan_out) {
    uint64_t now = uv_now(fan_out->net->loop);
    EACH_SUBSCRIBER(subscriber, fan_out) {
        const struct send_queue *queue = &subscriber->queue;
        if (queue->backlog && now < queue->progress_ms + STOP_IDLE_MS &&
            now < TAILQ_LAST(&queue->results, queued_results)->added_ms + STOP_MAX_MS)
            return false;
    }
    return true;
}

void fan_out_add_usage(const struct fan_out *fan_out, struct net_usage *usage) {
    usage->subscriptions += fan_out->subscriptions;
    usage->sent += fan_out->sent;
    usage->forced += fan_out->forced;
    usage->dropped += fan_out->dropped;
    usage->skipped += fan_out->skipped;
    usage->plain_cut_off += fan_out->cut_off;
    EACH_SUBSCRIBER(subscriber, fan_out) {
        usage->waiting += subscriber->queue.count - subscriber->queue.lent_count;
    }
}

struct fan_out *fan_out_create(struct net_context *net) {
    struct fan_out *fan_out = must(malloc(sizeof *fan_out));
    *fan_out = (struct fan_out){net, .wait_timer.data = fan_out};
    TAILQ_INIT(&fan_out->subscribers);
    uv_timer_init(net->loop, &fan_out->wait_timer);
    return fan_out;
}

void fan_out_destroy(struct fan_out *fan_out) {
    handle_close_and_free_data(&fan_out->wait_timer);
}
