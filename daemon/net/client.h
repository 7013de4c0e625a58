/* One client of the serve endpoint or of the local socket. It can be a producer (producer.h), a
 * subscriber (subscriber.h), or both. */
#pragma once

#include "daemon/net/backlog.h"
#include "daemon/net/byte_account.h"
#include "daemon/net/peer.h"

/* Any module may read these fields. Only client.c, producer.c and subscriber.c change them. */
struct client {
    struct net_context *net;
    struct peer peer;
    bool awaits_answer;

    /* As a producer */
    struct sender sender;
    bool is_producer, has_other_producer;
    int ticks_to_welcome;
    uint64_t credit_unsent;

    /* As a subscriber */
    bool subscribed, sampled;
    bool reads_tables;
    bool table_refused; /* it cannot read tables, and has been told that its topic has them */
    bool topic_removed; /* then `failure` says so */
    bool removal_told;
    struct annotations annotations_sent; /* those of the last `chain` message */
    struct topic topic;
    enum delivery mode;
    bool skips;      /* when its backlog is full, by its mode or its stream's `slow-readers` */
    bool is_stalled; /* it skips, and has taken nothing for so long that its backlog was emptied */
    int full_ticks;  /* for how many ticks in a row its stream has had to wait for it */
    uint64_t credit, revision_sent;
    struct backlog backlog;
    struct byte_account *unsent;
    uint64_t delivered, skipped;
    struct error failure;   /* why the topic's last result failed, or empty */
    struct latency latency; /* from a frame's arrival until its result was sent */
    uint64_t progress_ms;   /* when the client was last seen to keep up */
    int delayed_ticks;      /* how long the client has delayed the daemon's exit */
};

enum { CLIENT_TICK_MS = 250 };

/* Such as "client 3 (process 812)", for messages. */
struct client_text {
    char text[64];
};
struct client_text client_text(const struct client *client);

struct client *client_create(struct net_context *net, const struct peer *peer);

/* The same for an accepted local socket, which the client takes over. The handler's context is set
 * to the client. */
struct client *client_create_local(struct net_context *net, int socket,
                                   struct local_handler handler);

/* Call it only when client_is_in_use returns false. */
void client_destroy(struct client *client);

/* Returns false when the daemon has no more state to keep for the client. */
bool client_is_in_use(const struct client *client);

/* Like peer_send, but a failure resets the client: after a lost message its counts are wrong. */
bool client_send(struct client *client, const struct message *message, const char *body);

/* Ends the client's hello, its subscription and its wait for an answer. */
void client_reset(struct client *client);

/* The client has asked for a change of the settings, and client_answer will give the outcome. */
void client_await_answer(struct client *client);
void client_answer(struct client *client, const struct message *answer, const char *body);

/* Sends `bye`, resets the client, and closes its connection if that is local. */
void client_disconnect(struct client *client, const char *reason, bool cut_off);

/* Call it every CLIENT_TICK_MS, with `ping` set once a second. Returns false, with the reason, if
 * it has just disconnected the client. */
bool client_tick(struct client *client, bool ping, struct error *reason);
