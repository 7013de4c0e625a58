/* One client, of the serve endpoint or the local socket: the credit that it has as a producer, and
 * its subscription. */
#pragma once

#include "daemon/net/backlog.h"
#include "daemon/net/peer.h"

/* Others read these fields, and only this module changes them. */
struct client {
    struct net_context *net;
    struct peer peer;
    bool awaits_answer;

    struct sender sender;
    bool greeted, has_other_producer;
    int ticks_to_welcome;
    uint64_t credit_unsent;

    bool subscribed, sampled;
    struct topic topic;
    enum delivery mode;
    uint64_t credit, revision_sent;
    struct backlog backlog;
    struct byte_account *unsent;
    uint64_t delivered, skipped;
    struct error failure;   /* why the topic's last result could not be made; else empty */
    struct latency latency; /* until results were sent */

    uint64_t progress_ms; /* when it was last seen not to keep its stream waiting */
    int delayed_ticks;    /* for which it has kept the daemon from stopping */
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

/* Like peer_send, but a failure resets the client: after a lost message its counts are wrong. */
bool client_send(struct client *client, const struct message *message, const char *body);

/* Ends the client's hello, its subscription and its wait for an answer. */
void client_reset(struct client *client);

/* The client has asked for a change of the settings, and client_answer will give the outcome. */
void client_await_answer(struct client *client);
void client_answer(struct client *client, const struct message *answer, const char *body);

/* Says bye, and forgets it. */
void client_disconnect(struct client *client, const char *reason, bool cut_off);

/* Call it every CLIENT_TICK_MS, and each second with `ping`. False, with the reason, if the client
 * has just been cut off. */
bool client_tick(struct client *client, bool ping, struct error *reason);
