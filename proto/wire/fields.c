#include "proto/wire/fields.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/json.h"
#include "proto/value/table.h"

/* clang-format off */
#define MEMBER(name) {offsetof(struct result_header, name), sizeof((struct result_header *)0)->name}
#define ANNOTATION(name) MEMBER(annotations.name)
#define IN_CHAIN .in_chain_message = true

const struct header_field result_fields[] = {
    {"output",       FIELD_NAME,    MEMBER(output)},
    {"received_ns",  FIELD_UINT64,  MEMBER(received_ns),      104},
    {"origin",       FIELD_INT32,   ANNOTATION(origin),       140, ANNOTATION(binning)},
    {"binning",      FIELD_INT32,   ANNOTATION(binning),      136, ANNOTATION(binning)},
    {"packed_width", FIELD_INT32,   ANNOTATION(packed_width), 148, ANNOTATION(packed_width)},
    {"thresholds",   FIELD_FLOAT64, ANNOTATION(thresholds),   152, ANNOTATION(has_thresholds), 4},
    {"level",        FIELD_FLOAT64, ANNOTATION(level),        168, ANNOTATION(has_level), 8},
    {"truncated",    FIELD_UINT64,  ANNOTATION(truncated),    176, ANNOTATION(truncated)},
    {"frames",       FIELD_UINT64,  ANNOTATION(frames),       184, ANNOTATION(frames)},
    {"first_frame",  FIELD_UINT64,  ANNOTATION(first_frame),  192, ANNOTATION(frames)},
    {"mapping",      FIELD_FLOAT64, ANNOTATION(mapping),      200, ANNOTATION(has_mapping), 16},
    {"columns",      FIELD_COLUMNS, ANNOTATION(columns), 0, ANNOTATION(columns[0]), IN_CHAIN},
    {"unit",         FIELD_TEXT,    ANNOTATION(unit),    0, ANNOTATION(unit[0]),    IN_CHAIN},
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

static inline bool field_is_present(const struct header_field *field,
                                    const struct result_header *result) {
    const void *value = (const char *)result + field->value.offset;
    if (field->type == FIELD_FLOAT64 && field_length(field) == 1 &&
        !isfinite(*(const double *)value))
        return false; /* JSON has no NaN or infinity */
    for (size_t i = 0; i < field->condition.size; i++)
        if (((const char *)result)[field->condition.offset + i])
            return true;
    return !field->condition.size;
}

static inline void field_mark_present(const struct header_field *field,
                                      struct result_header *result) {
    if (field->flag)
        *(bool *)((char *)result + field->condition.offset) = true;
}

/* Records. These loops run for every result. Unrolled, they compile to plain copies. */

size_t fields_write_record(const struct result_header *result, struct result_record *whole,
                           size_t limit) {
    size_t size = sizeof whole->record;
#pragma GCC unroll 32
    for (size_t i = 0; i < COUNT(result_fields); i++) {
        const struct header_field *field = &result_fields[i];
        size_t end = field->record_offset + field->value.size;
        if (!field->record_offset || end > limit || !field_is_present(field, result))
            continue;
        whole->record.flags |= field->flag;
        memcpy((char *)whole + field->record_offset, (const char *)result + field->value.offset,
               field->value.size);
        size = MAX(size, end);
    }
    return size;
}

void fields_read_record(const struct result_record *whole, struct result_header *result) {
#pragma GCC unroll 32
    for (size_t i = 0; i < COUNT(result_fields); i++) {
        const struct header_field *field = &result_fields[i];
        if (!field->record_offset || (field->flag & ~whole->record.flags))
            continue;
        field_mark_present(field, result);
        memcpy((char *)result + field->value.offset, (const char *)whole + field->record_offset,
               field->value.size);
    }
}

/* JSON */

static json_object *write_number(enum field_type type, const void *values, size_t index) {
    return must(type == FIELD_UINT64  ? json_object_new_uint64(((const uint64_t *)values)[index])
                : type == FIELD_INT32 ? json_object_new_int(((const int32_t *)values)[index])
                                      : json_object_new_double(((const double *)values)[index]));
}

static void write_field(const struct header_field *field, const void *value, json_object *object) {
    if (field->type == FIELD_NAME || field->type == FIELD_TEXT) {
        json_add_text(object, field->key, value);
    } else if (field->type == FIELD_COLUMNS) {
        struct column_names split;
        columns_split(value, &split);
        json_object *list = json_add_list(object, field->key);
        for (int i = 0; i < split.count; i++)
            json_object_array_add(list, must(json_object_new_string(split.names[i])));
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

static bool read_text(const struct header_field *field, json_object *object, char *value,
                      struct error *error) {
    const char *text = "";
    if (!json_get_text(object, field->key, &text, error))
        return false;
    if (strlen(text) >= field->value.size)
        return FAIL(error, "\"%s\" exceeds the limit of %zu bytes", field->key,
                    field->value.size - 1);
    memcpy(value, text, strlen(text) + 1);
    return true;
}

static bool read_columns(json_object *list, char *columns, struct error *error) {
    size_t count = json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
    bool valid = count > 0;
    for (size_t i = 0; valid && i < count; i++) {
        json_object *name = json_object_array_get_idx(list, i);
        valid = json_object_is_type(name, json_type_string);
        if (valid && !columns_append(columns, json_object_get_string(name), error))
            return false;
    }
    return valid || FAIL(error, "\"columns\" takes a list of names, not %.64s", json_text(list));
}

static bool read_field(const struct header_field *field, json_object *object, void *value,
                       struct error *error) {
    if (field->type == FIELD_NAME)
        return json_get_name(object, field->key, value, error);
    if (field->type == FIELD_TEXT)
        return read_text(field, object, value, error);
    json_object *json = json_object_object_get(object, field->key);
    if (field->type == FIELD_COLUMNS)
        return read_columns(json, value, error);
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

/* The `chain` message */

bool fields_copy_chain_fields(struct annotations *to, const struct annotations *from) {
    bool changed = false;
#pragma GCC unroll 32
    for (size_t i = 0; i < COUNT(result_fields); i++) {
        const struct header_field *field = &result_fields[i];
        if (!field->in_chain_message)
            continue;
        size_t offset = field->value.offset - offsetof(struct result_header, annotations);
        changed |= memcmp((char *)to + offset, (const char *)from + offset, field->value.size) != 0;
        memcpy((char *)to + offset, (const char *)from + offset, field->value.size);
    }
    return changed;
}

void fields_write_chain_fields(const struct annotations *annotations, json_object *message) {
    struct result_header result = {.annotations = *annotations};
    json_object *header = NULL;
    for (const struct header_field *field = result_fields; field->key; field++) {
        if (!field->in_chain_message || !field_is_present(field, &result))
            continue;
        header = header ? header : json_add_object(message, "header");
        write_field(field, (const char *)&result + field->value.offset, header);
    }
}

bool fields_read_chain_fields(json_object *message, struct annotations *annotations,
                              struct error *error) {
    struct result_header result = {0};
    if (!fields_read_json(json_object_object_get(message, "header"), &result, error))
        return false;
    fields_copy_chain_fields(annotations, &result.annotations);
    return true;
}
