/* One end of a connection to the `local` socket. It sends and receives records, several in each
 * packet, and never blocks. If both ends agree, the packets go through a queue in shared memory,
 * and the socket only wakes a side that sleeps. Only one thread at a time may use a channel. */
#pragma once

#include "proto/wire/message.h"
#include "proto/wire/record.h"
#include "proto/wire/region.h"

struct channel;

enum channel_side { CHANNEL_DAEMON, CHANNEL_CLIENT };

/* The channel owns the connected socket. channel_destroy accepts NULL. */
struct channel *channel_create(int socket, enum channel_side side);
void channel_destroy(struct channel *channel);

int channel_descriptor(const struct channel *channel);

/* These queue a record until channel_flush. A tail or a body has at most HEADER_BYTES_MAX bytes,
 * and `body` may be NULL. */
void channel_put(struct channel *channel, const struct record *record, const char *tail);
void channel_put_result(struct channel *channel, const struct result_record *result,
                        const char *meta);
void channel_put_message(struct channel *channel, const struct message *message, const char *body);
bool channel_put_pool(struct channel *channel, const struct region *region);

/* For the daemon, to a client that has asked. The channels do the rest by themselves. */
void channel_offer_queue(struct channel *channel);

/* Sends as much as there is space for, and returns the number of bytes that are left. */
size_t channel_flush(struct channel *channel);

/* Tells a peer with a queue that a record will follow within CHANNEL_NOTICE_NS. The peer wakes up
 * meanwhile, and polls for the record. */
enum { CHANNEL_NOTICE_NS = 500 * 1000 };
void channel_announce(struct channel *channel);

/* Waiting. A side sleeps until the socket is readable, or writable if it is full. */

/* Whether input comes through the queue, so that channel_take makes no system call. */
bool channel_has_queue(const struct channel *channel);
bool channel_socket_is_full(const struct channel *channel);

/* Call it when the socket is readable. With a queue, it reads a wake-up or notices a close. */
void channel_check_socket(struct channel *channel);

/* Call it before sleeping. It returns false if there is something to take or to flush now.
 * channel_prepare_to_wait checks the socket first, for a side that does not do that on waking. */
bool channel_prepare_to_sleep(struct channel *channel);
bool channel_prepare_to_wait(struct channel *channel);

/* Returns true as soon as there is something to take or to flush. It polls the queue until the
 * deadline if it `spins`, for a moment if a record has been announced, and otherwise only once. */
bool channel_poll(struct channel *channel, uint64_t deadline_ns, bool spins);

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
