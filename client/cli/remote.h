/* What the commands need to make of librimlight's answers. Any thread may call. */
#pragma once

#include <rimlight.h>

#include "client/cli/command.h"
#include "proto/geometry.h"
#include "proto/json.h"

/* Of a call that connects. A wrong address or name is the user's to mend. */
enum exit_status remote_outcome(rim_code code, const rim_error *cause, struct error *error);

/* The daemon's status, which the caller puts. */
enum exit_status remote_status(const char *at, int timeout_ms, json_object **status,
                               struct error *error);

/* The value at a JSON pointer such as "/device/name", or "?" and 0 where there is none. The text
 * belongs to `object`. */
const char *text_at(json_object *object, const char *pointer);
uint64_t count_at(json_object *object, const char *pointer);

struct geometry result_geometry(const rim_result *result);
