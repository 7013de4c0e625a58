/* The interface to all of the daemon's endpoints. It receives frames and sends results. */
#pragma once

#include "daemon/net/frame.h"
#include "daemon/net/result.h"

struct network;

struct network *network_create(uv_loop_t *loop, const struct net_settings *settings,
                               const struct net_callbacks *callbacks, struct error *error);

/* Call it after every frame has ended. It blocks briefly while the last results are sent, and ends
 * every loan. The memory is freed when the event loop has run until it has nothing left to do. */
void network_destroy(struct network *network);

/* The strongest demand of any client for a frame's result. */
enum demand network_demand(const struct network *network, const struct topic *topic, bool sampled);

/* Counts results that were not computed as skipped by the topic's subscribers. */
void network_count_omitted(struct network *network, const struct topic *topic, size_t frames);

/* Says that a result of the topic is about to be finished, so that its subscribers wake up. */
void network_announce(struct network *network, const struct topic *topic);

/* network_deliver sends a result to the clients that want it, and network_publish sends it to the
 * publish endpoints. The caller keeps its reference. */
void network_deliver(struct network *network, struct result *result);
void network_publish(struct network *network, struct result *result);

/* Answers the request that on_change_request reported. The client may have disconnected. */
void network_answer(struct network *network, uint64_t number, const struct message *answer,
                    const char *body);
bool network_awaits_answer(const struct network *network, uint64_t number);

/* Tells a topic's subscribers why a result could not be made; see subscriber_report_failure. */
void network_report_failure(struct network *network, const struct topic *topic,
                            const struct error *reason);

/* Sends an error to each subscriber whose topic no longer exists, or now has tables that the
 * subscriber cannot read. The former first gets the results that wait for it. */
void network_review_topics(struct network *network);

/* Whether `stream` must start no more frames for now, because a receiver is full. Subscribers in
 * mode `all` and PUSH and REQ peers can block any stream. Subscribers of a PUB socket cannot block
 * a stream that `drops`. on_change is called when the answer may have changed. */
bool network_blocks_stream(const struct network *network, const struct name *stream, bool drops);

/* Accepts the frames that are already in transit, and then no more. */
void network_close(struct network *network);

/* Whether the network is closed, and no result waits to be sent. */
bool network_is_finished(const struct network *network);

/* Returns the endpoints with the addresses that were actually bound. The network owns them. */
const struct endpoints *network_endpoints(const struct network *network);

struct net_usage network_usage(const struct network *network);
