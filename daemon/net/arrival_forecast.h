/* Predicts when a producer's next frame will come, if its frames come at a steady rate. Waking the
 * loop takes about as long as a frame takes on a GPU, so the loop wakes up a little earlier and
 * polls. The times are those of clock_ns. Start with all zeros. */
#pragma once

#include "proto/base/base.h"

enum {
    FORECAST_EARLY_NS = 300 * 1000, /* polling begins this long before the frame is due */
    FORECAST_LATE_NS = 200 * 1000,  /* and ends this long after that */
    /* At a higher rate, polling would take more than a tenth of a core. */
    FORECAST_PERIOD_MIN_NS = 10 * (FORECAST_EARLY_NS + FORECAST_LATE_NS),
};

struct arrival_forecast {
    uint64_t last_ns, period_ns;
    bool is_steady; /* the last interval was close to the period */
};

void arrival_forecast_add(struct arrival_forecast *forecast, uint64_t arrival_ns);

/* When to begin polling, or 0 if no frame is expected. */
uint64_t arrival_forecast_start(const struct arrival_forecast *forecast);

bool arrival_forecast_is_due(const struct arrival_forecast *forecast, uint64_t now_ns);
