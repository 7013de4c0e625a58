#include "daemon/net/backlog.h"

#include <stdlib.h>

void backlog_push(struct backlog *backlog, struct result *result) {
    struct backlog_entry *entry = must(malloc(sizeof *entry));
    *entry = (struct backlog_entry){result};
    *(backlog->oldest ? &backlog->newest->next : &backlog->oldest) = entry;
    backlog->newest = entry;
    backlog->count++;
    quota_add(&backlog->quota, result_size(result));
}

struct result *backlog_pop(struct backlog *backlog) {
    struct backlog_entry entry = *backlog->oldest;
    free(backlog->oldest);
    backlog->oldest = entry.next;
    backlog->count--;
    quota_remove(&backlog->quota, result_size(entry.result));
    return entry.result;
}

void backlog_clear(struct backlog *backlog) {
    while (backlog->oldest)
        result_unref(backlog_pop(backlog));
}
