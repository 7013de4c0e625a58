/* One end of a connection to the `local` socket. It sends and receives records, several in each
 * packet, and never blocks. Only one thread at a time may use a channel. */
#pragma once

#include "proto/wire/message.h"
#include "proto/wire/record.h"
#include "proto/wire/region.h"

struct channel;

/* The channel owns the connected socket. channel_destroy accepts NULL. */
struct channel *channel_create(int socket);
void channel_destroy(struct channel *channel);

int channel_descriptor(const struct channel *channel);

/* These queue a record until channel_flush. A tail or a body has at most HEADER_BYTES_MAX bytes,
 * and `body` may be NULL. */
void channel_put(struct channel *channel, const struct record *record, const char *tail);
void channel_put_result(struct channel *channel, const struct result_record *result,
                        const char *meta);
void channel_put_message(struct channel *channel, const struct message *message, const char *body);
bool channel_put_pool(struct channel *channel, const struct region *region);

/* Sends as much as the socket accepts, and returns the number of bytes that are still queued. If
 * the peer has disconnected, the queue is discarded. */
size_t channel_flush(struct channel *channel);

enum channel_state { CHANNEL_RECORD, CHANNEL_EMPTY, CHANNEL_CLOSED, CHANNEL_GARBLED };

/* Reads the next record. Its tail is valid until the next call. */
enum channel_state channel_take(struct channel *channel, struct record *record, const char **tail);

/* Whether channel_take can return a record without a system call. */
bool channel_has_more(const struct channel *channel);

/* The descriptor that came with the last record's packet, or -1. The channel owns it. */
int channel_passed(const struct channel *channel);

/* Reads a RECORD_MESSAGE. The body is the part of the tail that follows the message. */
bool channel_read_message(const struct record *record, const char *tail, struct message *message,
                          const char **body, size_t *body_size, struct error *error);
