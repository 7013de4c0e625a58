#include "client/web/routes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "client/common/remote.h"
#include "client/web/metrics.h"
#include "client/web/view.h"
#include "proto/base/embedded.h"
#include "proto/base/quantity.h"
#include "proto/base/words.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define JSON_TEXT "application/json"

enum { REQUEST_MS = 2000, COMPILING_MS = 120 * 1000 };

extern const struct embedded_file page_files[];

static struct reply reply_with(unsigned status, const char *type, struct MHD_Response *response) {
    MHD_add_response_header(must(response), MHD_HTTP_HEADER_CONTENT_TYPE, type);
    return (struct reply){status, response};
}

/* Takes ownership of the text. */
static struct reply reply_text(unsigned status, const char *type, char *text) {
    return reply_with(status, type,
                      MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE));
}

struct reply reply_refusal(unsigned status, const char *cause) {
    return reply_text(status, PLAIN_TEXT, text_format("%s\n", cause));
}

static struct reply reply_failure(rim_code code, const rim_error *cause) {
    return reply_refusal(code == RIM_FAILED || code == RIM_INVALID ? MHD_HTTP_BAD_REQUEST
                                                                   : MHD_HTTP_SERVICE_UNAVAILABLE,
                         cause->text);
}

/* Parameters */

static const char *text_of(const struct http_request *request, const char *key,
                           const char *fallback) {
    const char *text = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, key);
    return text ? text : fallback;
}

/* Leaves the value unchanged if the key is absent. */
static bool read_number(const struct http_request *request, const char *key, double *value,
                        struct error *error) {
    const char *text = text_of(request, key, NULL);
    if (!text || number_parse(text, -1e38, 1e38, value, error))
        return true;
    error_prefix(error, "%s", key);
    return false;
}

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
        {"raw_black", &view->black[SIDE_RAW]},
        {"raw_white", &view->white[SIDE_RAW]},
        {"result_black", &view->black[SIDE_RESULT]},
        {"result_white", &view->white[SIDE_RESULT]},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT(numbers); i++)
        ok = read_number(request, numbers[i].key, numbers[i].value, error);
    return ok;
}

/* Returns a reference to the snapshot that the request asks for. If there is none, returns NULL and
 * sets `reply`. */
static struct snapshot *find_snapshot(const struct http_request *request, struct reply *reply) {
    const char *name = text_of(request, "topic", DEFAULT_STREAM),
               *kept = text_of(request, "shot", NULL);
    struct topic topic;
    struct error error;
    struct snapshot *snapshot = NULL;
    int64_t number = 0;
    if (!topic_parse(name, strlen(name), &topic, &error) ||
        !integer_parse(kept ? kept : text_of(request, "seen", "0"), 0, INT64_C(1) << 53, &number,
                       &error))
        *reply = reply_refusal(MHD_HTTP_BAD_REQUEST, error.text);
    else if (kept && !(snapshot = sampler_table_find(request->samplers, (uint64_t)number)))
        *reply =
            reply_refusal(MHD_HTTP_GONE, "the paused frame is no longer available; press Resume");
    else if (!kept &&
             !sampler_table_wait(request->samplers, &topic, (uint64_t)number, &snapshot, &error))
        *reply = reply_refusal(MHD_HTTP_SERVICE_UNAVAILABLE, error.text);
    else if (!snapshot)
        *reply = reply_text(MHD_HTTP_NO_CONTENT, PLAIN_TEXT, must(strdup("")));
    return snapshot;
}

/* Routes */

static struct reply get_picture(const struct http_request *request) {
    struct view view;
    struct error error;
    struct reply reply = {0};
    if (!read_view(request, &view, &error))
        return reply_refusal(MHD_HTTP_BAD_REQUEST, error.text);
    struct snapshot *snapshot = find_snapshot(request, &reply);
    if (!snapshot)
        return reply;
    if (text_of(request, "keep", NULL))
        sampler_table_keep(request->samplers, snapshot);
    size_t size = 0;
    char *bytes = view_draw(&view, snapshot, &size);
    snapshot_unref(snapshot);
    return reply_with(MHD_HTTP_OK, "application/octet-stream",
                      MHD_create_response_from_buffer(size, bytes, MHD_RESPMEM_MUST_FREE));
}

static struct reply get_tiff(const struct http_request *request) {
    struct error error;
    struct reply reply = {0};
    int side = word_find(text_of(request, "side", "result"), side_names, "side", &error);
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

static struct reply relay(const struct http_request *request,
                          rim_code (*ask)(const char *, int, char **, rim_error *)) {
    char *text = NULL;
    rim_error cause;
    rim_code code = ask(request->at, REQUEST_MS, &text, &cause);
    return code ? reply_failure(code, &cause) : reply_text(MHD_HTTP_OK, JSON_TEXT, text);
}

static struct reply get_status(const struct http_request *request) {
    return relay(request, rim_status);
}

static struct reply get_stages(const struct http_request *request) {
    return relay(request, rim_stages);
}

static struct reply get_metrics(const struct http_request *request) {
    json_object *status = NULL;
    struct error error;
    remote_status(request->at, REQUEST_MS, &status, &error);
    char *text = metrics_write(status);
    json_object_put(status);
    return reply_text(MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
}

/* 401 tells the page that a token would help. */
static struct reply check_access(const struct http_request *request) {
    struct error error;
    if (http_access_allows_change(request->access, &request->headers, &error))
        return (struct reply){0};
    struct reply reply = reply_refusal(
        request->access->token ? MHD_HTTP_UNAUTHORIZED : MHD_HTTP_FORBIDDEN, error.text);
    if (request->access->token)
        MHD_add_response_header(reply.response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    return reply;
}

static struct reply get_access(const struct http_request *request) {
    struct reply refusal = check_access(request);
    return refusal.status ? refusal : reply_text(MHD_HTTP_OK, JSON_TEXT, must(strdup("{}")));
}

static struct reply post_set(const struct http_request *request) {
    struct reply refusal = check_access(request);
    if (refusal.status)
        return refusal;
    uint64_t revision = 0;
    rim_error cause;
    /* Ask for the status first, so that a missing daemon is reported quickly. */ char *status =
        NULL;
    rim_code code = rim_status(request->at, REQUEST_MS, &status, &cause);
    free(status);
    if (!code)
        code = rim_set(request->at, text_of(request, "output", DEFAULT_OUTPUT), request->body,
                       COMPILING_MS, &revision, &cause);
    return code ? reply_failure(code, &cause)
                : reply_text(MHD_HTTP_OK, JSON_TEXT,
                             text_format("{\"revision\":%llu}", (unsigned long long)revision));
}

static struct reply get_file(const struct http_request *request) {
    static const struct embedded_file types[] = {{".html", "text/html; charset=utf-8"},
                                                 {".css", "text/css"},
                                                 {".js", "text/javascript"},
                                                 {".svg", "image/svg+xml"},
                                                 {0}};
    const char *name =
        strcmp(request->path, "/") == 0 ? "index.html" : request->path + (*request->path == '/');
    const char *text = embedded_find(page_files, name);
    return text ? reply_text(MHD_HTTP_OK, embedded_find(types, strrchr(name, '.')),
                             must(strdup(text)))
                : reply_refusal(MHD_HTTP_NOT_FOUND, "there is no such page; the view is at /");
}

struct reply routes_answer(const struct http_request *request) {
    static const struct route {
        const char *path, *method;
        struct reply (*answer)(const struct http_request *request);
    } routes[] = {
        {"/picture", "GET", get_picture}, {"/frame.tif", "GET", get_tiff},
        {"/status", "GET", get_status},   {"/stages", "GET", get_stages},
        {"/metrics", "GET", get_metrics}, {"/access", "GET", get_access},
        {"/set", "POST", post_set},       {NULL, "GET", get_file},
    };
    const struct route *route = routes;
    while (route->path && strcmp(route->path, request->path) != 0)
        route++;
    if (strcmp(route->method, strcmp(request->method, "HEAD") == 0 ? "GET" : request->method) == 0)
        return route->answer(request);
    struct reply reply =
        reply_refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "this path needs another HTTP method");
    MHD_add_response_header(reply.response, MHD_HTTP_HEADER_ALLOW, route->method);
    return reply;
}
