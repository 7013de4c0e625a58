/* A queue of results that wait to be sent. It holds a reference to each result. Start with only
 * `quota.bound` set. */
#pragma once

#include "daemon/net/quota.h"
#include "daemon/net/result.h"

struct backlog_entry {
    struct result *result;
    struct backlog_entry *next;
};

struct backlog {
    struct quota quota;
    struct backlog_entry *oldest, *newest;
    size_t count;
};

/* Takes over the caller's reference. A full backlog still accepts results: being full only tells
 * the stream to start no more frames. */
void backlog_push(struct backlog *backlog, struct result *result);

/* Removes the oldest result, and gives its reference to the caller. The backlog must not be
 * empty. */
struct result *backlog_pop(struct backlog *backlog);

void backlog_clear(struct backlog *backlog);
