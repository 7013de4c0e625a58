/* Tables, the results of measuring stages. A table is a 2-D array of float64 or float32, stored row
 * by row. Its geometry has the rows as its height, which may be 0, and the columns as its width.
 * Its annotations have the names of the columns. Any thread may call. */
#pragma once

#include "proto/value/annotations.h"
#include "proto/value/geometry.h"

enum { TABLE_ROWS_MAX = 1 << 24, TABLE_COLUMNS_MAX = COLUMNS_TEXT_SIZE / 2 };

static inline bool is_table(const struct annotations *annotations) {
    return *annotations->columns;
}

/* Makes a value a table. `columns` is trusted text such as "x y area", which is copied, and
 * `sample` is SAMPLE_F64 or SAMPLE_F32. The other annotations stay as they are. */
void table_init(struct geometry *geometry, struct annotations *annotations, const char *columns,
                enum sample sample, int rows);

/* Sets the height to `rows`, or to `limit` if `rows` exceeds it, and `truncated` to match. */
void table_set_rows(struct geometry *geometry, struct annotations *annotations, uint64_t rows,
                    int limit);

/* Validates an untrusted shape and dtype against the column names, and fills `geometry`. */
bool table_describe(struct geometry *geometry, const struct description *description,
                    const char *columns, struct error *error);

/* Validates an untrusted name, and appends it to `columns`. */
bool columns_append(char columns[COLUMNS_TEXT_SIZE], const char *name, struct error *error);

int columns_count(const char *columns);

/* The names as separate strings. They point into `text`, so do not copy this struct. */
struct column_names {
    int count;
    const char *names[TABLE_COLUMNS_MAX];
    char text[COLUMNS_TEXT_SIZE];
};

void columns_split(const char *columns, struct column_names *split);

/* The index of the column with this name, or -1. */
int columns_find(const char *columns, const char *name);

/* One cell, which must exist. `data` need not be aligned. */
double table_cell(const struct geometry *geometry, const void *data, int row, int column);

/* The unit of a column, in a table whose positions and lengths are in `unit`, which is empty for
 * pixels. Returns NULL for a column that has none. */
const char *column_unit(const char *name, const char *unit);
