/* What happened between two readings of the daemon's status. Any thread may call. */
#pragma once

#include "proto/base/json.h"

/* The same thing, such as a stream, in both. `before` is NULL for "since it began". */
struct interval {
    json_object *before, *now;
    double seconds;
};

/* Of the whole status. `before` may be NULL, or of an earlier daemon. */
struct interval interval_between(json_object *before, json_object *now);

/* Of the item at `index` of the list at `pointer`, which is known by its `key`. Past the end, `now`
 * is NULL. */
struct interval interval_of_item(struct interval whole, const char *pointer, size_t index,
                                 const char *key);

/* By how much a count rose each second. */
double interval_rate(struct interval interval, const char *pointer);

/* Of a latency histogram: the milliseconds within which that share lay, or NaN if none did. */
double interval_percentile(struct interval interval, const char *pointer, double fraction);
