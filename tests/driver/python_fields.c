/* Prints client/python/rimlight/_fields.py from the field list in proto/wire/fields.c. */
#include <stdio.h>

#include "proto/wire/fields.h"
#include "proto/wire/record.h"

static size_t position(const struct header_field *field) {
    return field->record_offset - offsetof(struct record, fields);
}

/* The field whose value is this field's condition, or NULL. */
static const struct header_field *condition_of(const struct header_field *field) {
    for (const struct header_field *other = result_fields; field->condition.size && other->key;
         other++)
        if (other->value.offset == field->condition.offset)
            return other;
    return NULL;
}

int main(void) {
    puts("\"\"\"The fields of a result's record. The test program python_fields prints this file "
         "from the\nlist in proto/wire/fields.c, so do not edit it.\n\n"
         "Each row has the key, the layout, the offset from Record.fields, the flag that must be "
         "set, and the\nbytes that must not all be zero.\n\"\"\"\n\n"
         "from struct import Struct\n\n"
         "FIELDS: list[tuple[str, Struct, int, int, slice | None]] = [");
    for (const struct header_field *field = result_fields; field->key; field++) {
        if (!field->record_offset)
            continue;
        const struct header_field *condition = condition_of(field);
        printf("    (\"%s\", Struct(\"<%zu%c\"), %zu, %u, ", field->key, field_length(field),
               "Qid"[field->type], position(field), field -> flag);
        if (condition)
            printf("slice(%zu, %zu)),\n", position(condition),
                   position(condition) + condition->value.size);
        else
            puts("None),");
    }
    puts("]");
    return 0;
}
