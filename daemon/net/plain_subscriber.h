/* One peer of a PUB endpoint. It has an XPUB socket to itself, because libzmq does not tell which
 * of a socket's peers is behind, and cannot disconnect one of them. */
#pragma once

#include <json-c/json.h>

#include "daemon/net/handover.h"
#include "daemon/net/send_queue.h"
#include "daemon/net/wait_budget.h"

struct plain_subscriber {
    const struct endpoint *origin; /* the endpoint in the settings */
    struct endpoint endpoint;      /* its socket's */
    struct socket *socket;         /* NULL while it is disconnected */
    struct handed_connection handed;
    char name[80];         /* for the log, such as "the subscriber at 10.0.0.7:41234" */
    json_object *prefixes; /* its keys are the topic prefixes that it has subscribed to */
    uint64_t *subscriptions;
    struct send_queue queue;

    /* These belong to fan_out.c. */
    TAILQ_ENTRY(plain_subscriber) link;
    struct wait_budget wait_budget;
    uint64_t sent_seen; /* the value of `queue.sent` when it was last looked at */
    bool is_skipped;    /* it gets no new results until libzmq has sent one */
    uint64_t slow_until_ms;
};

/* The subscriber starts without a socket. `endpoint` is `origin` as it was before it was bound.
 * Each subscription is counted in `subscriptions`, and the queue in `memory`. */
struct plain_subscriber *plain_subscriber_create(struct net_context *net,
                                                 const struct endpoint *origin,
                                                 const struct endpoint *endpoint,
                                                 struct held_memory *memory,
                                                 uint64_t *subscriptions);

/* libzmq gets the whole queue, and a short time to send it. */
void plain_subscriber_destroy(struct plain_subscriber *subscriber);

/* These open its socket: for an endpoint that connects, or for a connection that a handover has
 * accepted. The second takes over `connection`, and logs a failure. */
bool plain_subscriber_connect(struct plain_subscriber *subscriber, struct error *error);
void plain_subscriber_accept(struct plain_subscriber *subscriber, int connection);

/* Closes its socket, and returns the number of results that were not sent. libzmq gives the lent
 * ones back a moment later. Do not call it from the socket's callbacks. */
size_t plain_subscriber_disconnect(struct plain_subscriber *subscriber);

/* Whether an accepted connection has ended. It makes a system call if there is no subscription. */
bool plain_subscriber_has_left(const struct plain_subscriber *subscriber);

/* Whether it has subscribed to the topic, or to any output of the stream. */
bool plain_subscriber_wants(const struct plain_subscriber *subscriber, const struct topic *topic);
bool plain_subscriber_reads(const struct plain_subscriber *subscriber, const struct name *stream);
