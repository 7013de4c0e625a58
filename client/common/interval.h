/* Computes rates and percentiles between two readings of the daemon's status. Any thread may
 * call. */
#pragma once

#include "proto/base/json.h"

/* Two readings of the same object, such as a stream. If `before` is NULL, the interval begins when
 * the object was created. */
struct interval {
    json_object *before, *now;
    double seconds;
};

/* Returns the interval of the whole status. `before` is ignored if it is NULL or comes from an
 * earlier run of the daemon. */
struct interval interval_between(json_object *before, json_object *now);

/* Returns the interval of item `index` in the list at `pointer`. The item is matched to the earlier
 * reading by its `key`. If the list has no such item, `now` is NULL. */
struct interval interval_of_item(struct interval whole, const char *pointer, size_t index,
                                 const char *key);

/* Returns the increase of a counter per second. */
double interval_rate(struct interval interval, const char *pointer);

/* Returns the time in milliseconds that this fraction of a histogram's latencies did not exceed, or
 * NaN if the interval has no latencies. */
double interval_percentile(struct interval interval, const char *pointer, double fraction);
