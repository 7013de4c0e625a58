#include "proto/files/csv_fields.h"

#include <string.h>

#include "proto/base/quantity.h"

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xC2\xA0"

/* Fields */

static bool ends_field(const struct csv_cursor *cursor, char letter) {
    return !letter || letter == '\n' || letter == cursor->separator ||
           (letter == '\t' && cursor->separator == ' ');
}

/* The bytes of the space at `text`, or 0 if there is none. */
static size_t space_length(const char *text, char separator) {
    if (*text == ' ' || (*text == '\t' && separator != '\t'))
        return 1;
    return strncmp(text, NO_BREAK_SPACE, 2) == 0 ? 2 : 0;
}

static const char *skip_spaces(const char *text, char separator) {
    while (space_length(text, separator))
        text += space_length(text, separator);
    return text;
}

/* The quote that closes the field at `start`, or NULL if the field is not properly quoted. */
static const char *closing_quote(const struct csv_cursor *cursor, const char *start) {
    const char *quote = *start == '"' ? strchr(start + 1, '"') : NULL;
    while (quote && quote[1] == '"')
        quote = strchr(quote + 2, '"');
    bool closes = quote && (ends_field(cursor, quote[1]) ||
                            ends_field(cursor, *skip_spaces(quote + 1, cursor->separator)));
    return closes ? quote : NULL;
}

static struct csv_field trimmed(const char *start, const char *end) {
    while (start < end && space_length(start, 0))
        start += space_length(start, 0);
    size_t length = 0;
    for (const char *next = start; next < end;) {
        size_t space = space_length(next, 0);
        next += space ? space : 1;
        length = space ? length : (size_t)(next - start);
    }
    struct csv_field field = {""};
    size_t kept = sizeof field.text - sizeof "...";
    memcpy(field.text, start, length < kept ? length : kept);
    if (length > kept)
        memcpy(field.text + kept, "...", sizeof "...");
    return field;
}

struct csv_field csv_next_field(struct csv_cursor *cursor) {
    const char *start = skip_spaces(cursor->next, cursor->separator);
    const char *quote = closing_quote(cursor, start), *end = start;
    for (; quote ? end <= quote : !ends_field(cursor, *end); end++)
        cursor->line += *end == '\n';
    struct csv_field field = quote ? trimmed(start + 1, quote) : trimmed(start, end);
    end = skip_spaces(end, cursor->separator);
    cursor->row_ended = !*end || *end == '\n';
    cursor->line += *end == '\n';
    cursor->next = end + (*end == '\n' || *end == cursor->separator);
    return field;
}

/* Numbers */

static bool may_separate_thousands(const char *number, const char *mark) {
    number += strspn(number, "+-");
    return *number != '0' && mark > number && mark - number <= 3 && strlen(mark + 1) == 3 &&
           strspn(mark + 1, DIGITS) == 3;
}

bool csv_number(const struct csv_field *field, size_t line, double low, double high,
                struct decimal_marks *marks, double *number, struct error *error) {
    struct csv_field plain = *field;
    char *mark = strpbrk(plain.text, ".,");
    if (mark && strpbrk(mark + 1, ".,"))
        return FAIL(error, "\"%s\" is not a number; write it without thousands separators",
                    field->text);
    if (mark) {
        struct decimal_mark *seen = *mark == ',' ? &marks->comma : &marks->point;
        if (!may_separate_thousands(plain.text, mark))
            seen->is_certain = true;
        else if (!seen->doubtful_line)
            *seen = (struct decimal_mark){seen->is_certain, line, *field};
        *mark = '.';
    }
    return number_parse(plain.text, low, high, number, error);
}

static bool check_mark(const struct decimal_mark *mark, struct error *error) {
    return !mark->doubtful_line || mark->is_certain ||
           FAIL(error,
                "line %zu: %s may be a fraction or have a thousands separator; remove the "
                "separator, or write a fourth decimal",
                mark->doubtful_line, mark->doubtful.text);
}

/* Points separate thousands only where commas are decimal, and there semicolons separate fields. */
bool decimal_marks_check(const struct decimal_marks *marks, char separator, struct error *error) {
    bool points_may_group = separator == ';' || marks->comma.is_certain;
    return check_mark(&marks->comma, error) &&
           (!points_may_group || check_mark(&marks->point, error));
}
