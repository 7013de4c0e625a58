/* Limits how long a command waits for a disconnected daemon to return. One thread at a time may
 * call. */
#pragma once

#include <rimlight.h>

#include "client/common/arguments.h"

/* If all fields are zero, the command does not wait. */
struct outage {
    double limit_s;
    double began; /* 0 while the daemon is connected */
};

/* The limit is --timeout, or one minute by default. */
struct outage outage_allowed(const struct arguments *arguments);

/* Call this with the code of each library call that waits. It tells the user when the daemon
 * disconnects or returns. Returns the same code, or RIM_TIMEOUT while an outage is within the
 * limit. */
rim_code outage_tolerate(struct outage *outage, rim_code code, const rim_error *cause);
