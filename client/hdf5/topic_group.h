/* The NXdata group that holds one topic's results (docs/scans.md). Errors are sticky (library.h).
 */
#pragma once

#include "client/hdf5/compressor.h"
#include "client/hdf5/library.h"
#include "proto/base/name.h"
#include "proto/files/table_record.h"

enum { POINT_BYTES_MAX = 1024 };

/* One result, image or table. It does not own its pointers. */
struct recorded_result {
    struct table_record record; /* an image has no columns, and its pixels are the `cells` */
    uint64_t received_ns, lost_before;
    const char *header, *meta; /* JSON; `meta` may be NULL */
    const char *point;         /* JSON of at most POINT_BYTES_MAX */
    const char *revision;      /* one line of JSON that describes the revision */
};

/* What all results of one group have in common, such as "640x480 uint16 images". */
struct layout_text {
    char text[COLUMNS_TEXT_SIZE + 128];
};
struct layout_text layout_of(const struct recorded_result *result);

/* STREAM.OUTPUT */
struct topic_text group_name(const struct topic *topic);

struct topic_group;

/* Creates what the file lacks for this result: the topic's group, or datasets for new numbers. */
void topic_group_define(hid_t entry, const struct topic *topic,
                        const struct recorded_result *result, struct compressor *compressor);

/* Opens the topic's group, whose results must be like `example`. Keeps `compressor`. */
struct topic_group *topic_group_create(hid_t entry, const struct topic *topic,
                                       const struct recorded_result *example,
                                       struct compressor *compressor);

/* Call this after the compressor has finished. It does not write anything. Accepts NULL. */
void topic_group_destroy(struct topic_group *group);

/* Returns false if the result needs topic_group_define. */
bool topic_group_prepare(struct topic_group *group, const struct recorded_result *result);

/* Adds the result that was prepared. Returns the number of bytes that it has gathered in memory. */
size_t topic_group_add(struct topic_group *group, const struct recorded_result *result);

/* Results become visible in two steps, each followed by a flush of the file. The first writes all
 * but the dataset `frame`. The second writes that. So for a reader, and after a crash, every
 * dataset has at least the results that `frame` has. */
void topic_group_write(struct topic_group *group);
void topic_group_commit(struct topic_group *group);

/* Reads the header of result number `index` from a topic's group. The caller frees it. */
char *topic_group_read_header(hid_t header_ends, hid_t headers, uint64_t index);
