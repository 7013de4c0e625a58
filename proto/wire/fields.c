#include "proto/wire/fields.h"

#include "proto/base/json.h"

/* clang-format off */
#define MEMBER(name) {offsetof(struct result_header, name), sizeof((struct result_header *)0)->name}
#define ANNOTATION(name) MEMBER(annotations.name)

const struct header_field result_fields[] = {
    {"output",       FIELD_NAME,    MEMBER(output)},
    {"received_ns",  FIELD_UINT64,  MEMBER(received_ns),      104},
    {"origin",       FIELD_INT32,   ANNOTATION(origin),       140, ANNOTATION(binning)},
    {"binning",      FIELD_INT32,   ANNOTATION(binning),      136, ANNOTATION(binning)},
    {"packed_width", FIELD_INT32,   ANNOTATION(packed_width), 148, ANNOTATION(packed_width)},
    {"thresholds",   FIELD_FLOAT64, ANNOTATION(thresholds),   152, ANNOTATION(has_thresholds), 4},
    {"seq",          FIELD_UINT64,  MEMBER(seq),              112},
    {"missing",      FIELD_UINT64,  MEMBER(missing),          120},
    {"revision",     FIELD_UINT64,  MEMBER(revision),         128},
    {"instance",     FIELD_NAME,    MEMBER(instance)},
    {NULL},
};
/* clang-format on */

size_t field_length(const struct header_field *field) {
    static const size_t sizes[FIELD_NAME] = {sizeof(uint64_t), sizeof(int32_t), sizeof(double)};
    return field->type < COUNT(sizes) ? field->value.size / sizes[field->type] : 1;
}

bool field_is_present(const struct header_field *field, const struct result_header *result) {
    for (size_t i = 0; i < field->condition.size; i++)
        if (((const char *)result)[field->condition.offset + i])
            return true;
    return !field->condition.size;
}

void field_mark_present(const struct header_field *field, struct result_header *result) {
    if (field->flag)
        *(bool *)((char *)result + field->condition.offset) = true;
}

static json_object *write_number(enum field_type type, const void *values, size_t index) {
    return must(type == FIELD_UINT64  ? json_object_new_uint64(((const uint64_t *)values)[index])
                : type == FIELD_INT32 ? json_object_new_int(((const int32_t *)values)[index])
                                      : json_object_new_double(((const double *)values)[index]));
}

static void write_field(const struct header_field *field, const void *value, json_object *object) {
    if (field->type == FIELD_NAME) {
        json_add_text(object, field->key, value);
    } else if (field_length(field) == 1) {
        json_object_object_add(object, field->key, write_number(field->type, value, 0));
    } else {
        json_object *list = json_add_list(object, field->key);
        for (size_t i = 0; i < field_length(field); i++)
            json_object_array_add(list, write_number(field->type, value, i));
    }
}

void fields_write_json(const struct result_header *result, json_object *object) {
    for (const struct header_field *field = result_fields; field->key; field++)
        if (field_is_present(field, result))
            write_field(field, (const char *)result + field->value.offset, object);
}

static bool read_field(const struct header_field *field, json_object *object, void *value,
                       struct error *error) {
    if (field->type == FIELD_NAME)
        return json_get_name(object, field->key, value, error);
    json_object *json = json_object_object_get(object, field->key);
    bool is_list = json_object_is_type(json, json_type_array);
    for (size_t i = 0; i < field_length(field); i++) {
        json_object *number = is_list ? json_object_array_get_idx(json, i) : json;
        if (field->type == FIELD_INT32)
            ((int32_t *)value)[i] = json_object_get_int(number);
        else if (field->type == FIELD_FLOAT64)
            ((double *)value)[i] = json_object_get_double(number);
        else if (!json_as_count(number, field->key, (uint64_t *)value + i, error))
            return false;
    }
    return true;
}

bool fields_read_json(json_object *object, struct result_header *result, struct error *error) {
    for (const struct header_field *field = result_fields; field->key; field++) {
        if (!json_object_object_get(object, field->key))
            continue;
        if (!read_field(field, object, (char *)result + field->value.offset, error))
            return false;
        field_mark_present(field, result);
    }
    return true;
}
