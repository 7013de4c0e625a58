#include "client/web/table_view.h"

#include <sys/param.h>

enum {
    LISTED_ROWS_MAX = 1024,   /* of a table with positions */
    PLOTTED_ROWS_MAX = 65536, /* of a profile or a histogram */
    MARKS_MAX = 20000,
};

void table_view_add_columns(const char *columns, const char *unit, json_object *object) {
    struct column_names split;
    columns_split(columns, &split);
    json_object *names = json_add_list(object, "columns"), *units = json_add_list(object, "units");
    for (int i = 0; i < split.count; i++) {
        const char *own = column_unit(split.names[i], unit);
        json_object_array_add(names, must(json_object_new_string(split.names[i])));
        json_object_array_add(units, must(json_object_new_string(own ? own : "")));
    }
}

struct position_columns {
    int x, y;
};

static bool is_in_view(const struct view *view, const struct result_copy *table,
                       struct position_columns columns, int row) {
    const struct geometry *geometry = &table->header.header.geometry;
    double x = table_cell(geometry, table->pixels, row, columns.x) / table->pixel_size,
           y = table_cell(geometry, table->pixels, row, columns.y) / table->pixel_size;
    /* With few rows all are sent, because an ellipse or a box can reach into the view. */
    return geometry->height <= LISTED_ROWS_MAX || (x >= view->x - 1 && x < view->x + view->width &&
                                                   y >= view->y - 1 && y < view->y + view->height);
}

static void add_marks(const struct view *view, const struct result_copy *table,
                      struct position_columns columns, json_object *object,
                      struct binary_reply *reply) {
    const struct geometry *geometry = &table->header.header.geometry;
    enum sample sample = geometry->encoding.pixel.sample;
    size_t inside = 0, row_bytes = geometry->width * sample_size(sample);
    for (int row = 0; row < geometry->height; row++)
        inside += is_in_view(view, table, columns, row);
    size_t step = MAX(divide_up(inside, MARKS_MAX), 1), seen = 0;
    json_add_count(object, "mark_step", step);
    binary_reply_add_array(reply, object, "marks", sample,
                           divide_up(inside, step) * geometry->width);
    for (int row = 0; row < geometry->height; row++)
        if (is_in_view(view, table, columns, row) && seen++ % step == 0)
            fwrite_unlocked((const char *)table->pixels + row * row_bytes, 1, row_bytes,
                            reply->out);
}

void table_view_add(const struct view *view, const struct result_copy *table, json_object *object,
                    struct binary_reply *reply) {
    const struct geometry *geometry = &table->header.header.geometry;
    const struct annotations *annotations = &table->header.annotations;
    json_add_text(object, "output", table->header.output.text);
    json_add_text(object, "chain", table->chain);
    json_add_count(object, "rows", (uint64_t)geometry->height);
    json_add_count(object, "truncated", annotations->truncated);
    json_add_number(object, "pixel_size", table->pixel_size);
    table_view_add_columns(annotations->columns, annotations->unit, object);

    struct position_columns columns = {columns_find(annotations->columns, "x"),
                                       columns_find(annotations->columns, "y")};
    bool has_positions = columns.x >= 0 && columns.y >= 0;
    size_t rows = MIN(geometry->height, has_positions ? LISTED_ROWS_MAX : PLOTTED_ROWS_MAX);
    enum sample sample = geometry->encoding.pixel.sample;
    binary_reply_add_array(reply, object, "cells", sample, rows * geometry->width);
    fwrite(table->pixels, sample_size(sample), rows * geometry->width, reply->out);
    if (has_positions)
        add_marks(view, table, columns, object, reply);
}
