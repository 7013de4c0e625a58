#include "daemon/net/arrival_forecast.h"

#include <stdlib.h>

enum { SMOOTHING = 8 }; /* an interval moves the period by this fraction of their difference */

void arrival_forecast_add(struct arrival_forecast *forecast, uint64_t arrival_ns) {
    uint64_t interval_ns = arrival_ns - forecast->last_ns;
    int64_t difference_ns = (int64_t)(interval_ns - forecast->period_ns);
    bool is_close = llabs(difference_ns) <= FORECAST_EARLY_NS;
    if (is_close)
        forecast->period_ns += (uint64_t)(difference_ns / SMOOTHING);
    else if (!forecast->is_steady) /* a single late frame does not change the period */
        forecast->period_ns = interval_ns;
    forecast->is_steady = is_close;
    forecast->last_ns = arrival_ns;
}

uint64_t arrival_forecast_start(const struct arrival_forecast *forecast) {
    return forecast->is_steady && forecast->period_ns >= FORECAST_PERIOD_MIN_NS
               ? forecast->last_ns + forecast->period_ns - FORECAST_EARLY_NS
               : 0;
}

bool arrival_forecast_is_due(const struct arrival_forecast *forecast, uint64_t now_ns) {
    uint64_t start_ns = arrival_forecast_start(forecast);
    return start_ns && now_ns >= start_ns &&
           now_ns < start_ns + FORECAST_EARLY_NS + FORECAST_LATE_NS;
}
