/* Counts the images that are missing from the start or the end of a detector's series. A stream
 * sees only the gaps between the frame numbers that arrive, so it cannot count these by itself. */
#pragma once

#include "daemon/net/context.h"

/* Each channel of a detector is a separate stream. */
struct series_channel {
    struct name stream; /* empty until the series has had an image for it */
    uint64_t expected;  /* the number of its next image in this series */
    bool numbered;
    uint64_t next_number; /* the number that its stream expects, across all series */
};

/* The state of one sender. Start with all zeros. */
struct series {
    bool is_open, has_images;
    bool seen_from_start; /* false if the daemon connected in the middle of the series */
    uint64_t id, images;
    struct series_channel channels[MULTIPART_FRAMES_MAX];
};

/* Call it for each parsed frame of a sender, in order. It sets the header's `skipped`, and calls
 * on_skipped when a series ends with images missing. */
void series_follow(struct series *series, const struct net_context *net,
                   const struct multipart *message, struct parsed_frame *parsed);
