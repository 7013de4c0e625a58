/* One connection to the `local` socket. Its frames come in a pool that it leases, and results are
 * lent to it where they lie. */
#pragma once

#include "daemon/net/frame.h"
#include "daemon/net/result.h"

struct link;

/* These come straight from the loop. */
struct link_handler {
    void *context;
    void (*on_message)(void *context, const struct message *message, const char *body,
                       size_t body_size);
    /* It has been read from: results may have come back, or it may have closed. */
    void (*on_change)(void *context);
};

/* Takes the socket. The sender, through which its frames go, outlives it. */
struct link *link_create(struct net_context *net, int socket, struct sender *sender,
                         const struct link_handler *handler);

/* Once it is closed and not busy, and its frames have ended. Takes NULL. */
void link_destroy(struct link *link);

bool link_is_open(const struct link *link);

/* Whether a pool is being made for it. */
bool link_is_busy(const struct link *link);

/* Whether the socket has refused something that it was to send. */
bool link_is_clogged(const struct link *link);

/* Sends what it can, and hangs up. The results that the client holds keep their pixels. */
void link_close(struct link *link);

/* The process at the other end. */
int link_peer(const struct link *link);

/* `body` may be NULL. A closed link takes these, and does nothing. */
void link_send(struct link *link, const struct message *message, const char *body);
void link_acknowledge(struct link *link, uint64_t id, enum outcome outcome,
                      const struct error *reason);

/* Lending takes over the caller's use of the result. */
bool link_can_borrow(const struct link *link);
void link_lend(struct link *link, struct result *result);
size_t link_borrowed(const struct link *link);

/* Tells the client of the pools that have gone, so that it lets go of their memory. */
void link_tidy(struct link *link);
