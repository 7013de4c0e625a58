#include "client/record/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/common/remote.h"
#include "client/common/result_layout.h"
#include "client/common/terminal.h"
#include "client/record/file_series.h"
#include "client/record/revision_notes.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"
#include "proto/base/words.h"
#include "proto/files/filetype.h"

enum { APPEND_CHECK_S = 1 };

struct scan {
    const struct arguments *arguments;
    struct nexus_settings settings;
    struct file_series series;
    struct nexus_file *file;
    struct revision_notes revisions[RECORDING_TOPICS_MAX];
    struct point_reader *reader; /* NULL between points */
    const char *point;
    bool has_results; /* whether the file has any of the current point */
};

bool is_scan_name(const char *path) {
    return has_extension(path, "h5") || has_extension(path, "hdf5") || has_extension(path, "nxs");
}

char *scan_parse_point(const char *text, struct error *error) {
    json_object *point = NULL;
    char *shortest = json_parse(text, strlen(text), "point", &point, error)
                         ? must(strdup(json_text(point)))
                         : NULL;
    json_object_put(point);
    if (!shortest)
        error_set(error, "%s; write it like {\"motor\": 1.5}", error->text);
    if (!shortest || strlen(shortest) <= POINT_BYTES_MAX)
        return shortest;
    error_set(error, "the point has %s bytes of JSON, which exceeds the limit of 1 KiB",
              grouped(strlen(shortest)).text);
    free(shortest);
    return NULL;
}

/* Opening */

static bool add_topic(struct nexus_settings *settings, const char *text, struct error *error) {
    if (settings->topic_count == RECORDING_TOPICS_MAX)
        return FAIL(error, "a recording has at most %d topics; use a second file",
                    RECORDING_TOPICS_MAX);
    struct topic *topic = &settings->topics[settings->topic_count++];
    if (!topic_parse(text, strlen(text), topic, error))
        return false;
    for (const struct topic *earlier = settings->topics; earlier < topic; earlier++)
        if (strcmp(group_name(earlier).text, group_name(topic).text) == 0)
            return FAIL(error, "two of the topics would be stored as %s; leave out %s",
                        group_name(topic).text, text);
    return true;
}

static bool read_settings(const struct arguments *arguments, struct nexus_settings *settings,
                          struct error *error) {
    settings->force = arguments->given[OPTION_FORCE];
    if (!is_scan_name(arguments->output))
        return FAIL(error, "%s: the name must end in .h5, .hdf5 or .nxs", arguments->output);
    if (arguments->given[OPTION_APPEND] && (settings->force || arguments->split))
        return FAIL(error, "--append and %s do not go together; give only one",
                    settings->force ? "--force" : "--split");
    int compression = word_find(arguments->compress ? arguments->compress : "none",
                                compression_names, "compression", error);
    if (compression < 0)
        return false;
    settings->compression = compression;
    for (int i = 0; i < arguments->operand_count; i++)
        if (!add_topic(settings, arguments->operands[i], error))
            return false;
    return settings->topic_count || add_topic(settings, DEFAULT_STREAM, error);
}

static bool begin_file(struct scan *scan, struct error *error) {
    const char *path = file_series_next(&scan->series);
    bool may_append = scan->arguments->given[OPTION_APPEND] && scan->series.part == 1;
    scan->file = may_append && access(path, F_OK) == 0
                     ? nexus_file_open(path, &scan->settings, error)
                     : nexus_file_create(path, &scan->settings, error);
    return scan->file;
}

/* A recording may start before its streams do, so an unknown stream is no error. */
static enum exit_status check_topics(const struct scan *scan, struct error *error) {
    const struct arguments *arguments = scan->arguments;
    json_object *status = NULL;
    enum exit_status outcome = remote_status(arguments->at, arguments->timeout_ms, &status, error);
    for (size_t i = 0; !outcome && i < scan->settings.topic_count; i++) {
        const struct topic *topic = &scan->settings.topics[i];
        if (!i || !name_equal(&topic->stream, &topic[-1].stream))
            remote_warn_of_unknown_stream(status, topic->stream.text);
    }
    json_object_put(status);
    struct point_reader *trial = NULL;
    if (!outcome)
        outcome = point_reader_create(arguments, &scan->settings, 0, &trial, error);
    point_reader_destroy(trial);
    return outcome;
}

enum exit_status scan_create(const struct arguments *arguments, struct scan **scan,
                             struct error *error) {
    struct scan *created = *scan = must(calloc(1, sizeof *created));
    created->arguments = arguments;
    if (!read_settings(arguments, &created->settings, error))
        return STATUS_USAGE;
    created->series =
        (struct file_series){arguments->output, arguments->split, created->settings.force};
    if (!file_series_check(&created->series, error) || !begin_file(created, error))
        return STATUS_FAILED;
    return check_topics(created, error);
}

bool scan_close(struct scan *scan, struct error *error) {
    if (!scan)
        return true;
    point_reader_destroy(scan->reader);
    bool ok = nexus_file_close(scan->file, error);
    for (size_t i = 0; i < scan->settings.topic_count; i++)
        revision_notes_clear(&scan->revisions[i]);
    file_series_clear(&scan->series);
    free(scan);
    return ok;
}

const struct nexus_settings *scan_settings(const struct scan *scan) {
    return &scan->settings;
}

const char *scan_path(const struct scan *scan) {
    return scan->series.current;
}

/* Recording */

enum exit_status scan_begin_point(struct scan *scan, uint64_t count, const char *point,
                                  struct error *error) {
    scan->point = point;
    for (size_t i = 0; i < scan->settings.topic_count; i++)
        scan->revisions[i].revision = 0; /* the daemon may have restarted */
    enum exit_status status =
        point_reader_create(scan->arguments, &scan->settings, count, &scan->reader, error);
    if (status) {
        point_reader_destroy(scan->reader);
        scan->reader = NULL;
    }
    return status;
}

static void describe(struct scan *scan, size_t topic, const struct point_frame *given,
                     struct recorded_result *recorded) {
    const rim_result *result = given->results[topic];
    const rim_frame *frame = &result->frame;
    *recorded = (struct recorded_result){
        .received_ns = result->received_ns,
        .lost_before = given->lost_before[topic],
        .header = rim_result_header(result),
        .meta = frame->meta,
        .point = scan->point,
        .revision = revision_notes_describe(&scan->revisions[topic], scan->arguments,
                                            &scan->settings.topics[topic].output, result)};
    if (!result_table(result, &recorded->record))
        recorded->record = (struct table_record){NULL,
                                                 frame->number,
                                                 frame->time_ns,
                                                 result->revision,
                                                 result_geometry(result),
                                                 .cells = result->pixels};
}

static bool begin_next_file(struct scan *scan, const char *reason, struct error *error) {
    static const uint64_t no_losses[RECORDING_TOPICS_MAX];
    if (scan->has_results && !nexus_file_end_point(scan->file, scan->point, no_losses, error))
        return false;
    bool ok = nexus_file_close(scan->file, error);
    scan->file = NULL;
    if (!ok || !begin_file(scan, error))
        return false;
    say("%s%scontinuing in %s", reason, *reason ? "; " : "", scan_path(scan));
    return true;
}

/* All topics go on to the next file at the same frame. */
static bool record_frame(struct scan *scan, const struct point_frame *frame, struct error *error) {
    struct recorded_result described[RECORDING_TOPICS_MAX];
    const struct recorded_result *recorded[RECORDING_TOPICS_MAX] = {0};
    struct error difference = {""};
    uint64_t size = nexus_file_size(scan->file);
    bool fits = true;
    for (size_t i = 0; i < scan->settings.topic_count; i++) {
        if (!frame->results[i])
            continue;
        describe(scan, i, frame, &described[i]);
        recorded[i] = &described[i];
        size += frame->results[i]->size;
        fits = fits && nexus_file_fits(scan->file, i, recorded[i], &difference);
    }
    fits &= !scan->arguments->split || size <= scan->arguments->split;
    bool ok = nexus_file_is_changed(scan->file)
                  ? fits || begin_next_file(scan, difference.text, error)
                  : file_series_remove_old(&scan->series, error);
    ok = ok && nexus_file_add(scan->file, recorded, error);
    scan->has_results |= ok;
    return ok;
}

/* Before anything is appended, this compares a result of each topic with the file. The other topics
 * wait meanwhile, so it gives up on a topic whose result comes much later than the first one. */
static bool check_append(struct scan *scan, stop_check *check, void *context, struct error *error) {
    const struct point_outcome *outcome = point_reader_outcome(scan->reader);
    for (double deadline = INFINITY; !nexus_file_is_changed(scan->file);) {
        struct point_frame frame;
        point_reader_peek(scan->reader, &frame);
        bool has_all = true;
        for (size_t i = 0; i < scan->settings.topic_count; i++) {
            has_all &= frame.results[i] || !nexus_file_has_topic(scan->file, i);
            if (!frame.results[i])
                continue;
            deadline = fmin(deadline, clock_seconds() + APPEND_CHECK_S);
            struct recorded_result described;
            describe(scan, i, &frame, &described);
            if (!nexus_file_fits(scan->file, i, &described, error))
                return FAIL(error, "%s: cannot append to it: %s; choose another name",
                            scan_path(scan), error->text);
        }
        if (has_all || clock_seconds() > deadline || *outcome->failure.text || check(context, 0))
            break;
        point_reader_wait(scan->reader);
    }
    return true;
}

bool scan_record_point(struct scan *scan, stop_check *check, void *context,
                       struct point_outcome *outcome, struct error *error) {
    const struct point_outcome *so_far = point_reader_outcome(scan->reader);
    *outcome = *so_far;
    scan->has_results = false;
    bool ok = check_append(scan, check, context, error);
    int stop = 0;
    for (enum point_step step = POINT_WAITING; ok && step != POINT_ENDED && stop < 2;) {
        if ((stop = check(context, so_far->counts[0].results)))
            point_reader_stop(scan->reader);
        struct point_frame frame;
        step = point_reader_next(scan->reader, &frame);
        ok = step != POINT_FRAME || record_frame(scan, &frame, error);
        if (ok) /* a frame that was not written is not counted */
            *outcome = *so_far;
        ok = ok && nexus_file_flush_if_due(scan->file, error);
    }
    point_reader_destroy(scan->reader);
    scan->reader = NULL;
    struct error later;
    return (!scan->file || nexus_file_end_point(scan->file, scan->point, outcome->lost_after,
                                                ok ? error : &later)) &&
           ok;
}
