#include "client/web/result_routes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/web/view.h"
#include "proto/base/words.h"

static bool read_view(const struct http_request *request, struct view *view, struct error *error) {
    *view = (struct view){0, 0, SIDE_MAX, SIDE_MAX, 1, NAN, NAN, {NAN, NAN}, {NAN, NAN}};
    const struct {
        const char *key;
        double *value;
    } numbers[] = {
        {"x", &view->x},
        {"y", &view->y},
        {"width", &view->width},
        {"height", &view->height},
        {"step", &view->step},
        {"probe_x", &view->probe_x},
        {"probe_y", &view->probe_y},
        {"log", &view->logarithmic},
        {"saturation", &view->marks_saturation},
        {"cuts", &view->has_cuts},
        {"raw_black", &view->black[SIDE_RAW]},
        {"raw_white", &view->white[SIDE_RAW]},
        {"result_black", &view->black[SIDE_RESULT]},
        {"result_white", &view->white[SIDE_RESULT]},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT(numbers); i++)
        ok = parameter_number(request, numbers[i].key, numbers[i].value, error);
    return ok;
}

static bool read_topic(const struct http_request *request, struct topic *topic,
                       struct error *error) {
    const char *text = parameter_text(request, "topic", DEFAULT_STREAM);
    return topic_parse(text, strlen(text), topic, error);
}

/* The parameter `tables` has further outputs, separated by commas. */
static bool read_selection(const struct http_request *request, struct selection *selection,
                           struct error *error) {
    struct topic topic;
    if (!read_topic(request, &topic, error))
        return false;
    *selection = (struct selection){topic.stream, {{"raw"}, topic.output}, SIDES};
    for (const char *name = parameter_text(request, "tables", ""); *name; name += *name == ',') {
        size_t length = strcspn(name, ",");
        if (selection->count == SELECTED_MAX)
            return FAIL(error, "tables: there are more than %d", SELECTED_MAX - SIDES);
        if (!name_parse(name, length, "output", &selection->outputs[selection->count++], error))
            return false;
        name += length;
    }
    return true;
}

/* Returns a reference to the snapshot that the request asks for. If there is none, returns NULL and
 * sets `reply`. */
static struct snapshot *find_snapshot(const struct http_request *request, struct reply *reply) {
    bool is_kept = parameter_text(request, "shot", NULL);
    struct selection selection;
    struct error error;
    struct snapshot *snapshot = NULL;
    uint64_t number = 0;
    if (!read_selection(request, &selection, &error) ||
        !parameter_count(request, is_kept ? "shot" : "seen", &number, &error))
        *reply = reply_refusal(MHD_HTTP_BAD_REQUEST, error.text);
    else if (is_kept && !(snapshot = sampler_table_find(request->samplers, number)))
        *reply =
            reply_refusal(MHD_HTTP_GONE, "the paused frame is no longer available; press Resume");
    else if (!is_kept &&
             !sampler_table_wait(request->samplers, &selection, number, &snapshot, &error))
        *reply = reply_refusal(MHD_HTTP_SERVICE_UNAVAILABLE, error.text);
    else if (!snapshot)
        *reply = reply_text(MHD_HTTP_NO_CONTENT, PLAIN_TEXT, must(strdup("")));
    return snapshot;
}

struct reply get_picture(const struct http_request *request) {
    struct view view;
    struct error error;
    struct reply reply = {0};
    if (!read_view(request, &view, &error))
        return reply_refusal(MHD_HTTP_BAD_REQUEST, error.text);
    struct snapshot *snapshot = find_snapshot(request, &reply);
    if (!snapshot)
        return reply;
    if (parameter_text(request, "keep", NULL))
        sampler_table_keep(request->samplers, snapshot);
    size_t size = 0;
    char *bytes = view_draw(&view, snapshot, &size);
    snapshot_unref(snapshot);
    return reply_bytes(bytes, size);
}

struct reply get_tiff(const struct http_request *request) {
    struct error error;
    struct reply reply = {0};
    int side = word_find(parameter_text(request, "side", "result"), side_names, "side", &error);
    if (side < 0)
        return reply_refusal(MHD_HTTP_BAD_REQUEST, error.text);
    struct snapshot *snapshot = find_snapshot(request, &reply);
    if (!snapshot)
        return reply;
    const struct result_header *header = &snapshot->copies[side].header;
    struct stat status;
    int file = -1;
    if (!snapshot->copies[side].pixels) {
        reply = reply_refusal(MHD_HTTP_NOT_FOUND, "this frame gave no such result");
    } else if (!result_copy_is_image(&snapshot->copies[side])) {
        reply = reply_refusal(MHD_HTTP_BAD_REQUEST,
                              "this result is a table, which a TIFF cannot hold; ask for side=raw, "
                              "or record the tables with `rimlight recv -o FILE.csv`");
    } else if ((file = snapshot_save(snapshot, side, &error)) < 0 || fstat(file, &status)) {
        reply = reply_refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, error.text);
    } else {
        reply = reply_with(MHD_HTTP_OK, "image/tiff",
                           MHD_create_response_from_fd64((uint64_t)status.st_size, file));
        char *name =
            text_format("attachment; filename=\"%s-%s-%llu.tif\"", header->header.stream.text,
                        header->output.text, (unsigned long long)header->header.frame);
        MHD_add_response_header(reply.response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, name);
        free(name);
    }
    snapshot_unref(snapshot);
    return reply;
}

struct reply get_rows(const struct http_request *request) {
    struct row_request wanted = {0};
    struct error error;
    if (!read_topic(request, &wanted.topic, &error) ||
        !parameter_count(request, "row", &wanted.row, &error) ||
        !parameter_count(request, "log", &wanted.log, &error) ||
        !parameter_count(request, "next", &wanted.next, &error))
        return reply_refusal(MHD_HTTP_BAD_REQUEST, error.text);
    struct binary_reply reply;
    binary_reply_begin(&reply);
    bool ok = row_logs_read(request->row_logs, &wanted, &reply, &error);
    size_t size = 0;
    char *bytes = binary_reply_finish(&reply, &size);
    if (ok)
        return reply_bytes(bytes, size);
    free(bytes);
    return reply_refusal(MHD_HTTP_SERVICE_UNAVAILABLE, error.text);
}
