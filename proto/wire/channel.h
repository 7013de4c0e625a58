/* Either end of a connection to the `local` socket: records in and out, several to a packet. It
 * never waits. One thread at a time. */
#pragma once

#include "proto/wire/message.h"
#include "proto/wire/record.h"
#include "proto/wire/region.h"

struct channel;

/* Takes the connected socket. Destroying takes NULL too. */
struct channel *channel_create(int socket);
void channel_destroy(struct channel *channel);

int channel_descriptor(const struct channel *channel);

/* These only add to what waits to be sent. A tail has at most HEADER_BYTES_MAX, and so has a body,
 * which may be NULL. */
void channel_put(struct channel *channel, const struct record *record, const char *tail);
void channel_put_message(struct channel *channel, const struct message *message, const char *body);
bool channel_put_pool(struct channel *channel, const struct region *region);

/* Sends what the socket takes, and returns the bytes that still wait. For a peer that has gone,
 * none do. */
size_t channel_flush(struct channel *channel);

enum channel_state { CHANNEL_RECORD, CHANNEL_EMPTY, CHANNEL_CLOSED, CHANNEL_GARBLED };

/* The next record. Its tail lasts until the next call. */
enum channel_state channel_take(struct channel *channel, struct record *record, const char **tail);

/* Whether channel_take has a record without asking the socket. */
bool channel_has_more(const struct channel *channel);

/* The descriptor that came with the last record's packet, or -1. It stays the channel's. */
int channel_passed(const struct channel *channel);

/* Reads a RECORD_MESSAGE. `body` and `body_size` are of the rest of its tail. */
bool channel_read_message(const struct record *record, const char *tail, struct message *message,
                          const char **body, size_t *body_size, struct error *error);
