/* Reads the results that several outputs have made of one sampled frame. Only one thread may call.
 */
#pragma once

#include <rimlight.h>

#include "proto/base/name.h"

/* The first two outputs of a selection. Any further ones give tables, which are drawn on the frame.
 */
enum side { SIDE_RAW, SIDE_RESULT, SIDES };

enum { SELECTED_MAX = SIDES + 16 };

struct selection {
    struct name stream, outputs[SELECTED_MAX];
    size_t count;
};

bool selection_equal(const struct selection *a, const struct selection *b);

/* Start with zeros. */
struct frame_reader {
    size_t count;
    rim_subscriber *subscribers[SELECTED_MAX];
    const rim_result *held[SELECTED_MAX];
};

/* Close it afterwards, even after a failure. A further output that does not exist is left out. */
bool frame_reader_open(struct frame_reader *reader, const char *at,
                       const struct selection *selection, struct error *error);
void frame_reader_close(struct frame_reader *reader);

/* Waits briefly for a frame. An output that has no result of that frame gets NULL, and all do if no
 * frame came. The results are valid until frame_reader_release. */
bool frame_reader_read(struct frame_reader *reader, const rim_result *results[SELECTED_MAX],
                       struct error *error);
void frame_reader_release(struct frame_reader *reader);
