/* The third step of a frame's path: the oldest frames of a stream's queue become a job. */
#pragma once

#include "daemon/streams/frame_path.h"

/* Starts as many jobs as the engine takes. Streams take turns, with one job each. */
void submission_start_jobs(struct frame_path *path);
