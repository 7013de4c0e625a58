#include "proto/value/table.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "proto/base/name.h"
#include "proto/base/quantity.h"

void table_init(struct geometry *geometry, struct annotations *annotations, const char *columns,
                enum sample sample, int rows) {
    assert(*columns && strlen(columns) < sizeof annotations->columns);
    snprintf(annotations->columns, sizeof annotations->columns, "%s", columns);
    *geometry = (struct geometry){columns_count(columns), rows, {{sample, 1}}};
}

void table_set_rows(struct geometry *geometry, struct annotations *annotations, uint64_t rows,
                    int limit) {
    annotations->truncated = rows > (uint64_t)limit ? rows : 0;
    geometry->height = annotations->truncated ? limit : (int)rows;
}

bool table_describe(struct geometry *geometry, const struct description *description,
                    const char *columns, struct error *error) {
    const char *dtype = description->dtype ? description->dtype : "";
    enum sample sample = strcmp(dtype, sample_names[SAMPLE_F32]) == 0 ? SAMPLE_F32 : SAMPLE_F64;
    int width = columns_count(columns);
    if (strcmp(dtype, sample_names[sample]) != 0)
        return FAIL(error, "a table's dtype must be float64 or float32, not \"%.64s\"", dtype);
    if (description->height > TABLE_ROWS_MAX)
        return FAIL(error, "a table of %s rows exceeds the limit of %s",
                    grouped(description->height).text, grouped(TABLE_ROWS_MAX).text);
    if (description->width != (uint64_t)width || description->channels > 1 || description->stride)
        return FAIL(error, "a table with %d column names must have the shape [rows, %d]", width,
                    width);
    *geometry = (struct geometry){width, (int)description->height, {{sample, 1}}};
    return true;
}

bool columns_append(char columns[COLUMNS_TEXT_SIZE], const char *name, struct error *error) {
    struct name valid;
    size_t used = strlen(columns), space = COLUMNS_TEXT_SIZE - used;
    if (!name_parse(name, strlen(name), "column", &valid, error))
        return false;
    if (columns_find(columns, name) >= 0)
        return FAIL(error, "the table has two columns named \"%s\"", name);
    if (strlen(name) + (used > 0) >= space)
        return FAIL(error, "the column names exceed the limit of %d characters in total",
                    COLUMNS_TEXT_SIZE - 1);
    snprintf(columns + used, space, "%s%s", used ? " " : "", name);
    return true;
}

static const char *next_name(const char *name) {
    name = strchrnul(name, ' ');
    return name + (*name == ' ');
}

int columns_count(const char *columns) {
    int count = 0;
    for (; *columns; columns = next_name(columns))
        count++;
    return count;
}

void columns_split(const char *columns, struct column_names *split) {
    snprintf(split->text, sizeof split->text, "%s", columns);
    split->count = 0;
    for (char *rest = split->text; rest && *rest;)
        split->names[split->count++] = strsep(&rest, " ");
}

int columns_find(const char *columns, const char *name) {
    size_t length = strlen(name);
    for (int index = 0; *columns; index++, columns = next_name(columns))
        if (strcspn(columns, " ") == length && strncmp(columns, name, length) == 0)
            return index;
    return -1;
}

double table_cell(const struct geometry *geometry, const void *data, int row, int column) {
    union {
        double f64;
        float f32;
    } cell = {0};
    size_t size = sample_size(geometry->encoding.pixel.sample);
    memcpy(&cell, (const char *)data + ((size_t)row * geometry->width + column) * size, size);
    return size == sizeof cell.f64 ? cell.f64 : cell.f32;
}

const char *column_unit(const char *name, const char *unit) {
    /* The EPICS bridge has a copy, as LENGTH_COLUMNS. */
    static const char lengths[] =
        "x y max_x max_y sigma_x sigma_y d_major d_minor d_x d_y position "
        "left top width height distance gap";
    if (columns_find(lengths, name) >= 0)
        return *unit ? unit : "px";
    return strcmp(name, "angle") == 0 ? "deg" : NULL;
}
