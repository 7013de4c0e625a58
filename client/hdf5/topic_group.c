#include "client/hdf5/topic_group.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/hdf5/growing_dataset.h"
#include "client/hdf5/image_stack.h"
#include "client/hdf5/number_datasets.h"
#include "proto/wire/header.h"

enum list_id {
    /* These have one entry for each result, and the last three exist only for tables. */
    LIST_FRAME,
    LIST_TIME,
    LIST_RECEIVED,
    LIST_REVISION,
    LIST_LOST,
    LIST_HEADER_END,
    LIST_POINT,
    LIST_ROWS,
    LIST_FIRST_ROW,
    LIST_TRUNCATED,
    /* These are lines of JSON, stored as bytes. */
    LIST_HEADERS,
    LIST_REVISIONS,
    LIST_COLUMNS,
};

static const char *const list_names[LIST_COLUMNS] = {
    "frame", "time_ns", "received_ns", "revision",  "lost_before", "header_end",
    "point", "rows",    "first_row",   "truncated", "headers",     "revisions"};

struct topic_group {
    hid_t id;
    struct image_stack images; /* its id is 0 for tables */
    struct number_datasets *point_numbers, *meta_numbers;
    char *revision; /* the last line of `revisions` */
    int column_count;
    struct growing_dataset lists[]; /* by enum list_id; one that does not exist has the id 0 */
};

struct layout_text layout_of(const struct recorded_result *result) {
    const struct geometry *geometry = &result->record.geometry;
    const struct annotations *table = &result->record.annotations;
    const char *type = sample_names[geometry->encoding.pixel.sample];
    struct layout_text layout;
    if (is_table(table))
        snprintf(layout.text, sizeof layout.text, "%s tables%s%s with the columns %s", type,
                 *table->unit ? " in " : "", table->unit, table->columns);
    else
        snprintf(layout.text, sizeof layout.text, "%dx%d %s%s images", geometry->width,
                 geometry->height, type, geometry->encoding.pixel.channels > 1 ? " colour" : "");
    return layout;
}

struct topic_text group_name(const struct topic *topic) {
    struct topic_text name;
    snprintf(name.text, sizeof name.text, "%s.%s", topic->stream.text, topic->output.text);
    return name;
}

static bool has_list(int list, int column_count) {
    return column_count || list < LIST_ROWS || list > LIST_TRUNCATED;
}

/* The caller closes it. */
static hid_t list_type(int list) {
    return list == LIST_POINT ? hdf5_text_type(POINT_BYTES_MAX)
                              : H5Tcopy(list <= LIST_RECEIVED  ? H5T_NATIVE_UINT64
                                        : list >= LIST_HEADERS ? H5T_NATIVE_UINT8
                                                               : H5T_NATIVE_INT64);
}

/* Creating */

static void define_list(hid_t group, const char *name, hid_t type, const char *unit) {
    hid_t dataset = growing_dataset_define(group, name, type);
    if (unit)
        hdf5_set_attribute(dataset, "units", unit);
    hdf5_close(dataset);
}

static void define_group(hid_t entry, const struct topic *topic,
                         const struct recorded_result *first, struct compressor *compressor) {
    const struct table_record *record = &first->record;
    struct column_names columns;
    columns_split(record->annotations.columns, &columns);
    hid_t group = hdf5_create_group(entry, NULL, "NXdata");
    char *name = text_format("%s/%s", topic->stream.text, topic->output.text);
    hdf5_set_attribute(group, "topic", name);
    free(name);
    hdf5_set_attribute(group, "layout", layout_of(first).text);
    const char *last = columns.count ? columns.names[columns.count - 1] : "data";
    hdf5_set_attribute(group, "signal",
                       columns_find(record->annotations.columns, "x") < 0 ? last : "x");
    for (int list = 0; list < LIST_COLUMNS; list++) {
        hid_t type = list_type(list);
        if (has_list(list, columns.count))
            define_list(group, list_names[list], type,
                        list == LIST_TIME || list == LIST_RECEIVED ? "ns" : NULL);
        hdf5_close(type);
    }
    for (int i = 0; i < columns.count; i++)
        define_list(group, columns.names[i], sample_type(record->geometry.encoding.pixel.sample),
                    column_unit(columns.names[i], record->annotations.unit));
    if (!columns.count)
        image_stack_define(&(struct image_stack){0, compressor, record->geometry}, group,
                           group_name(topic).text);
    hdf5_link(group, entry, group_name(topic).text);
    hdf5_close(group);
}

void topic_group_define(hid_t entry, const struct topic *topic,
                        const struct recorded_result *result, struct compressor *compressor) {
    if (!hdf5_has_link(entry, group_name(topic).text))
        define_group(entry, topic, result, compressor);
    struct topic_group *group = topic_group_create(entry, topic, result, compressor);
    topic_group_prepare(group, result);
    number_datasets_define(group->point_numbers);
    number_datasets_define(group->meta_numbers);
    topic_group_destroy(group);
}

/* Opening */

static uint64_t last_entry(const struct growing_dataset *list) {
    uint64_t entry = 0;
    if (list->stored)
        hdf5_read_entries(list->id, H5T_NATIVE_UINT64, list->stored - 1, 1, &entry);
    return entry;
}

static void shorten(uint64_t *stored, uint64_t length) {
    if (*stored < length)
        hdf5_fail("one of its datasets has been shortened");
    *stored = length;
}

/* After a crash, other datasets can be longer than `frame` says. Those entries are replaced. */
static void find_ends(struct topic_group *group) {
    struct growing_dataset *lists = group->lists;
    for (int list = 0; list < LIST_HEADERS; list++)
        if (lists[list].id)
            shorten(&lists[list].stored, lists[LIST_FRAME].stored);
    if (group->images.id)
        shorten(&group->images.stored, lists[LIST_FRAME].stored);
    shorten(&lists[LIST_HEADERS].stored, last_entry(&lists[LIST_HEADER_END]));
    uint64_t rows = last_entry(&lists[LIST_FIRST_ROW]) + last_entry(&lists[LIST_ROWS]);
    for (int i = 0; i < group->column_count; i++)
        shorten(&lists[LIST_COLUMNS + i].stored, rows);
}

/* Returns the last line, without its end. If it is very long, only its last part is returned. */
static char *read_last_line(const struct growing_dataset *lines) {
    size_t size = MIN(lines->stored, 4 * (size_t)HEADER_BYTES_MAX);
    char *text = must(calloc(size + 1, 1));
    if (size)
        hdf5_read_entries(lines->id, lines->type, lines->stored - size, size - 1, text);
    const char *before = strrchr(text, '\n');
    return before ? memmove(text, before + 1, strlen(before)) : text;
}

struct topic_group *topic_group_create(hid_t entry, const struct topic *topic,
                                       const struct recorded_result *example,
                                       struct compressor *compressor) {
    const struct table_record *record = &example->record;
    struct column_names columns;
    columns_split(record->annotations.columns, &columns);
    struct topic_group *group =
        must(calloc(1, sizeof *group + (LIST_COLUMNS + columns.count) * sizeof *group->lists));
    *group = (struct topic_group){H5Gopen2(entry, group_name(topic).text, H5P_DEFAULT),
                                  {0, compressor, record->geometry},
                                  .column_count = columns.count};
    for (int list = 0; list < LIST_COLUMNS; list++) {
        hid_t type = list_type(list);
        if (has_list(list, columns.count))
            growing_dataset_open(&group->lists[list], group->id, list_names[list], type);
        hdf5_close(type);
    }
    for (int i = 0; i < columns.count; i++)
        growing_dataset_open(&group->lists[LIST_COLUMNS + i], group->id, columns.names[i],
                             sample_type(record->geometry.encoding.pixel.sample));
    if (!columns.count)
        image_stack_open(&group->images, group->id);
    find_ends(group);
    group->revision = read_last_line(&group->lists[LIST_REVISIONS]);
    uint64_t length = group->lists[LIST_FRAME].stored;
    group->point_numbers = number_datasets_create(group->id, "point", length);
    group->meta_numbers = number_datasets_create(group->id, "meta", length);
    return group;
}

void topic_group_destroy(struct topic_group *group) {
    if (!group)
        return;
    number_datasets_destroy(group->point_numbers);
    number_datasets_destroy(group->meta_numbers);
    for (int list = 0; list < LIST_COLUMNS + group->column_count; list++)
        growing_dataset_close(&group->lists[list]);
    hdf5_close(group->images.id);
    hdf5_close(group->id);
    free(group->revision);
    free(group);
}

/* Writing */

/* In JSON a line end can only be white space. Returns the number of bytes. */
static size_t add_line(struct growing_dataset *lines, const char *json) {
    size_t size = strlen(json);
    char *line = growing_dataset_extend(lines, size + 1);
    for (size_t i = 0; i < size; i++)
        line[i] = (char)(json[i] == '\n' || json[i] == '\r' ? ' ' : json[i]);
    line[size] = '\n';
    return size + 1;
}

static void add_count(struct topic_group *group, enum list_id list, uint64_t count) {
    count = list > LIST_RECEIVED ? MIN(count, INT64_MAX) : count;
    growing_dataset_add(&group->lists[list], &count, 1);
}

static size_t add_table(struct topic_group *group, const struct table_record *table) {
    size_t rows = table->geometry.height, cell = group->lists[LIST_COLUMNS].entry_bytes;
    add_count(group, LIST_ROWS, rows);
    add_count(group, LIST_FIRST_ROW, growing_dataset_length(&group->lists[LIST_COLUMNS]));
    add_count(group, LIST_TRUNCATED, table->annotations.truncated);
    for (int i = 0; i < group->column_count; i++) {
        char *column = growing_dataset_extend(&group->lists[LIST_COLUMNS + i], rows);
        for (size_t row = 0; row < rows; row++)
            memcpy(column + row * cell,
                   (const char *)table->cells + (row * group->column_count + i) * cell, cell);
    }
    return rows * group->column_count * cell;
}

bool topic_group_prepare(struct topic_group *group, const struct recorded_result *result) {
    bool has_all = number_datasets_read(group->point_numbers, result->point);
    return number_datasets_read(group->meta_numbers, result->meta) && has_all;
}

size_t topic_group_add(struct topic_group *group, const struct recorded_result *result) {
    const struct table_record *record = &result->record;
    size_t bytes = POINT_BYTES_MAX + LIST_HEADERS * sizeof(uint64_t);
    if (strcmp(group->revision, result->revision) != 0) {
        free(group->revision);
        group->revision = must(strdup(result->revision));
        bytes += add_line(&group->lists[LIST_REVISIONS], result->revision);
    }
    bytes += add_line(&group->lists[LIST_HEADERS], result->header);
    add_count(group, LIST_HEADER_END, growing_dataset_length(&group->lists[LIST_HEADERS]));
    add_count(group, LIST_FRAME, record->frame);
    add_count(group, LIST_TIME, record->time_ns);
    add_count(group, LIST_RECEIVED, result->received_ns);
    add_count(group, LIST_REVISION, record->revision);
    add_count(group, LIST_LOST, result->lost_before);
    growing_dataset_add_text(&group->lists[LIST_POINT], result->point);
    bytes += number_datasets_add(group->point_numbers);
    bytes += number_datasets_add(group->meta_numbers);
    if (group->column_count)
        return bytes + add_table(group, record);
    image_stack_add(&group->images, record->cells);
    return bytes;
}

void topic_group_write(struct topic_group *group) {
    for (int list = LIST_FRAME + 1; list < LIST_COLUMNS + group->column_count; list++)
        growing_dataset_write(&group->lists[list]);
    number_datasets_write(group->point_numbers);
    number_datasets_write(group->meta_numbers);
}

void topic_group_commit(struct topic_group *group) {
    growing_dataset_write(&group->lists[LIST_FRAME]);
}

/* Reading */

char *topic_group_read_header(hid_t header_ends, hid_t headers, uint64_t index) {
    uint64_t ends[2] = {0};
    hdf5_read_entries(header_ends, H5T_NATIVE_UINT64, index ? index - 1 : 0, index ? 2 : 1,
                      index ? ends : ends + 1);
    uint64_t size = ends[1] - ends[0];
    if (!size || size > 8 * (uint64_t)HEADER_BYTES_MAX) /* escapes can make `meta` longer */
        hdf5_fail("a header has an impossible length");
    char *header = must(calloc(hdf5_has_failed() ? 1 : size, 1));
    if (!hdf5_has_failed())
        hdf5_read_entries(headers, H5T_NATIVE_UINT8, ends[0], size - 1, header);
    return header;
}
