#include "daemon/net/publisher.h"

#include <stdlib.h>

#include "daemon/net/bgr_converter.h"
#include "daemon/net/fan_out.h"
#include "daemon/net/pub_endpoint.h"
#include "daemon/net/push_endpoint.h"
#include "proto/value/table.h"

struct publisher {
    struct net_context *net;
    const struct endpoint *endpoint;
    struct pub_endpoint *pub; /* exactly one of these two is set */
    struct push_endpoint *push;
    struct bgr_converter *converter; /* NULL unless the dialect is BGR */
    uint64_t unconverted;
    bool table_reported;
};

static void send_result(struct publisher *publisher, struct result *result) {
    if (publisher->push)
        push_endpoint_deliver(publisher->push, result);
    else
        fan_out_deliver(publisher->net->fan_out, publisher->endpoint, result);
}

static void on_converted(void *context, struct result *result) {
    struct publisher *publisher = context;
    if (result) {
        send_result(publisher, result);
        return;
    }
    publisher->unconverted++;
    struct error warning;
    error_set(&warning,
              "a result was not sent to %s, because the system has no memory for its BGR copy; "
              "lower --memory",
              endpoint_text(publisher->endpoint).text);
    net_warn(publisher->net, &warning);
}

struct publisher *publisher_create(struct net_context *net, struct endpoint *endpoint,
                                   struct error *error) {
    struct publisher *publisher = must(malloc(sizeof *publisher));
    *publisher = (struct publisher){net, endpoint};
    if (endpoint->pattern == PATTERN_PUB)
        publisher->pub = pub_endpoint_create(net, endpoint, error);
    else
        publisher->push = push_endpoint_create(net, endpoint, error);
    if (!publisher->pub && !publisher->push) {
        free(publisher);
        return NULL;
    }
    if (endpoint->dialect->is_bgr)
        publisher->converter = bgr_converter_create(net, on_converted, publisher);
    return publisher;
}

void publisher_destroy(struct publisher *publisher) {
    if (!publisher)
        return;
    bgr_converter_destroy(publisher->converter);
    pub_endpoint_destroy(publisher->pub);
    push_endpoint_destroy(publisher->push);
    free(publisher);
}

static bool carries(const struct publisher *publisher, const struct topic *topic) {
    const struct topic *only = &publisher->endpoint->topic;
    return !*only->stream.text || topic_equal(only, topic);
}

static bool wants(const struct publisher *publisher, const struct topic *topic) {
    return carries(publisher, topic) &&
           (publisher->push || fan_out_wants(publisher->net->fan_out, publisher->endpoint, topic));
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
    net_warn(publisher->net, &warning);
}

void publisher_deliver(struct publisher *publisher, struct result *result) {
    if (!wants(publisher, &result->topic))
        return;
    if (publisher->endpoint->dialect != &dialect_native && is_table(&result->header.annotations))
        report_table(publisher, &result->topic);
    else if (publisher->converter)
        bgr_converter_add(publisher->converter, result);
    else
        send_result(publisher, result);
}

bool publisher_blocks_stream(const struct publisher *publisher, const struct name *stream) {
    if (publisher->converter && bgr_converter_blocks_stream(publisher->converter, stream))
        return true;
    return publisher->push && push_endpoint_is_full(publisher->push) &&
           carries(publisher, &(struct topic){*stream, publisher->endpoint->topic.output});
}

static size_t converting(const struct publisher *publisher) {
    return publisher->converter ? bgr_converter_count(publisher->converter) : 0;
}

bool publisher_is_empty(const struct publisher *publisher) {
    return !converting(publisher) && (!publisher->push || push_endpoint_is_empty(publisher->push));
}

void publisher_add_usage(const struct publisher *publisher, struct net_usage *usage) {
    usage->dropped += publisher->unconverted;
    usage->waiting += converting(publisher);
    if (publisher->push)
        push_endpoint_add_usage(publisher->push, usage);
}
