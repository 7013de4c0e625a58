/* All of the daemon's endpoints, as one: frames come out of it, and results go into it. */
#pragma once

#include "daemon/net/frame.h"
#include "daemon/net/result.h"

struct network;

struct network *network_create(uv_loop_t *loop, const struct net_settings *settings,
                               const struct net_callbacks *callbacks, struct error *error);

/* Once every frame has ended. Blocks for a moment while the last results leave, and gives back
 * every loan. The memory goes once the loop has run on until it is empty. */
void network_destroy(struct network *network);

/* Whether a client wants a frame's result. */
bool network_has_subscriber(const struct network *network, const struct topic *topic, bool sampled);

/* Of the results that libzmq holds for plain subscribers. */
size_t network_published_bytes(const struct network *network);

/* To the clients that want it, and to the plain endpoints. The caller keeps its use of the result.
 * With `over_budget` it is kept from PUB sockets, and false means that one wanted it. */
void network_deliver(struct network *network, struct result *result);
bool network_publish(struct network *network, struct result *result, bool over_budget);

/* For on_change_request. The client may have gone. */
void network_answer(struct network *network, uint64_t number, const struct message *answer,
                    const char *body);
bool network_awaits_answer(const struct network *network, uint64_t number);

/* Tells a topic's subscribers why a result could not be made; see subscriber_report_failure. */
void network_report_failure(struct network *network, const struct topic *topic,
                            const struct error *reason);

/* Tells the subscribers of topics that are no more. */
void network_review_topics(struct network *network);

/* Whether to make no more results of `stream` for now: for the sake of an `all` subscriber or a
 * PUSH or REQ peer, or, unless it `drops`, of plain subscribers. on_change follows. */
bool network_holds_back(const struct network *network, const struct name *stream, bool drops);

/* Takes the frames that are on their way, then no more. */
void network_close(struct network *network);

/* Whether it is closed, and no result waits to be sent. */
bool network_is_finished(const struct network *network);

/* As bound. They belong to the network. */
const struct endpoints *network_endpoints(const struct network *network);

struct net_usage network_usage(const struct network *network);
