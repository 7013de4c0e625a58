/* Frames through a private daemon and back. Only the main thread may call. */
#pragma once

#include "client/cli/command.h"
#include "client/cli/feed.h"

struct trip;

/* Called for each result in order, on the main thread. Returning false ends the trip. */
typedef bool result_handler(const rim_result *result, void *user, struct error *error);

/* Starts a daemon with --chain and --device, and connects to it. Keeps `source`, which another
 * thread uses during trip_run. Destroy `*trip` afterwards, whatever this returns. */
enum exit_status trip_open(const struct arguments *arguments, struct source *source,
                           struct trip **trip, struct error *error);
void trip_destroy(struct trip *trip);

/* Returns once each frame that was sent is handled or lost. An interrupt is a failure. May be
 * called again after a success. */
bool trip_run(struct trip *trip, const struct pace *pace, result_handler *handler, void *user,
              struct error *error);

const struct feed *trip_feed(const struct trip *trip);
const char *trip_address(const struct trip *trip);
