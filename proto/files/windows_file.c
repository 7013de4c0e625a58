#include "proto/files/windows_file.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base/file.h"
#include "proto/base/quantity.h"
#include "proto/files/csv_fields.h"

enum { FILE_BYTES_MAX = 4 << 20 };
enum { X, Y, WIDTH, HEIGHT, NUMBERS };

#define SEPARATORS "\t;, "

/* The names of each number's column. An earlier name is preferred, because a table that has both
 * `left` and `x`, as that of `spots` does, means the centroid by `x`. */
static const char *const names[NUMBERS][3] = {
    {"left", "bx", "x"}, {"top", "by", "y"}, {"width", "w"}, {"height", "h"}};
static const char *const meanings[NUMBERS] = {"x", "y", "width", "height"};

struct csv_header {
    char separator; /* 0 until the header or the first window is found */
    size_t columns[NUMBERS], column_count;
    const char *repeated; /* a name that two columns have */
};

struct parser {
    struct csv_cursor cursor;
    struct csv_header header;
    struct decimal_marks marks;
    size_t first_title_line; /* or 0 */
    struct window *windows;
    size_t count;
};

/* The header */

/* Whether the field is this name in any letter case, perhaps with a unit as in "X (px)". */
static bool is_name(const char *field, const char *name) {
    static const char *const units[] = {"", "px", "pix", "pixel", "pixels"};
    if (!name || strncasecmp(field, name, strlen(name)) != 0)
        return false;
    const char *unit = field + strlen(name);
    unit += strspn(unit, " _/([");
    size_t length = strcspn(unit, ")]");
    for (size_t i = 0; i < COUNT(units); i++)
        if (length == strlen(units[i]) && strncasecmp(unit, units[i], length) == 0)
            return true;
    return false;
}

/* Moves the cursor past one row, and says whether that names all four columns. */
static bool read_names(struct csv_cursor *cursor, struct csv_header *header) {
    size_t best[NUMBERS] = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};
    *header = (struct csv_header){cursor->separator};
    cursor->next += *cursor->next == '#'; /* as numpy's savetxt writes a header */
    do {
        struct csv_field field = csv_next_field(cursor);
        for (size_t i = 0; i < NUMBERS && *field.text; i++) {
            for (size_t j = 0; j < COUNT(names[i]) && j <= best[i]; j++) {
                if (!is_name(field.text, names[i][j]))
                    continue;
                header->repeated = j == best[i] ? names[i][j] : header->repeated;
                best[i] = j;
                header->columns[i] = header->column_count;
            }
        }
        header->column_count++;
    } while (!cursor->row_ended);
    return (best[X] | best[Y] | best[WIDTH] | best[HEIGHT]) != SIZE_MAX;
}

static bool take_header(struct parser *parser) {
    for (const char *separator = SEPARATORS; *separator; separator++) {
        struct csv_cursor cursor = {parser->cursor.next, parser->cursor.line, *separator};
        struct csv_header header;
        if (read_names(&cursor, &header)) {
            parser->cursor = cursor;
            parser->header = header;
            return true;
        }
    }
    return false;
}

/* Windows */

/* Moves the cursor past one row, and gives the fields of the four columns. */
static bool read_fields(struct csv_cursor *cursor, const struct csv_header *header,
                        struct csv_field fields[NUMBERS], struct error *error) {
    size_t column = 0, last_filled = 0;
    bool is_total = false;
    do {
        struct csv_field field = csv_next_field(cursor);
        for (size_t i = 0; i < NUMBERS; i++)
            if (header->columns[i] == column)
                fields[i] = field;
        column++;
        last_filled = *field.text ? column : last_filled;
        is_total |= strcasecmp(field.text, "total") == 0 || strcasecmp(field.text, "sum") == 0;
    } while (!cursor->row_ended);
    if (is_total)
        return FAIL(error, "it may be a row of totals; remove it, or give the window another name");
    return last_filled <= header->column_count ||
           FAIL(error,
                "it has %zu fields, but the file has %zu columns; put quotes around a field that "
                "contains the separator",
                last_filled, header->column_count);
}

/* Reads the row at the cursor as a window. The parser changes only if it is one. */
static bool read_window(struct parser *parser, const struct csv_header *header,
                        struct window *window, struct error *error) {
    struct csv_cursor cursor = {parser->cursor.next, parser->cursor.line, header->separator};
    struct decimal_marks marks = parser->marks;
    struct csv_field fields[NUMBERS] = {0};
    double numbers[NUMBERS];
    if (!read_fields(&cursor, header, fields, error))
        return false;
    for (size_t i = 0; i < NUMBERS; i++) {
        if (!*fields[i].text)
            return FAIL(error, "%s is missing; give it in column %zu, or remove the line",
                        meanings[i], header->columns[i] + 1);
        if (!csv_number(&fields[i], parser->cursor.line, i < WIDTH ? -WINDOW_NUMBER_MAX : 1,
                        WINDOW_NUMBER_MAX, &marks, &numbers[i], error)) {
            error_prefix(error, "%s", meanings[i]);
            return false;
        }
    }
    *window = window_at(numbers[X], numbers[Y], numbers[WIDTH], numbers[HEIGHT]);
    parser->cursor = cursor;
    parser->marks = marks;
    return true;
}

/* Whether the row at the cursor is four numbers. Then they are the first window of a file without
 * a header. */
static bool assume_header(struct parser *parser) {
    for (const char *separator = SEPARATORS; *separator; separator++) {
        struct csv_header header = {*separator, {X, Y, WIDTH, HEIGHT}, NUMBERS};
        struct csv_cursor cursor = {parser->cursor.next, 0, *separator};
        struct csv_field fields[NUMBERS] = {0};
        struct error ignored;
        bool numbers = read_fields(&cursor, &header, fields, &ignored);
        for (size_t i = 0; numbers && i < NUMBERS; i++)
            numbers =
                *fields[i].text && !fields[i].text[strspn(fields[i].text, "0123456789+-.,eE")];
        if (numbers) {
            parser->header = header;
            return true;
        }
    }
    return false;
}

/* Lines */

static bool is_blank(const char *line) {
    size_t length = strspn(line, SEPARATORS "\"\xC2\xA0");
    return !line[length] || line[length] == '\n';
}

/* A spreadsheet's error value, such as #N/A or #DIV/0!, is a bad number and not a comment. Excel's
 * line "sep=;" counts as a comment. */
static bool begins_comment(const char *line) {
    line += strspn(line, " ");
    if (*line != '#')
        return strncasecmp(line, "sep=", 4) == 0;
    size_t length = strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0!?");
    return length < 2 || strcspn(line + 1, "\t;,") != length || !line[1 + length];
}

static bool skip_line(struct parser *parser) {
    const char *end = parser->cursor.next + strcspn(parser->cursor.next, "\n");
    parser->cursor.next = end + (*end == '\n');
    parser->cursor.line++;
    return true;
}

static bool check_header(const struct csv_header *header, struct error *error) {
    return !header->repeated ||
           FAIL(error, "two columns are called %s; rename one", header->repeated);
}

/* Reads a line that is not blank. A header may come again, as it does where files were joined. */
static bool read_line(struct parser *parser, struct error *error) {
    bool is_comment = begins_comment(parser->cursor.next);
    struct window window;
    if (!parser->header.separator || !read_window(parser, &parser->header, &window, error)) {
        if (!(is_comment && parser->header.separator) && take_header(parser))
            return check_header(&parser->header, error);
        if (is_comment)
            return skip_line(parser);
        if (parser->header.separator)
            return false;
        if (!parser->first_title_line && assume_header(parser))
            return true;
        if (!parser->first_title_line)
            parser->first_title_line = parser->cursor.line;
        return skip_line(parser);
    }
    if (is_comment)
        return FAIL(error, "it may be a comment, or a window whose name begins with #; remove the "
                           "line, or put the name in quotes");
    if (parser->count == WINDOWS_MAX)
        return FAIL(error, "it is past the limit of %s windows; share them among several outputs",
                    grouped(WINDOWS_MAX).text);
    parser->windows[parser->count++] = window;
    return true;
}

static bool parse(struct parser *parser, struct error *error) {
    while (*parser->cursor.next) {
        size_t line = parser->cursor.line;
        if (is_blank(parser->cursor.next)) {
            skip_line(parser);
        } else if (!read_line(parser, error)) {
            error_prefix(error, "line %zu", line);
            return false;
        }
    }
    if (!parser->header.separator && parser->first_title_line)
        return FAIL(error,
                    "line %zu is not four numbers, and no line names the columns x, y, width and "
                    "height; put those names above the windows, which must be in pixels",
                    parser->first_title_line);
    if (!parser->count)
        return FAIL(error, "it has no windows; give x, y, width and height on a line for each");
    return decimal_marks_check(&parser->marks, parser->header.separator, error);
}

size_t windows_file_read(const char *path, struct window *windows, struct error *error) {
    char *text = text_read(path, FILE_BYTES_MAX, error);
    if (!text)
        return 0;
    struct parser parser = {{text, 1}, .windows = windows};
    bool ok = parse(&parser, error);
    if (!ok)
        error_prefix(error, "%s", path);
    free(text);
    return ok ? parser.count : 0;
}
