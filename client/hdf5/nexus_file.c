#include "client/hdf5/nexus_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/hdf5/nexus_entry.h"
#include "proto/base/clock.h"
#include "proto/files/writer.h"

enum {
    FLUSH_NS = 250 * NS_PER_MS,
    GATHERED_BYTES_MAX = 4 << 20,
    MARGIN_BYTES = 1 << 20,          /* for new datasets, and for libhdf5's indices */
    DATASET_MARGIN_BYTES = 16 << 10, /* all datasets may begin a new chunk at the same result */
    RESERVE_STEP_BYTES = 16 << 20,
};

struct nexus_file {
    char *path, *temporary; /* `temporary` is the hidden name, until the file has its own */
    struct nexus_settings settings;
    int descriptor;  /* -1 until the first result */
    hid_t id, entry; /* 0 while libhdf5 does not have it open */
    struct compressor *compressor;
    struct point_list *points;
    struct layout_text layouts[RECORDING_TOPICS_MAX]; /* empty for a topic without results */
    struct topic_group *groups[RECORDING_TOPICS_MAX];
    struct point_counts counts[RECORDING_TOPICS_MAX];
    bool is_changed, is_broken;
    uint64_t size, reserved, margin, gathered;
    uint64_t flush_due_ns; /* 0 if there is nothing to flush */
};

/* Opening */

/* The caches have fixed sizes, so that memory does not grow with the file. Large images and the
 * headers of groups begin at a page. */
static hid_t access_for_writing(bool defines) {
    enum { METADATA_BYTES = 1 << 20, CHUNK_BYTES = 64 << 10, CHUNK_SLOTS = 31, PAGE_BYTES = 4096 };
    H5PLset_loading_state(0); /* the bitshuffle plugin would rewrite the values of its filter */
    hid_t access = hdf5_file_access();
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    H5Pset_cache(access, 0, CHUNK_SLOTS, CHUNK_BYTES, 1);
    H5Pset_alignment(access, defines ? PAGE_BYTES / 2 : CHUNK_BYTES, PAGE_BYTES);
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(access, &cache);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = METADATA_BYTES;
    H5Pset_mdc_config(access, &cache);
    return access;
}

static struct nexus_file *allocate(const char *path, const struct nexus_settings *settings) {
    struct nexus_file *file = must(malloc(sizeof *file));
    *file = (struct nexus_file){must(strdup(path)), NULL, *settings, .descriptor = -1,
                                .margin = MARGIN_BYTES};
    return file;
}

static struct nexus_file *give_up(struct nexus_file *file) {
    nexus_file_close(file, &(struct error){""});
    return NULL;
}

struct nexus_file *nexus_file_create(const char *path, const struct nexus_settings *settings,
                                     struct error *error) {
    if (!writer_check_path_is_free(path, settings->force, error))
        return NULL;
    struct nexus_file *file = allocate(path, settings);
    file->temporary = writer_temporary_name(path);
    /* This only tries the folder. A recorder that is killed while it waits leaves nothing. */
    int trial = open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (trial >= 0 && !close(trial) && !unlink(file->temporary))
        return file;
    error_set(error, "%s: cannot create it: %s; choose a folder that you can write to", path,
              strerror(errno));
    return give_up(file);
}

struct nexus_file *nexus_file_open(const char *path, struct nexus_settings *settings,
                                   struct error *error) {
    struct nexus_file *file = allocate(path, settings);
    if (access(path, R_OK | W_OK) != 0) {
        error_set(error, "%s: cannot append to it: %s; check its permissions", path,
                  strerror(errno));
        return give_up(file);
    }
    if (!nexus_entry_inspect(path, settings, file->layouts, error)) {
        error_prefix(error, "%s: cannot append to it", path);
        return give_up(file);
    }
    file->settings = *settings;
    return file;
}

static bool check_written(struct nexus_file *file, struct error *error) {
    if (hdf5_check(error))
        return true;
    file->is_broken = true;
    return FAIL(error, "%s: cannot write it: %s; %s", file->path, error->text,
                file->temporary ? "check the disk"
                                : "what was written until a moment ago can be read as after a "
                                  "crash, see \"Recording a scan\" in the manual");
}

static void measure_size(struct nexus_file *file) {
    hsize_t size = 0;
    H5Fget_filesize(file->id, &size);
    file->size = file->reserved = size;
    ssize_t datasets = H5Fget_obj_count(file->id, H5F_OBJ_DATASET | H5F_OBJ_LOCAL);
    file->margin = MARGIN_BYTES + (uint64_t)MAX(datasets, 0) * DATASET_MARGIN_BYTES;
}

/* Opens the datasets as appending will, so that a fault is found before anything is changed. */
static bool try_opening(const struct nexus_file *file, const struct recorded_result *const *results,
                        struct error *error) {
    const struct nexus_settings *settings = &file->settings;
    hid_t id = hdf5_open_to_read(file->path), entry = H5Gopen2(id, "entry", H5P_DEFAULT);
    point_list_destroy(point_list_create(entry, settings->topics, settings->topic_count));
    for (size_t i = 0; i < settings->topic_count; i++)
        if (results[i] && *file->layouts[i].text)
            topic_group_destroy(
                topic_group_create(entry, &settings->topics[i], results[i], file->compressor));
    hdf5_close(entry);
    hdf5_close(id);
    return hdf5_check(error) || FAIL(error, "%s; choose another name", error->text);
}

/* Another recorder may have added to the file since it was last inspected. */
static bool check_append(struct nexus_file *file, const struct recorded_result *const *results,
                         struct error *error) {
    bool ok = nexus_entry_inspect(file->path, &file->settings, file->layouts, error);
    for (size_t i = 0; ok && i < file->settings.topic_count; i++)
        ok = !results[i] || nexus_file_fits(file, i, results[i], error) ||
             FAIL(error, "%s; choose another name", error->text);
    return (ok && try_opening(file, results, error)) ||
           FAIL(error, "%s: cannot append to it: %s", file->path, error->text);
}

static bool open_descriptor(struct nexus_file *file, struct error *error) {
    file->descriptor = file->temporary
                           ? open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                           : open(file->path, O_RDWR | O_CLOEXEC);
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return FAIL(error, "%s: cannot write it: %s; check the folder", file->path,
                    strerror(errno));
    file->size = file->reserved = (uint64_t)status.st_size;
    return true;
}

/* Opens the file through its descriptor, because the user may have renamed it. */
static void open_handles(struct nexus_file *file, unsigned mode) {
    char *path = text_format("/proc/self/fd/%d", file->descriptor);
    hid_t access = access_for_writing(!mode);
    if (!file->size) {
        file->id = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
        file->entry = nexus_entry_create(file->id, &file->settings);
    } else {
        file->id = H5Fopen(path, H5F_ACC_RDWR | mode, access);
        file->entry = H5Gopen2(file->id, "entry", H5P_DEFAULT);
    }
    file->points =
        point_list_create(file->entry, file->settings.topics, file->settings.topic_count);
    measure_size(file);
    hdf5_close(access);
    free(path);
}

static void close_handles(struct nexus_file *file) {
    if (file->is_broken || hdf5_has_failed())
        hdf5_stop_closing();
    for (size_t i = 0; i < file->settings.topic_count; i++) {
        topic_group_destroy(file->groups[i]);
        file->groups[i] = NULL;
    }
    point_list_destroy(file->points);
    hdf5_close(file->entry);
    hdf5_close(file->id);
    file->points = NULL;
    file->id = file->entry = 0;
}

/* Flushing */

static void flush_unless_failed(const struct nexus_file *file) {
    if (!hdf5_has_failed())
        H5Fflush(file->id, H5F_SCOPE_LOCAL);
}

static bool flush(struct nexus_file *file, struct error *error) {
    hdf5_begin();
    compressor_finish(file->compressor);
    for (int step = 0; step < 2; step++) {
        for (size_t i = 0; i < file->settings.topic_count && !hdf5_has_failed(); i++)
            if (file->groups[i])
                (step ? topic_group_commit : topic_group_write)(file->groups[i]);
        flush_unless_failed(file);
    }
    measure_size(file);
    file->flush_due_ns = file->gathered = 0;
    if (!check_written(file, error))
        return false;
    file->is_broken = !writer_give_name(file->descriptor, &file->temporary, file->path,
                                        file->settings.force, error);
    return !file->is_broken;
}

bool nexus_file_flush_if_due(struct nexus_file *file, struct error *error) {
    return !file->flush_due_ns || clock_ns() < file->flush_due_ns || flush(file, error);
}

/* Adding */

/* Only a lack of space counts as a failure, because not every file system can reserve. */
static bool reserve_up_to(struct nexus_file *file, uint64_t end) {
    if (fallocate(file->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)file->reserved,
                  (off_t)(end - file->reserved)) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return false;
    file->reserved = end;
    return true;
}

static bool reserve(struct nexus_file *file, uint64_t bytes, struct error *error) {
    uint64_t end = file->size + bytes + file->margin;
    if (end <= file->reserved || reserve_up_to(file, end + RESERVE_STEP_BYTES) ||
        reserve_up_to(file, end))
        return true;
    if (file->flush_due_ns && !flush(file, error)) /* this replaces the estimate of the size */
        return false;
    return reserve_up_to(file, file->size + bytes + file->margin) ||
           FAIL(error, "%s: cannot write it: %s; %s", file->path, strerror(errno),
                file->temporary ? "free some space, or choose another disk"
                                : "the file is complete up to here; free some space, and append");
}

bool nexus_file_fits(const struct nexus_file *file, size_t topic,
                     const struct recorded_result *result, struct error *difference) {
    const char *before = file->layouts[topic].text;
    const struct topic *names = &file->settings.topics[topic];
    struct layout_text now = layout_of(result);
    return !*before || strcmp(before, now.text) == 0 ||
           FAIL(difference, "%s/%s now gives %s, and the file holds %s", names->stream.text,
                names->output.text, now.text, before);
}

/* Returns false if the file lacks a group or a dataset for these results. */
static bool prepare(struct nexus_file *file, const struct recorded_result *const *results) {
    for (size_t i = 0; i < file->settings.topic_count; i++) {
        if (!results[i])
            continue;
        if (!*file->layouts[i].text)
            return false;
        if (!file->id)
            open_handles(file, H5F_ACC_SWMR_WRITE);
        if (!file->groups[i])
            file->groups[i] = topic_group_create(file->entry, &file->settings.topics[i], results[i],
                                                 file->compressor);
        if (!topic_group_prepare(file->groups[i], results[i]))
            return false;
    }
    return true;
}

/* libhdf5 cannot create groups and datasets in SWMR mode, so the file leaves that mode meanwhile.
 */
static bool define(struct nexus_file *file, const struct recorded_result *const *results,
                   struct error *error) {
    if (!check_written(file, error) || (file->flush_due_ns && !flush(file, error)))
        return false;
    close_handles(file);
    open_handles(file, 0);
    bool has_new_group = false;
    for (size_t i = 0; i < file->settings.topic_count; i++) {
        if (!results[i])
            continue;
        topic_group_define(file->entry, &file->settings.topics[i], results[i], file->compressor);
        has_new_group |= !*file->layouts[i].text;
        file->layouts[i] = layout_of(results[i]);
    }
    if (has_new_group)
        nexus_entry_link(file->entry, &file->settings);
    flush_unless_failed(file);
    close_handles(file);
    if (!hdf5_has_failed())
        prepare(file, results);
    return true;
}

static void add_result(struct nexus_file *file, size_t topic,
                       const struct recorded_result *result) {
    size_t gathered = topic_group_add(file->groups[topic], result);
    file->gathered += gathered;
    file->size += gathered;
    if (!is_table(&result->record.annotations))
        file->size += geometry_bytes(&result->record.geometry);
    file->counts[topic].results++;
    file->counts[topic].lost += result->lost_before;
}

bool nexus_file_add(struct nexus_file *file, const struct recorded_result *const *results,
                    struct error *error) {
    if (!file->compressor)
        file->compressor = compressor_create(file->settings.compression);
    if (file->descriptor < 0 &&
        !((file->temporary || check_append(file, results, error)) && open_descriptor(file, error)))
        return false;
    uint64_t bytes = 0;
    for (size_t i = 0; i < file->settings.topic_count; i++)
        bytes += results[i] ? chunk_bound(geometry_bytes(&results[i]->record.geometry)) : 0;
    if (!reserve(file, bytes, error))
        return false;
    hdf5_begin();
    if (!(prepare(file, results) || define(file, results, error)) || !check_written(file, error) ||
        !reserve(file, bytes, error)) /* again, because the margin may have grown */
        return false;
    for (size_t i = 0; i < file->settings.topic_count; i++)
        if (results[i])
            add_result(file, i, results[i]);
    file->is_changed = true;
    file->flush_due_ns = file->flush_due_ns ? file->flush_due_ns : clock_ns() + FLUSH_NS;
    return check_written(file, error) &&
           ((file->gathered < GATHERED_BYTES_MAX && !file->temporary) || flush(file, error));
}

bool nexus_file_end_point(struct nexus_file *file, const char *point, const uint64_t *lost_after,
                          struct error *error) {
    if (!file->is_changed || file->is_broken)
        return true;
    for (size_t i = 0; i < file->settings.topic_count; i++)
        file->counts[i].lost += lost_after[i];
    hdf5_begin();
    point_list_add(file->points, point, file->counts);
    memset(file->counts, 0, sizeof file->counts);
    return check_written(file, error) && flush(file, error);
}

bool nexus_file_has_topic(const struct nexus_file *file, size_t topic) {
    return *file->layouts[topic].text;
}

bool nexus_file_is_changed(const struct nexus_file *file) {
    return file->is_changed;
}

uint64_t nexus_file_size(const struct nexus_file *file) {
    return file->size;
}

/* Closing */

/* Truncating the file to its own size frees what is still reserved. A network file system may
 * report a failed write only when the file is closed. */
static bool close_descriptor(const struct nexus_file *file, struct error *error) {
    struct stat status;
    bool ok =
        fstat(file->descriptor, &status) == 0 && ftruncate(file->descriptor, status.st_size) == 0;
    return (close(file->descriptor) == 0 && ok) ||
           FAIL(error, "%s: cannot write it: %s; check the disk", file->path, strerror(errno));
}

bool nexus_file_close(struct nexus_file *file, struct error *error) {
    if (!file)
        return true;
    bool ok = file->is_broken || !file->flush_due_ns || flush(file, error);
    compressor_destroy(file->compressor);
    struct error later;
    hdf5_begin();
    close_handles(file);
    ok &= check_written(file, ok ? error : &later);
    ok &= file->descriptor < 0 || close_descriptor(file, ok ? error : &later);
    if (file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    free(file->path);
    free(file);
    return ok;
}
