/* Gives results to the subscribers of all PUB endpoints. Each has its own queue, so none waits for
 * another. Together the queues may hold half of --memory, and the subscriber that is furthest
 * behind is the one that loses results. docs/daemon.md gives the rules. */
#pragma once

#include "daemon/log/log.h"
#include "daemon/net/plain_subscriber.h"

struct fan_out {
    struct net_context *net;
    TAILQ_HEAD(, plain_subscriber) subscribers; /* their endpoints add and remove them */
    struct held_memory memory;
    uv_timer_t wait_timer;
    struct log_limit behind_log, cut_off_log; /* so that no other warning hides a disconnection */
    uint64_t subscriptions, sent, forced, dropped, skipped, cut_off; /* see struct net_usage */
};

struct fan_out *fan_out_create(struct net_context *net);

/* Remove the subscribers first. */
void fan_out_destroy(struct fan_out *fan_out);

bool fan_out_wants(const struct fan_out *fan_out, const struct endpoint *origin,
                   const struct topic *topic);

/* Queues the result for the subscribers of `origin` that want it. The caller keeps its reference.
 * It may disconnect subscribers of any endpoint. */
void fan_out_deliver(struct fan_out *fan_out, const struct endpoint *origin, struct result *result);

/* Whether a stream whose overflow is `wait` must start no frame for now. on_change is called when
 * the wait is over. */
bool fan_out_blocks_stream(struct fan_out *fan_out, const struct name *stream);

/* Whether no backlog is left that a stopping daemon should wait for. */
bool fan_out_is_finished(const struct fan_out *fan_out);

void fan_out_add_usage(const struct fan_out *fan_out, struct net_usage *usage);
