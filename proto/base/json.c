#include "proto/base/json.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum { NESTING_MAX = 128 };

bool json_parse(const void *text, size_t size, const char *what, json_object **value,
                struct error *error) {
    *value = NULL;
    if (size > INT_MAX)
        return FAIL(error, "the %s is too long to be JSON", what);
    json_tokener *tokener = must(json_tokener_new_ex(NESTING_MAX));
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    *value = json_tokener_parse_ex(tokener, size ? text : "", (int)size);
    size_t end = json_tokener_get_parse_end(tokener);
    if (json_tokener_get_error(tokener) == json_tokener_continue) /* a final zero ends a number */
        *value = json_tokener_parse_ex(tokener, "", 1);
    enum json_tokener_error status = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    return status == json_tokener_success || FAIL(error, "the %s is not valid JSON: %s at byte %zu",
                                                  what, json_tokener_error_desc(status), end);
}

json_object *json_parse_object(const void *text, size_t size, const char *what,
                               struct error *error) {
    json_object *object = NULL;
    if (json_parse(text, size, what, &object, error) &&
        (json_object_is_type(object, json_type_object) ||
         FAIL(error, "the %s is not a JSON object: %.64s", what, json_text(object))))
        return object;
    json_object_put(object);
    return NULL;
}

const char *json_text(json_object *value) {
    return json_object_to_json_string_ext(value,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

char *json_finish(json_object *object) {
    char *text = must(strdup(json_text(object)));
    json_object_put(object);
    return text;
}

bool json_as_count(json_object *value, const char *key, uint64_t *count, struct error *error) {
    double number = json_object_get_double(value);
    if (json_object_is_type(value, json_type_int) && number >= 0)
        *count = json_object_get_uint64(value);
    else if (json_object_is_type(value, json_type_double) && number >= 0 && number < 0x1p64 &&
             number == floor(number))
        *count = (uint64_t)number; /* as from MATLAB, or time.time() * 1e9 */
    else
        return FAIL(error, "\"%s\" takes whole numbers from 0 up, not %.64s", key,
                    json_text(value));
    return true;
}

bool json_get_count(json_object *object, const char *key, uint64_t *count, struct error *error) {
    json_object *value = json_object_object_get(object, key);
    return !value || json_as_count(value, key, count, error);
}

bool json_get_text(json_object *object, const char *key, const char **text, struct error *error) {
    json_object *value = json_object_object_get(object, key);
    if (!value)
        return true;
    if (!json_object_is_type(value, json_type_string) ||
        strlen(json_object_get_string(value)) != (size_t)json_object_get_string_len(value))
        return FAIL(error, "\"%s\" takes text, not %.64s", key, json_text(value));
    *text = json_object_get_string(value);
    return true;
}

bool json_get_name(json_object *object, const char *key, struct name *name, struct error *error) {
    const char *text = NULL;
    return json_get_text(object, key, &text, error) &&
           (!text || name_parse(text, strlen(text), key, name, error));
}

void json_add_count(json_object *object, const char *key, uint64_t count) {
    json_object_object_add(object, key, must(json_object_new_uint64(count)));
}

void json_add_number(json_object *object, const char *key, double number) {
    if (isfinite(number))
        json_object_object_add(object, key, must(json_object_new_double(number)));
}

void json_add_text(json_object *object, const char *key, const char *text) {
    if (text && *text)
        json_object_object_add(object, key, must(json_object_new_string(text)));
}

void json_add_streams(json_object *object, const struct stream_list *streams) {
    json_object *list = json_add_list(object, "streams");
    for (size_t i = 0; i < streams->count; i++)
        json_object_array_add(list, must(json_object_new_string(streams->names[i].text)));
}

void json_add_verbatim(json_object *object, const char *key, const char *json) {
    json_object *value = must(json_object_new_boolean(true));
    json_object_set_serializer(value, json_object_userdata_to_json_string, must(strdup(json)),
                               json_object_free_userdata);
    json_object_object_add(object, key, value);
}

void json_add_printable(json_object *object, const char *key, const char *text) {
    struct error printable;
    error_set(&printable, "%s", text ? text : "");
    json_add_text(object, key, printable.text);
}

void json_add_unchecked(json_object *object, const char *key, const char *text) {
    json_object *value = NULL;
    struct error ignored;
    if (json_parse(text, strlen(text), key, &value, &ignored))
        json_object_object_add(object, key, value);
    else
        json_add_printable(object, key, text);
}

json_object *json_add_object(json_object *parent, const char *key) {
    json_object *object = must(json_object_new_object());
    if (key)
        json_object_object_add(parent, key, object);
    else
        json_object_array_add(parent, object);
    return object;
}

json_object *json_add_list(json_object *parent, const char *key) {
    json_object *list = must(json_object_new_array());
    json_object_object_add(parent, key, list);
    return list;
}
