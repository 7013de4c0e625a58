/* Splits CSV text into fields, and reads numbers with a decimal point or a decimal comma. The text
 * belongs to the caller, and its lines end in line feeds. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* A position in the text. A separator of ' ' stands for any run of spaces and tabs. */
struct csv_cursor {
    const char *next;
    size_t line;
    char separator;
    bool row_ended;
};

/* Without its quotes and the spaces around it. The end of a long field is replaced by "...". */
struct csv_field {
    char text[64];
};

/* Reads a field. After the last one of a row, `row_ended` is set and the cursor is at the next. */
struct csv_field csv_next_field(struct csv_cursor *cursor);

/* A number such as 1,234 may have a decimal comma or a thousands separator. This records what the
 * numbers of one file show about each mark. Start with all zeros. */
struct decimal_marks {
    struct decimal_mark {
        bool is_certain;      /* a number has it where no thousands separator can stand */
        size_t doubtful_line; /* of the first number that has it where one can, or 0 */
        struct csv_field doubtful;
    } point, comma;
};

/* Reads a number from `low` to `high`, and takes either mark as the decimal one. */
bool csv_number(const struct csv_field *field, size_t line, double low, double high,
                struct decimal_marks *marks, double *number, struct error *error);

/* After the last number: fails if a mark may have been a thousands separator. */
bool decimal_marks_check(const struct decimal_marks *marks, char separator, struct error *error);
