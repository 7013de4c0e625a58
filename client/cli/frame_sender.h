/* Sends a source's frames to a daemon, and counts what happened to them. One thread at a time may
 * call, but any thread may call frame_sender_cancel. */
#pragma once

#include "client/cli/outcome_counts.h"
#include "client/common/outage.h"

/* If all fields are zero, every frame is sent, as fast as the daemon accepts them. */
struct send_options {
    uint64_t count; /* stop after this many frames */
    double seconds; /* stop after this time, but not before each file was sent once */
    double fps;
    bool lockstep; /* wait for each frame's acknowledgement before sending the next */
    bool replays;  /* a recording's frames keep their number, time and meta */
};

struct frame_sender;

/* Keeps both pointers. Nothing else may use the producer. */
struct frame_sender *frame_sender_create(rim_producer *producer, struct source *source,
                                         struct outage outage);
void frame_sender_destroy(struct frame_sender *sender);

/* Sends frames until the source ends, a limit is reached or an interrupt arrives, and then waits
 * for the acknowledgements. Lost frames are reported and counted, but do not make the call fail. It
 * may be called again. */
bool frame_sender_run(struct frame_sender *sender, const struct send_options *options,
                      struct error *error);

/* Makes the current call of frame_sender_run, and all later calls, stop soon. */
void frame_sender_cancel(struct frame_sender *sender);

/* Returns the totals since the sender was created. */
const struct outcome_counts *frame_sender_counts(const struct frame_sender *sender);
