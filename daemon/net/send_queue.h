/* The results that one plain subscriber has not received yet. The oldest few are lent to libzmq,
 * which gives them back only when it has sent them or its socket is closed. The others are the
 * backlog, which can be discarded. Times are uv_now's. */
#pragma once

#include <sys/queue.h>

#include "daemon/net/held_memory.h"
#include "daemon/net/quota.h"
#include "daemon/net/socket.h"

struct queued_result {
    TAILQ_ENTRY(queued_result) link;
    struct send_queue *queue; /* NULL once the queue is cleared */
    struct result *result;
    uint64_t added_ms;
};

/* Its fields are only for reading. It must not move while it holds results. */
struct send_queue {
    struct net_context *net;
    struct held_memory *memory;
    TAILQ_HEAD(queued_results, queued_result) results;
    struct queued_result *backlog; /* the oldest result that is not lent, or NULL */
    size_t count, bytes, lent_count, lent_bytes;
    size_t bytes_at_most; /* the memory that clearing the queue frees, or more */
    struct quota backlog_quota;
    uint64_t sent;        /* the results that libzmq has given back */
    uint64_t progress_ms; /* when it last gave one back, or the queue was last empty */
};

/* The queue's results count in `memory`. */
void send_queue_init(struct send_queue *queue, struct net_context *net, struct held_memory *memory);

/* The caller keeps its reference. */
void send_queue_add(struct send_queue *queue, struct result *result);

/* Lends results to a PUB socket that has no high-water mark of its own. libzmq gets as many as the
 * endpoint's `hwm` and the size of a queue allow, or with `all` every one. Returns whether it got
 * any. */
bool send_queue_flush(struct send_queue *queue, struct socket *socket, bool all);

/* These return the number of results that they removed. The second also forgets the lent results,
 * so close the socket with it. */
size_t send_queue_discard_backlog(struct send_queue *queue);
size_t send_queue_clear(struct send_queue *queue);
