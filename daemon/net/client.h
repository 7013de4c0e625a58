/* One client of the serve endpoint: the credit that it has as a producer, and its subscription. */
#pragma once

#include "daemon/net/backlog.h"
#include "daemon/net/frame.h"

/* The way back to whoever sent a message. */
struct peer {
    struct socket *socket;
    unsigned char id[255];
    size_t id_size;
    bool delimited; /* as a REQ socket needs it */
};

/* With `more`, the caller goes on to send the rest. False if the peer has gone, or has long
 * stopped reading. */
bool peer_send(const struct peer *peer, const struct message *message, bool more);

/* The server reads these fields, and only this module changes them. */
struct client {
    struct net_context *net;
    struct peer peer;

    struct sender sender;
    bool greeted;
    uint64_t credit_owed;

    bool subscribed;
    struct topic topic;
    enum delivery mode;
    uint64_t credit;
    struct backlog backlog;

    int stalled_s; /* seconds for which it has kept its stream waiting, without progress */
    int delayed_s; /* seconds for which it has kept the daemon from stopping */
};

struct client *client_create(struct net_context *net, const struct peer *peer);

/* Once its frames have ended. */
void client_destroy(struct client *client);

/* False once there is nothing to remember about it. */
bool client_is_in_use(const struct client *client);

/* What it can say. */
void client_greet(struct client *client);
void client_subscribe(struct client *client, const struct message *message);
void client_add_credit(struct client *client, uint64_t credit);
void client_forget(struct client *client);

/* Forgets it, and says bye if it said hello or subscribed. */
void client_dismiss(struct client *client, const char *reason);

bool client_wants(const struct client *client, const struct topic *topic);

/* `result` stays the caller's. */
void client_deliver(struct client *client, struct result *result);

/* Whether its stream must wait for it. */
bool client_is_full(const struct client *client);

/* Whether results that it must not miss are still waiting. */
bool client_is_owed_results(const struct client *client);

/* Call it each second. False, with the reason, if the client has just been cut off. */
bool client_tick(struct client *client, bool stopping, struct error *reason);
