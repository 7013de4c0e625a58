/* Results that wait to be sent, oldest first. It owns them. Start with only `quota.bound` set. */
#pragma once

#include "daemon/net/quota.h"
#include "daemon/net/result.h"

struct backlog {
    struct quota quota;
    struct result *oldest, *newest;
    size_t count;
};

/* Takes it even if the backlog is full: that is for stopping the results still to be made. */
void backlog_push(struct backlog *backlog, struct result *result);

/* The oldest, which is then the caller's. There must be one. */
struct result *backlog_pop(struct backlog *backlog);

void backlog_clear(struct backlog *backlog);
