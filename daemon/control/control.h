/* Answers clients' questions, and takes their requests for changes. Only the loop's thread may
 * call. */
#pragma once

#include "daemon/streams/frame_path.h"

struct control;

/* The path and the device outlive it. `on_progress` comes straight from the loop, and means that
 * control_advance or a stream may have work. */
struct control *control_create(struct frame_path *path, const struct device *device,
                               void (*on_progress)(void *context), void *context);

/* Once it is done. */
void control_destroy(struct control *control);

/* As the network's `describe` and `on_change_request`. */
char *control_describe(const struct control *control, const struct message *query,
                       struct error *error);
bool control_take_request(struct control *control, uint64_t client, const struct message *request,
                          const char *text, struct error *error);

/* As changes_reload, changes_advance and changes_are_done. */
void control_reload(struct control *control, void (*on_done)(void));
void control_advance(struct control *control);
bool control_is_done(const struct control *control);
