/* Keeps one row of each of a topic's recent tables, so that a page can plot every frame although it
 * asks only a few times a second. Each log has a thread that subscribes in mode `skip`, and exits
 * when the requests stop. Any thread may call. */
#pragma once

#include "client/web/binary_reply.h"
#include "proto/base/name.h"

struct row_logs;

/* Keeps the pointer. */
struct row_logs *row_logs_create(const char *at);

/* No other call may be in progress. Accepts NULL. */
void row_logs_destroy(struct row_logs *logs);

struct row_request {
    struct topic topic;
    uint64_t row;       /* counted from 0 */
    uint64_t log, next; /* from the last answer, or 0 */
};

/* Waits a moment, and then adds to the reply: "log" and "next" for the next request, "columns" and
 * "units", "missed" if records before these are gone, and the array "records".
 *
 * A record is 8 bytes each for: `frame`, `time_ns` and `received_ns` as uint64; the revision, the
 * frames lost just before (NaN if that is not known) and the table's number of rows; and the row's
 * values, which are NaN if the table has no such row. "log" changes when the columns do. */
bool row_logs_read(struct row_logs *logs, const struct row_request *request,
                   struct binary_reply *reply, struct error *error);
