/* A client in its role as a subscriber: its results wait in a backlog until it has credit. */
#pragma once

#include "daemon/net/client.h"

/* These handle the messages `subscribe` and `credit`. */
bool subscriber_start(struct client *client, const struct message *message,
                      const struct topic_counts *counts, struct error *error);
void subscriber_add_credit(struct client *client, uint64_t credit);

/* Call it after the settings have changed. Sends an error if the client's output no longer exists,
 * or now gives tables that the client cannot read. */
void subscriber_review_topic(struct client *client);

/* Whether the client wants this topic's result for a frame that is, or is not, `sampled`. */
bool subscriber_wants(const struct client *client, const struct topic *topic, bool sampled);

/* Whether the client would lose the next result, because it is too slow and nobody waits for it. */
bool subscriber_is_skipping(const struct client *client);

/* Wakes a local client that can take a result, and returns whether it was one. */
bool subscriber_announce(struct client *client);

/* The caller keeps its reference to the result. */
void subscriber_deliver(struct client *client, struct result *result);

/* Reports that a result could not be computed. The first of consecutive failures is sent as an
 * error. A `sampled` viewer gets no error, so that it continues with its other topics; it finds the
 * reason in the answer to its next ping. */
void subscriber_report_failure(struct client *client, const struct error *reason);

/* Sends as many waiting results as the client can take now. */
void subscriber_flush(struct client *client);

/* Whether the client's stream must wait for the client. */
bool subscriber_is_full(const struct client *client);

/* Whether results that the client must not miss are still unsent. */
bool subscriber_has_unsent(const struct client *client);

/* Fails if the client has blocked its stream, or the daemon's exit, for too long. Call it every
 * CLIENT_TICK_MS. */
bool subscriber_check_progress(struct client *client, struct error *reason);
