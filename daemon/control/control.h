/* Where clients' questions are answered and their orders taken. Only the loop's thread may call. */
#pragma once

#include "daemon/control/changes.h"

struct control;

/* All that it is given outlives it. */
struct control *control_create(const struct changes_context *parts, const struct device *device,
                               const struct statistics *statistics);

/* Once it is done. */
void control_destroy(struct control *control);

/* As the network's `describe` and `on_change_request`. */
char *control_describe(const struct control *control, enum message_type question);
bool control_take_request(struct control *control, uint64_t client, const struct message *order,
                          const char *text, struct error *error);

/* As changes_reload, changes_advance and changes_are_done. */
void control_reload(struct control *control, void (*on_done)(void));
bool control_advance(struct control *control);
bool control_is_done(const struct control *control);

/* Whether it wants a stream's raw frames, and the way to give it one. */
bool control_is_calibrating(const struct control *control, const struct name *stream);
void control_take_raw(struct control *control, const struct result_header *raw, const void *pixels);

/* Ends the calibrations that wait for a stream's raw frames, and tells their clients why. */
void control_refuse_calibrations(struct control *control, const struct name *stream,
                                 const struct error *reason);
