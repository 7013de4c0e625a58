/* The group /entry/points, which has an entry for each point: its JSON, and for each topic the
 * number of results and of lost frames. Errors are sticky (library.h). */
#pragma once

#include "client/hdf5/library.h"
#include "proto/base/name.h"

struct point_list;

struct point_counts {
    uint64_t results, lost;
};

/* Creates the empty group. */
void point_list_define(hid_t entry, const struct topic *topics, size_t topic_count);

/* Opens the group. */
struct point_list *point_list_create(hid_t entry, const struct topic *topics, size_t topic_count);

/* Accepts NULL. */
void point_list_destroy(struct point_list *list);

/* `counts` has an element for each topic. Readers see the entry once the file is flushed. */
void point_list_add(struct point_list *list, const char *point, const struct point_counts *counts);
