/* Helps the commands to ask the daemon through librimlight, and to report its answers. Any thread
 * may call. */
#pragma once

#include <rimlight.h>

#include "client/common/command.h"
#include "proto/base/json.h"

/* Converts a library call's code to an exit status. A wrong address or name is a usage error. */
enum exit_status remote_outcome(rim_code code, const rim_error *cause, struct error *error);

/* Fetches the daemon's status. The caller releases it with json_object_put. */
enum exit_status remote_status(const char *at, int timeout_ms, json_object **status,
                               struct error *error);

/* Fails quickly if no daemon answers. Call it before a request that may take a long time. */
enum exit_status remote_check_reachable(const struct arguments *arguments, struct error *error);

/* Opens a producer with --at, --stream and --timeout, and prints the daemon's warning if it has
 * one. `*producer` is NULL after a failure. */
enum exit_status remote_open_producer(const struct arguments *arguments, rim_producer **producer,
                                      struct error *error);

/* A rim_ack_handler that counts the lost frames in the uint64_t at `lost`. It reports the first,
 * the second, the fourth and so on. */
void remote_count_loss(const rim_ack *ack, void *lost);

/* Returns the item of this name in one of the status's lists, such as "/outputs", or NULL. */
json_object *remote_find(json_object *status, const char *list, const char *name);

/* Prints a warning if the name is probably a mistake: other streams have sent frames and this one
 * has not, or it is the name of an output. */
void remote_warn_of_unknown_stream(json_object *status, const char *stream);

/* Like remote_check_reachable, and also prints that warning unless `stream` is NULL. */
enum exit_status remote_check_stream(const struct arguments *arguments, const char *stream,
                                     struct error *error);

/* How long to wait for a change, which may have to compile or wait for another that compiles. */
int remote_change_timeout_ms(const struct arguments *arguments);

/* clang-format off */
#define CHANGE_TIMEOUT_OPTION {OPTION_TIMEOUT, "how long to wait (default: 5s, and 2min for compiling)"}
/* clang-format on */
