/* json-c as the wire needs it: strict parsing, and keys of a checked type. A key that is null
 * counts as absent. Any thread may call, each with its own objects. */
#pragma once

#include <json-c/json.h>

#include "proto/base/name.h"

/* One JSON value of any type, which the caller puts. `what` names it in the error. */
bool json_parse(const void *text, size_t size, const char *what, json_object **value,
                struct error *error);

/* One JSON object and nothing else. The caller puts it. `what` names it in the error. */
json_object *json_parse_object(const void *text, size_t size, const char *what,
                               struct error *error);

/* Puts `object`, and returns its compact text, which the caller frees. */
char *json_finish(json_object *object);

/* `value` as a whole number from 0 up; `key` names it in the error. */
bool json_as_count(json_object *value, const char *key, uint64_t *count, struct error *error);

/* These leave the result as it is where the key is absent. Text belongs to `object`. */
bool json_get_count(json_object *object, const char *key, uint64_t *count, struct error *error);
bool json_get_text(json_object *object, const char *key, const char **text, struct error *error);
bool json_get_name(json_object *object, const char *key, struct name *name, struct error *error);

void json_add_count(json_object *object, const char *key, uint64_t count);

/* Adds nothing unless it is finite. */
void json_add_number(json_object *object, const char *key, double number);

/* Adds nothing if `text` is NULL or empty. */
void json_add_text(json_object *object, const char *key, const char *text);

/* The same for any bytes, of which it keeps the beginning, made printable. */
void json_add_printable(json_object *object, const char *key, const char *text);

/* Adds text that is JSON already. */
void json_add_verbatim(json_object *object, const char *key, const char *json);

/* The same for text that may be no JSON. Then its printable beginning is added, as a string. */
void json_add_unchecked(json_object *object, const char *key, const char *text);

/* These add an empty one, and return it. Without a key, `parent` is a list. */
json_object *json_add_object(json_object *parent, const char *key);
json_object *json_add_list(json_object *parent, const char *key);

/* Compact text that belongs to `value`. */
const char *json_text(json_object *value);
