#include "client/common/outage.h"

#include "client/common/terminal.h"
#include "proto/base/clock.h"

enum { DEFAULT_LIMIT_S = 60 };

struct outage outage_allowed(const struct arguments *arguments) {
    return (struct outage){arguments->given[OPTION_TIMEOUT] ? arguments->timeout_ms / 1000.0
                                                            : DEFAULT_LIMIT_S};
}

rim_code outage_tolerate(struct outage *outage, rim_code code, const rim_error *cause) {
    if (code != RIM_DISCONNECTED || !outage->limit_s) {
        if (outage->began)
            say("the daemon is back");
        outage->began = 0;
        return code;
    }
    if (!outage->began) {
        say("%s; waiting %g s for it to return", cause->text, outage->limit_s);
        outage->began = clock_seconds();
    }
    return clock_seconds() - outage->began < outage->limit_s ? RIM_TIMEOUT : code;
}
