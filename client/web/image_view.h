/* Describes and draws the visible part of an image for the page. Any thread may call. */
#pragma once

#include "client/web/binary_reply.h"
#include "client/web/view.h"

/* The array "pixels" has 0 for black and 254 for white. 255 marks a pixel that covers a saturated
 * one. */
void image_view_add(const struct view *view, const struct snapshot *snapshot, enum side side,
                    json_object *object, struct binary_reply *reply);
