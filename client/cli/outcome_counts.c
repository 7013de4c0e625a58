#include "client/cli/outcome_counts.h"

#include "client/common/terminal.h"
#include "proto/base/quantity.h"

enum { LOSSES_REPORTED_MAX = 10 };

void outcome_counts_add(struct outcome_counts *counts, const struct source *source,
                        const rim_ack *ack) {
    counts->processed += ack->outcome == RIM_PROCESSED;
    counts->rejected += ack->outcome == RIM_REJECTED;
    counts->dropped += ack->outcome == RIM_DROPPED;
    uint64_t losses = counts->rejected + counts->dropped;
    if (ack->outcome == RIM_PROCESSED || losses > LOSSES_REPORTED_MAX)
        return;
    struct error loss;
    error_set(&loss, "%s: %s", ack->outcome == RIM_REJECTED ? "rejected" : "dropped", ack->reason);
    source_prefix_error(source, ack->index, &loss);
    say("%s", loss.text);
    if (losses == LOSSES_REPORTED_MAX)
        say("further losses are only counted");
}

uint64_t outcome_counts_finished(const struct outcome_counts *counts) {
    return counts->processed + counts->rejected + counts->dropped;
}

bool outcome_counts_check_complete(const struct outcome_counts *counts, const struct source *source,
                                   struct error *error) {
    uint64_t unreadable = source_unreadable(source);
    return (counts->processed == counts->sent && !unreadable) ||
           FAIL(error, "incomplete: %s unreadable, %s rejected, %s dropped",
                counted(unreadable, "file").text, counted(counts->rejected, "frame").text,
                grouped(counts->dropped).text);
}
