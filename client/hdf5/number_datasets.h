/* Gives each number in a series of JSON values a dataset of its own, so that it can be plotted. The
 * number at {"stage": {"x": 1}} goes to PREFIX_stage_x, and that dataset's attribute `key` is
 * PREFIX/stage/x. A value that lacks the number gets NaN. Errors are sticky (library.h). */
#pragma once

#include "client/hdf5/library.h"

enum { NUMBER_DATASETS_MAX = 128, NUMBER_LIST_MAX = 16 };

struct number_datasets;

/* Takes over the group's datasets with this prefix, and continues them after `length` entries.
 * Keeps `group` and `prefix`. */
struct number_datasets *number_datasets_create(hid_t group, const char *prefix, uint64_t length);

/* Accepts NULL. */
void number_datasets_destroy(struct number_datasets *numbers);

/* Reads the numbers of the next entry. `json` may be NULL. Returns false if some of them need a new
 * dataset. */
bool number_datasets_read(struct number_datasets *numbers, const char *json);

/* Creates those datasets. After this, `numbers` can only be destroyed. */
void number_datasets_define(struct number_datasets *numbers);

/* Adds the numbers that were read, as one entry of each dataset. Returns the number of bytes. */
size_t number_datasets_add(struct number_datasets *numbers);

void number_datasets_write(struct number_datasets *numbers);
