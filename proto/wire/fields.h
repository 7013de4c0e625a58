/* The fields that a result's header has in addition to a frame's. The JSON header, the binary
 * record and the Python client's _fields.py are all derived from this one list. Any thread may
 * call. */
#pragma once

#include "proto/wire/record.h"

enum field_type { FIELD_UINT64, FIELD_INT32, FIELD_FLOAT64, FIELD_NAME, FIELD_TEXT, FIELD_COLUMNS };

/* Where a member is within struct result_header. */
struct field_member {
    size_t offset, size;
};

/* On the local socket, a field travels in the record (offsets below 168), in the record's extension
 * (offsets from 168 up), or in the `chain` message. The client knows the names from its
 * subscription. */
struct header_field {
    const char *key; /* in JSON; NULL after the last field */
    enum field_type type;
    struct field_member value;     /* an array of numbers becomes a JSON list */
    size_t record_offset;          /* within struct result_record, or 0 */
    struct field_member condition; /* if given, the field is absent while this member is zero */
    uint32_t flag;                 /* if the condition is a bool, its bit in the record's flags */
    bool in_chain_message;         /* for an annotation that seldom changes */
};

extern const struct header_field result_fields[];

/* How many values the field has: more than 1 for a list. */
size_t field_length(const struct header_field *field);

/* Writes the fields that lie within the first `limit` bytes of `whole`, and sets their flags.
 * Returns the number of bytes up to the end of the last one, and at least the record's size. */
size_t fields_write_record(const struct result_header *result, struct result_record *whole,
                           size_t limit);
void fields_read_record(const struct result_record *whole, struct result_header *result);

void fields_write_json(const struct result_header *result, struct json_object *object);
bool fields_read_json(struct json_object *object, struct result_header *result,
                      struct error *error);

/* Copies the fields that travel in the `chain` message. Returns whether that changed `to`. */
bool fields_copy_chain_fields(struct annotations *to, const struct annotations *from);

/* Adds those fields to a `chain` message as the object "header", if there are any. */
void fields_write_chain_fields(const struct annotations *annotations, struct json_object *message);
bool fields_read_chain_fields(struct json_object *message, struct annotations *annotations,
                              struct error *error);
