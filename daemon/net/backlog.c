#include "daemon/net/backlog.h"

void backlog_push(struct backlog *backlog, struct result *result) {
    result->next = NULL;
    *(backlog->oldest ? &backlog->newest->next : &backlog->oldest) = result;
    backlog->newest = result;
    backlog->count++;
    quota_add(&backlog->quota, result_size(result));
}

struct result *backlog_pop(struct backlog *backlog) {
    struct result *result = backlog->oldest;
    backlog->oldest = result->next;
    backlog->count--;
    quota_remove(&backlog->quota, result_size(result));
    return result;
}

void backlog_clear(struct backlog *backlog) {
    while (backlog->oldest)
        result_destroy(backlog_pop(backlog));
}
