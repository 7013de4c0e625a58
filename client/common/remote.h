/* What the commands need to make of librimlight's answers. Any thread may call. */
#pragma once

#include <rimlight.h>

#include "client/common/command.h"
#include "proto/base/json.h"
#include "proto/value/geometry.h"

/* Of a call that connects. A wrong address or name is the user's to mend. */
enum exit_status remote_outcome(rim_code code, const rim_error *cause, struct error *error);

/* The daemon's status, which the caller puts. */
enum exit_status remote_status(const char *at, int timeout_ms, json_object **status,
                               struct error *error);

/* Fails soon if there is no daemon; for a command that may then have to wait long. */
enum exit_status remote_check_reachable(const struct arguments *arguments, struct error *error);

/* The value at a JSON pointer such as "/device/name", or NULL, "?" and 0 where there is none. The
 * text belongs to `object`. */
json_object *value_at(json_object *object, const char *pointer);
json_object *item_at(json_object *object, const char *pointer, size_t index); /* of a list */
const char *text_at(json_object *object, const char *pointer);
uint64_t count_at(json_object *object, const char *pointer);

struct geometry result_geometry(const rim_result *result);
