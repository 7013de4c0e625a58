#include "daemon/net/pub_endpoint.h"

#include <stdlib.h>

#include "daemon/loop/handle.h"
#include "daemon/net/fan_out.h"

enum { REVIEW_MS = 250 };

struct pub_endpoint {
    struct net_context *net;
    const struct endpoint *origin;
    struct endpoint unbound;
    struct handover *handover; /* NULL if the endpoint connects */
    uv_timer_t timer;          /* it runs while the endpoint has subscribers */
};

static void remove_subscriber(struct pub_endpoint *pub, struct plain_subscriber *subscriber) {
    TAILQ_REMOVE(&pub->net->fan_out->subscribers, subscriber, link);
    plain_subscriber_destroy(subscriber);
}

static void review(uv_timer_t *timer) {
    struct pub_endpoint *pub = timer->data;
    const struct net_callbacks *callbacks = &pub->net->callbacks;
    size_t remaining = 0, unsent = 0;
    struct plain_subscriber *next = TAILQ_FIRST(&pub->net->fan_out->subscribers);
    for (struct plain_subscriber *subscriber = next; subscriber; subscriber = next) {
        next = TAILQ_NEXT(subscriber, link);
        if (subscriber->origin != pub->origin)
            continue;
        if (plain_subscriber_has_left(subscriber)) {
            unsent += plain_subscriber_disconnect(subscriber);
            remove_subscriber(pub, subscriber);
            continue;
        }
        struct error error;
        if (!subscriber->socket && !plain_subscriber_connect(subscriber, &error))
            net_warn(pub->net, &error);
        remaining++;
    }
    if (!remaining)
        uv_timer_stop(timer);
    if (unsent)
        callbacks->on_change(callbacks->context);
}

static struct plain_subscriber *add_subscriber(struct pub_endpoint *pub) {
    struct fan_out *fan_out = pub->net->fan_out;
    struct plain_subscriber *subscriber = plain_subscriber_create(
        pub->net, pub->origin, &pub->unbound, &fan_out->memory, &fan_out->subscriptions);
    TAILQ_INSERT_TAIL(&fan_out->subscribers, subscriber, link);
    if (!uv_is_active((uv_handle_t *)&pub->timer))
        uv_timer_start(&pub->timer, review, REVIEW_MS, REVIEW_MS);
    return subscriber;
}

/* libzmq would count each carrier as load, and could then put all connections on one thread. */
static int least_used_thread(const struct net_context *net) {
    int best = 1;
    size_t fewest = SIZE_MAX;
    for (int thread = 1; thread <= net->settings.io_threads; thread++) {
        size_t users = 0;
        for (const struct plain_subscriber *subscriber = TAILQ_FIRST(&net->fan_out->subscribers);
             subscriber; subscriber = TAILQ_NEXT(subscriber, link))
            users += subscriber->socket && subscriber->endpoint.thread == thread;
        best = users < fewest ? thread : best;
        fewest = MIN(fewest, users);
    }
    return best;
}

static void on_connection(void *context, int connection) {
    struct pub_endpoint *pub = context;
    struct plain_subscriber *subscriber = add_subscriber(pub);
    subscriber->endpoint.thread = least_used_thread(pub->net);
    plain_subscriber_accept(subscriber, connection);
}

struct pub_endpoint *pub_endpoint_create(struct net_context *net, struct endpoint *endpoint,
                                         struct error *error) {
    struct pub_endpoint *pub = must(malloc(sizeof *pub));
    *pub = (struct pub_endpoint){net, endpoint, *endpoint, .timer.data = pub};
    uv_timer_init(net->loop, &pub->timer);
    if (!endpoint->connects)
        pub->handover = handover_create(net, endpoint, on_connection, pub, error);
    if (pub->handover ||
        (endpoint->connects && plain_subscriber_connect(add_subscriber(pub), error)))
        return pub;
    pub_endpoint_destroy(pub);
    return NULL;
}

void pub_endpoint_destroy(struct pub_endpoint *pub) {
    if (!pub)
        return;
    handover_destroy(pub->handover);
    struct plain_subscriber *next = TAILQ_FIRST(&pub->net->fan_out->subscribers);
    for (struct plain_subscriber *subscriber = next; subscriber; subscriber = next) {
        next = TAILQ_NEXT(subscriber, link);
        if (subscriber->origin == pub->origin)
            remove_subscriber(pub, subscriber);
    }
    handle_close_and_free_data(&pub->timer);
}
