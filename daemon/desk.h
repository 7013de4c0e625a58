/* Where clients' questions are answered and their orders taken. Only the loop's thread may call. */
#pragma once

#include "daemon/changes.h"

struct desk;

/* All that it is given outlives it. */
struct desk *desk_create(const struct changes_context *parts, const struct device *device,
                         const struct statistics *statistics);

/* Once it is done. */
void desk_destroy(struct desk *desk);

/* As the network's `describe` and `on_order`. */
char *desk_describe(const struct desk *desk, enum message_type question);
bool desk_take_order(struct desk *desk, uint64_t client, const struct message *order,
                     const char *text, struct error *error);

/* As changes_reload, changes_advance and changes_are_done. */
void desk_reload(struct desk *desk, void (*on_done)(void));
bool desk_advance(struct desk *desk);
bool desk_is_done(const struct desk *desk);

/* Whether it wants a stream's raw frames, and the way to give it one. */
bool desk_is_calibrating(const struct desk *desk, const struct name *stream);
void desk_take_raw(struct desk *desk, const struct result_header *raw, const void *pixels);

/* Ends the calibrations that wait for a stream's raw frames, and tells their clients why. */
void desk_refuse_calibrations(struct desk *desk, const struct name *stream,
                              const struct error *reason);
