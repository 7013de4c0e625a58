#include "client/hdf5/point_list.h"

#include <stdlib.h>
#include <sys/param.h>

#include "client/hdf5/growing_dataset.h"
#include "client/hdf5/topic_group.h"

struct point_list {
    size_t count;
    struct growing_dataset lists[]; /* `point`, and then each topic's results and losses */
};

/* Of a list after the first. The caller frees it. */
static char *list_name(const struct topic *topics, size_t list) {
    return text_format("%s.%s", group_name(&topics[(list - 1) / 2]).text,
                       list % 2 ? "results" : "lost");
}

void point_list_define(hid_t entry, const struct topic *topics, size_t topic_count) {
    hid_t group = hdf5_create_group(entry, "points", "NXcollection");
    hid_t text = hdf5_text_type(POINT_BYTES_MAX);
    hdf5_close(growing_dataset_define(group, "point", text));
    for (size_t i = 1; i <= 2 * topic_count; i++) {
        char *name = list_name(topics, i);
        hdf5_close(growing_dataset_define(group, name, H5T_NATIVE_INT64));
        free(name);
    }
    hdf5_close(text);
    hdf5_close(group);
}

struct point_list *point_list_create(hid_t entry, const struct topic *topics, size_t topic_count) {
    size_t count = 1 + 2 * topic_count;
    struct point_list *list = must(calloc(1, sizeof *list + count * sizeof *list->lists));
    list->count = count;
    hid_t group = H5Gopen2(entry, "points", H5P_DEFAULT), text = hdf5_text_type(POINT_BYTES_MAX);
    growing_dataset_open(list->lists, group, "point", text);
    for (size_t i = 1; i < count; i++) {
        char *name = list_name(topics, i);
        growing_dataset_open(&list->lists[i], group, name, H5T_NATIVE_INT64);
        list->lists[i].stored = list->lists->stored;
        free(name);
    }
    hdf5_close(text);
    hdf5_close(group);
    return list;
}

void point_list_destroy(struct point_list *list) {
    for (size_t i = 0; list && i < list->count; i++)
        growing_dataset_close(&list->lists[i]);
    free(list);
}

void point_list_add(struct point_list *list, const char *point, const struct point_counts *counts) {
    growing_dataset_add_text(list->lists, point);
    for (size_t i = 1; i < list->count; i += 2, counts++) {
        growing_dataset_add(&list->lists[i], &counts->results, 1);
        growing_dataset_add(&list->lists[i + 1], &(uint64_t){MIN(counts->lost, INT64_MAX)}, 1);
    }
    for (size_t i = 0; i < list->count; i++)
        growing_dataset_write(&list->lists[i]);
}
