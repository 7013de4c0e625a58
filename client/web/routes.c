#include "client/web/routes.h"

#include <stdlib.h>

#include "client/common/remote.h"
#include "client/web/change_routes.h"
#include "client/web/metrics.h"
#include "client/web/result_routes.h"
#include "proto/base/embedded.h"

extern const struct embedded_file page_files[], chart_files[];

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

/* It asks for the status first, so that a missing daemon is reported quickly. */
static struct reply check_change(const struct http_request *request) {
    struct reply refusal = check_access(request);
    if (refusal.status)
        return refusal;
    char *status = NULL;
    rim_error cause;
    rim_code code = rim_status(request->at, REQUEST_MS, &status, &cause);
    free(status);
    return code ? reply_failure(code, &cause) : refusal;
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
    text = text ? text : embedded_find(chart_files, name);
    return text ? reply_text(MHD_HTTP_OK, embedded_find(types, strrchr(name, '.')),
                             must(strdup(text)))
                : reply_refusal(MHD_HTTP_NOT_FOUND, "there is no such page; the view is at /");
}

struct reply routes_answer(const struct http_request *request) {
    static const struct route {
        const char *path;
        struct reply (*answer)(const struct http_request *request);
        bool is_change;
    } routes[] = {
        {"/picture", get_picture},
        {"/frame.tif", get_tiff},
        {"/rows", get_rows},
        {"/status", get_status},
        {"/stages", get_stages},
        {"/metrics", get_metrics},
        {"/access", get_access},
        {"/set", post_set, true},
        {"/add", post_add, true},
        {"/remove", post_remove, true},
        {"/reset", post_reset, true},
        {"/calibrate", post_calibrate, true},
        {NULL, get_file},
    };
    const struct route *route = routes;
    while (route->path && strcmp(route->path, request->path) != 0)
        route++;
    const char *method = route->is_change ? "POST" : "GET";
    if (strcmp(method, strcmp(request->method, "HEAD") == 0 ? "GET" : request->method) != 0) {
        struct reply reply =
            reply_refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "this path needs another HTTP method");
        MHD_add_response_header(reply.response, MHD_HTTP_HEADER_ALLOW, method);
        return reply;
    }
    struct reply refusal = route->is_change ? check_change(request) : (struct reply){0};
    return refusal.status ? refusal : route->answer(request);
}
