/* Errors, attributes and groups, on top of libhdf5. Only one thread at a time may call.
 *
 * Errors are sticky. Call hdf5_begin, make any number of calls without checking them, and then call
 * hdf5_check. A call that is given the result of a failed call fails too, and does nothing. */
#pragma once

#include <hdf5.h>

#include "proto/base/base.h"

/* Forgets any earlier failure. */
void hdf5_begin(void);

/* Records a failure that libhdf5 has not seen, unless one is recorded already. */
void hdf5_fail(const char *format, ...) PRINTF(1);

bool hdf5_has_failed(void);

/* Returns false and gives the cause of the first failure, if there was one. */
bool hdf5_check(struct error *error);

/* Closes an identifier of any kind. Accepts 0, and the result of a failed call. */
void hdf5_close(hid_t id);

/* Makes hdf5_close do nothing from now on. After a failed write, closing a file would write
 * libhdf5's cache, which is no longer consistent. */
void hdf5_stop_closing(void);

/* Returns new properties for opening a file without libhdf5's locks, with which a program that
 * reads a file would keep out the one that writes it. */
hid_t hdf5_file_access(void);

/* Whether the failure is that a file is marked as being written. */
bool hdf5_is_open_elsewhere(void);

#define OPEN_ELSEWHERE                                                                             \
    "another program is writing it, or was killed while it did; in the second case, "              \
    "first run `h5clear -s --increment=0` on it"

/* Opens a file for reading, even if it is being written or its writer was killed. */
hid_t hdf5_open_to_read(const char *path);

/* Whether the path leads to a link. It is no failure if it does not. */
bool hdf5_has_link(hid_t place, const char *path);

/* Returns a new type for UTF-8 text of `bytes` bytes, padded with zeros. */
hid_t hdf5_text_type(size_t bytes);

void hdf5_set_attribute(hid_t object, const char *name, const char *text);

/* Returns an attribute's text, or "" if it has none. The caller frees it. */
char *hdf5_get_attribute(hid_t object, const char *name);

/* Creates a group of this NeXus class. Without a name, it is in no group
 * until hdf5_link is called. */
hid_t hdf5_create_group(hid_t parent, const char *name, const char *nexus_class);

/* Puts a new object into a group, after it has reached the file. */
void hdf5_link(hid_t object, hid_t group, const char *name);

/* Creates a dataset that holds one text. */
void hdf5_create_text(hid_t group, const char *name, const char *text);

/* The dataset's length along its first axis. */
uint64_t hdf5_length(hid_t dataset);

/* Reads `count` entries of a dataset that has one axis. */
void hdf5_read_entries(hid_t dataset, hid_t type, uint64_t first, uint64_t count, void *entries);
