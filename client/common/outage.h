/* How long a command waits for a daemon that has gone to come back. One thread at a time. */
#pragma once

#include <rimlight.h>

#include "client/common/arguments.h"

/* With all zeros, it does not wait. */
struct outage {
    double limit_s;
    double began; /* 0 while there is a daemon */
};

/* As --timeout says, or else for a minute. */
struct outage outage_allowed(const struct arguments *arguments);

/* Takes the code of each call that waits, and tells the user of a change. Returns that code, but
 * RIM_TIMEOUT for an outage that is within the limit. */
rim_code outage_tolerate(struct outage *outage, rim_code code, const rim_error *cause);
