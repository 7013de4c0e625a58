/* One NeXus file of a recording (docs/scans.md). It is written in libhdf5's mode for one writer and
 * several readers (SWMR). Errors name the file. Only one thread may call.
 *
 * Disk space is reserved before it is needed, so a full disk refuses a result and leaves a file
 * that can be closed. After any other failed write, nothing more is written, and the file stays as
 * after a crash. */
#pragma once

#include "client/hdf5/point_list.h"
#include "client/hdf5/topic_group.h"

/* The attribute of /entry that marks a recording, and its value in this format. */
#define FORMAT_ATTRIBUTE "rimlight_format"
#define FORMAT_VERSION "1"

enum { RECORDING_TOPICS_MAX = 16 };

struct nexus_settings {
    struct topic topics[RECORDING_TOPICS_MAX];
    size_t topic_count;
    enum compression compression;
    bool force; /* a new file may replace an old one */
};

struct nexus_file;

/* Makes a file that has a hidden name until its first results can be read. */
struct nexus_file *nexus_file_create(const char *path, const struct nexus_settings *settings,
                                     struct error *error);

/* Checks that results of these topics can be added to a recording. Nothing is changed before the
 * first nexus_file_add. If the settings have no compression, they get the file's. */
struct nexus_file *nexus_file_open(const char *path, struct nexus_settings *settings,
                                   struct error *error);

/* Flushes, closes and frees it. A new file without results is removed. Accepts NULL. */
bool nexus_file_close(struct nexus_file *file, struct error *error);

/* Whether the result is like the topic's earlier ones. If it is not, `difference` says how. */
bool nexus_file_fits(const struct nexus_file *file, size_t topic,
                     const struct recorded_result *result, struct error *difference);

/* Adds the results of one frame. There is an element for each topic, which may be NULL. They must
 * fit, except that the first call for an opened file checks this itself. */
bool nexus_file_add(struct nexus_file *file, const struct recorded_result *const *results,
                    struct error *error);

/* Lists a point, with the results that were added since the last one. `lost_after` has, for each
 * topic, the losses that no result reports. It also flushes. */
bool nexus_file_end_point(struct nexus_file *file, const char *point, const uint64_t *lost_after,
                          struct error *error);

/* Lets readers see what was added, if that has waited long enough. Call it often. */
bool nexus_file_flush_if_due(struct nexus_file *file, struct error *error);

bool nexus_file_has_topic(const struct nexus_file *file, size_t topic);

/* Whether anything has been added since it was created or opened. */
bool nexus_file_is_changed(const struct nexus_file *file);

/* The size that it will have at most, with what has been added. */
uint64_t nexus_file_size(const struct nexus_file *file);
