/* Reads the frames in a ZeroMQ message. */
#pragma once

#include <zmq.h>

#include "daemon/net/frame.h"

/* Passes each frame of the message to on_frame, including frames that are rejected. The pixels are
 * not copied, and the caller keeps `parts`. If the sender answers each frame, only the first frame
 * of the message is read. Returns false if the message holds no frame. */
bool zeromq_read_frames(struct net_context *net, struct sender *sender, uint64_t id,
                        zmq_msg_t *parts, size_t count);
