/* Results in order, of each of which it is a user. Start with only `quota.bound` set. */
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

/* Takes over the caller's use, even if the backlog is full: that is for stopping the results still
 * to be made. */
void backlog_push(struct backlog *backlog, struct result *result);

/* The oldest, whose use is then the caller's. There must be one. */
struct result *backlog_pop(struct backlog *backlog);

void backlog_clear(struct backlog *backlog);
