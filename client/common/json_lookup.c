#include "client/common/json_lookup.h"

json_object *value_at(json_object *object, const char *pointer) {
    json_object *value = NULL;
    return json_pointer_get(object, pointer, &value) == 0 ? value : NULL;
}

json_object *item_at(json_object *object, const char *pointer, size_t index) {
    json_object *list = value_at(object, pointer);
    return json_object_is_type(list, json_type_array) ? json_object_array_get_idx(list, index)
                                                      : NULL;
}

const char *text_at(json_object *object, const char *pointer) {
    json_object *value = value_at(object, pointer);
    return value ? json_object_get_string(value) : "?";
}

uint64_t count_at(json_object *object, const char *pointer) {
    return json_object_get_uint64(value_at(object, pointer));
}
