/* Helps the commands to interpret librimlight's answers. Any thread may call. */
#pragma once

#include <rimlight.h>

#include "client/common/command.h"
#include "proto/base/json.h"
#include "proto/files/table_record.h"

/* Converts a library call's code to an exit status. A wrong address or name is a usage error. */
enum exit_status remote_outcome(rim_code code, const rim_error *cause, struct error *error);

/* Fetches the daemon's status. The caller releases it with json_object_put. */
enum exit_status remote_status(const char *at, int timeout_ms, json_object **status,
                               struct error *error);

/* Fails quickly if no daemon answers. Call it before a request that may take a long time. */
enum exit_status remote_check_reachable(const struct arguments *arguments, struct error *error);

/* Returns the item of this name in one of the status's lists, such as "/outputs", or NULL. */
json_object *remote_find(json_object *status, const char *list, const char *name);

/* Prints a warning if the name is probably a mistake: other streams have sent frames and this one
 * has not, or it is the name of an output. */
void remote_warn_of_unknown_stream(json_object *status, const char *stream);

/* How long to wait for a change, which may have to compile or wait for another that compiles. */
int remote_change_timeout_ms(const struct arguments *arguments);

/* clang-format off */
#define CHANGE_TIMEOUT_OPTION {OPTION_TIMEOUT, "how long to wait (default: 5s, and 2min for compiling)"}
/* clang-format on */

/* These return the value at a JSON pointer such as "/device/name". If there is none, they return
 * NULL, "?" or 0. The result belongs to `object`. */
json_object *value_at(json_object *object, const char *pointer);
json_object *item_at(json_object *object, const char *pointer, size_t index); /* in a list */
const char *text_at(json_object *object, const char *pointer);
uint64_t count_at(json_object *object, const char *pointer);

/* The result must be an image. */
struct geometry result_geometry(const rim_result *result);

/* If the result is a table, describes it and returns true. `table` points into the result. */
bool result_table(const rim_result *result, struct table_record *table);

/* Returns the factor by which the measuring stage's option `pixel` has multiplied the table's
 * positions, or 1 if they are in pixels. */
double result_pixel_size(const rim_result *result);
