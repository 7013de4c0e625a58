/* The calibrations that are still collecting frames. They read a stream's raw results as a
 * subscriber would, and add them up on a worker thread. Only the loop's thread may call. */
#pragma once

#include "daemon/control/changes.h"

struct calibration_requests;

/* Becomes the path's raw reader. A complete calibration goes to `changes`. `on_progress` comes
 * straight from the loop, after each frame that was added. */
struct calibration_requests *calibration_requests_create(struct frame_path *path,
                                                         struct changes *changes,
                                                         void (*on_progress)(void *context),
                                                         void *context);

/* Once no frame is being added. */
void calibration_requests_destroy(struct calibration_requests *requests);

/* From a `calibrate` message. Unless this fails, the client is answered later. */
bool calibration_requests_add(struct calibration_requests *requests, uint64_t client,
                              const struct message *message, struct error *error);

/* Ends those whose client has gone, because it would not expect a file to be replaced later. */
void calibration_requests_end_abandoned(struct calibration_requests *requests);

size_t calibration_requests_count(const struct calibration_requests *requests);
bool calibration_requests_are_adding(const struct calibration_requests *requests);
