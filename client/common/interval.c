#include "client/common/interval.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/common/json_lookup.h"

struct interval interval_between(json_object *before, json_object *now) {
    if (before && strcmp(text_at(before, "/instance"), text_at(now, "/instance")) != 0)
        before = NULL;
    return (struct interval){before, now,
                             json_object_get_double(value_at(now, "/uptime_s")) -
                                 json_object_get_double(value_at(before, "/uptime_s"))};
}

struct interval interval_of_item(struct interval whole, const char *pointer, size_t index,
                                 const char *key) {
    struct interval item = {NULL, item_at(whole.now, pointer, index), whole.seconds};
    json_object *earlier = NULL;
    for (size_t i = 0; item.now && (earlier = item_at(whole.before, pointer, i)); i++)
        if (json_object_equal(json_object_object_get(earlier, key),
                              json_object_object_get(item.now, key)))
            item.before = earlier;
    return item;
}

static double increase(json_object *before, json_object *now) {
    return fmax(json_object_get_double(now) - json_object_get_double(before), 0);
}

double interval_rate(struct interval interval, const char *pointer) {
    return interval.seconds > 0
               ? increase(value_at(interval.before, pointer), value_at(interval.now, pointer)) /
                     interval.seconds
               : 0;
}

double interval_percentile(struct interval interval, const char *pointer, double fraction) {
    json_object *before = json_object_object_get(value_at(interval.before, pointer), "buckets_us");
    json_object *now = json_object_object_get(value_at(interval.now, pointer), "buckets_us");
    if (!json_object_is_type(now, json_type_object))
        return NAN;
    double total = 0, below = 0;
    json_object_object_foreach(now, each, its_count) {
        total += increase(json_object_object_get(before, each), its_count);
    }
    json_object_object_foreach(now, bound, count) {
        below += increase(json_object_object_get(before, bound), count);
        if (below > 0 && below >= fraction * total)
            return strtod(bound, NULL) / 1000;
    }
    return NAN;
}
