/* Helpers for json-c: strict parsing, and reading keys with a type check. A key whose value is null
 * counts as absent. Any thread may call, each with its own objects. */
#pragma once

#include <json-c/json.h>

#include "proto/base/name.h"

/* Parses one JSON value of any type. The caller releases it with json_object_put. `what` names the
 * text in the error message. */
bool json_parse(const void *text, size_t size, const char *what, json_object **value,
                struct error *error);

/* Like json_parse, but accepts only an object. Returns NULL on failure. */
json_object *json_parse_object(const void *text, size_t size, const char *what,
                               struct error *error);

/* Releases `object`, and returns its compact text, which the caller frees. */
char *json_finish(json_object *object);

/* `value` as a whole number from 0 up; `key` names it in the error. */
bool json_as_count(json_object *value, const char *key, uint64_t *count, struct error *error);

/* These leave the result unchanged if the key is absent. The text belongs to `object`. */
bool json_get_count(json_object *object, const char *key, uint64_t *count, struct error *error);
bool json_get_text(json_object *object, const char *key, const char **text, struct error *error);
bool json_get_name(json_object *object, const char *key, struct name *name, struct error *error);

void json_add_count(json_object *object, const char *key, uint64_t count);

/* Adds nothing unless `number` is finite. */
void json_add_number(json_object *object, const char *key, double number);

/* Adds nothing if `text` is NULL or empty. */
void json_add_text(json_object *object, const char *key, const char *text);

/* Adds the beginning of untrusted text, with unprintable characters replaced. */
void json_add_printable(json_object *object, const char *key, const char *text);

/* Adds the names as the list "streams". */
void json_add_streams(json_object *object, const struct stream_list *streams);

/* Adds text that is JSON already. */
void json_add_verbatim(json_object *object, const char *key, const char *json);

/* Adds text as JSON if it is valid JSON, and otherwise as json_add_printable does. */
void json_add_unchecked(json_object *object, const char *key, const char *text);

/* These add an empty object or list, and return it. If `key` is NULL, json_add_object appends to
 * the list `parent`. */
json_object *json_add_object(json_object *parent, const char *key);
json_object *json_add_list(json_object *parent, const char *key);

/* Compact text that belongs to `value`. */
const char *json_text(json_object *value);
