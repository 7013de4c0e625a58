/* Looks up values in the JSON that the daemon sends. Any thread may call. */
#pragma once

#include "proto/base/json.h"

/* These return the value at a JSON pointer such as "/device/name". If there is none, they return
 * NULL, "?" or 0. The result belongs to `object`. */
json_object *value_at(json_object *object, const char *pointer);
json_object *item_at(json_object *object, const char *pointer, size_t index); /* in a list */
const char *text_at(json_object *object, const char *pointer);
uint64_t count_at(json_object *object, const char *pointer);
