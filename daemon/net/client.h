/* One client, of the serve endpoint or the local socket: the credit that it has as a producer, and
 * its subscription. */
#pragma once

#include "daemon/net/backlog.h"
#include "daemon/net/local_connection.h"

/* The way back to whoever sent a message: a link, or else an address on a ROUTER socket. */
struct peer {
    struct local_connection *connection;
    struct socket *socket;
    unsigned char id[255];
    size_t id_size;
    bool delimited; /* as a REQ socket needs it */
};

/* `body` is text that follows the message, or NULL. False if the peer has gone, or has long
 * stopped reading. */
bool peer_send(const struct peer *peer, const struct message *message, const char *body);

/* Others read these fields, and only this module changes them. */
struct client {
    struct net_context *net;
    struct peer peer;
    bool awaits_answer;

    struct sender sender;
    bool greeted, has_rival;
    int ticks_to_welcome;
    uint64_t credit_owed;

    bool subscribed, sampled;
    struct topic topic;
    enum delivery mode;
    uint64_t credit, revision_told;
    struct backlog backlog;
    struct byte_account *unsent;
    uint64_t delivered, skipped;
    struct error failure;   /* why the topic's last result could not be made; else empty */
    struct latency latency; /* until results were sent */

    uint64_t moved_ms; /* when it was last seen not to keep its stream waiting */
    int delayed_ticks; /* for which it has kept the daemon from stopping */
};

enum { CLIENT_TICK_MS = 250 };

struct client *client_create(struct net_context *net, const struct peer *peer);

/* The same for an accepted local socket. The handler's context is the client. */
struct client *client_create_local(struct net_context *net, int socket,
                                   struct local_handler handler);

/* Once it is not in use. */
void client_destroy(struct client *client);

/* False once there is nothing to remember about it. */
bool client_is_in_use(const struct client *client);

/* What it can say. */
void client_greet(struct client *client, const struct message *message, bool has_rival);
void client_subscribe(struct client *client, const struct message *message,
                      const struct topic_counts *counts);
void client_add_credit(struct client *client, uint64_t credit);
void client_forget(struct client *client);

void client_await_answer(struct client *client);
void client_answer(struct client *client, const struct message *answer, const char *body);

/* Says bye, and forgets it. */
void client_dismiss(struct client *client, const char *reason, bool cut_off);

/* Whether it wants the result of a frame that is, or is not, `sampled`. */
bool client_wants(const struct client *client, const struct topic *topic, bool sampled);

/* The caller keeps its use of the result. */
void client_deliver(struct client *client, struct result *result);

/* A result could not be made. The first of a series of failures is sent as an error, except to a
 * `sampled` viewer, which goes on with its other topics and finds the reason in its next ping. */
void client_report_failure(struct client *client, const struct error *reason);

/* Sends the results that it can take now. */
void client_flush(struct client *client);

/* Whether its stream must wait for it. */
bool client_is_full(const struct client *client);

/* Whether results that it must not miss are still waiting. */
bool client_is_owed_results(const struct client *client);

/* Call it every CLIENT_TICK_MS, and each second with `ping`. False, with the reason, if the client
 * has just been cut off. */
bool client_tick(struct client *client, bool ping, struct error *reason);
