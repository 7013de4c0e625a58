/* Records the points of a scan into a NeXus file, or a numbered series of them (docs/scans.md).
 * Between two points it has no subscription. Only one thread may call. */
#pragma once

#include "client/record/point_reader.h"

struct scan;

/* Whether a file with this name is an HDF5 file. */
bool is_scan_name(const char *path);

/* Returns a point's JSON in its shortest form, which the caller frees, or NULL if it is not valid
 * or too long. */
char *scan_parse_point(const char *text, struct error *error);

/* The operands are the topics. It also takes --output, --append, --force, --compress, --split,
 * --skip, --at and --timeout, and keeps the pointer. It checks the file and the topics. */
enum exit_status scan_create(const struct arguments *arguments, struct scan **scan,
                             struct error *error);

/* Completes the file, and frees the scan. Accepts NULL. */
bool scan_close(struct scan *scan, struct error *error);

const struct nexus_settings *scan_settings(const struct scan *scan);

/* The file that is being written. */
const char *scan_path(const struct scan *scan);

/* Subscribes. `point` comes from scan_parse_point, and must last until the point has ended. `count`
 * is 0 for a point that ends only when it is stopped. */
enum exit_status scan_begin_point(struct scan *scan, uint64_t count, const char *point,
                                  struct error *error);

/* Is called often, with the first topic's number of results. Returns 1 to end the point with the
 * frames that have arrived, 2 or more to end it at once, and otherwise 0. */
typedef int stop_check(void *context, uint64_t results);

/* Records until the point ends, and unsubscribes. Fills in the outcome even if it fails. A failure
 * that concerns the daemon is only in the outcome, and further points may follow it. */
bool scan_record_point(struct scan *scan, stop_check *check, void *context,
                       struct point_outcome *outcome, struct error *error);
