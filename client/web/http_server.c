#include "client/web/http_server.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "client/web/routes.h"

enum {
    CONNECTIONS_MAX = 64,
    IDLE_S = 10,
    HEADERS_MAX = 16 << 10,
    BODY_MAX = 64 << 10,
    HEAP_KEPT_BYTES = 64 << 20
};

struct http_server {
    const char *at;
    struct http_access access;
    struct sampler_table *samplers;
    struct row_logs *row_logs;
    struct MHD_Daemon *mhd;
};

struct upload {
    size_t size;
    char text[];
};

static const char *header_of(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct reply reply) {
    MHD_add_response_header(
        reply.response, "Content-Security-Policy",
        "default-src 'self'; frame-ancestors 'none'; form-action 'none'; base-uri 'none'");
    MHD_add_response_header(reply.response, "Cross-Origin-Resource-Policy", "same-origin");
    MHD_add_response_header(reply.response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(reply.response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    enum MHD_Result result = MHD_queue_response(connection, reply.status, reply.response);
    MHD_destroy_response(reply.response);
    return result;
}

/* Is called when a request's headers have arrived. */
static enum MHD_Result begin(const struct http_request *request, void **state) {
    struct MHD_Connection *connection = request->connection;
    const char *length = header_of(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t size = length ? strtoull(length, NULL, 10) : 0;
    struct error error;
    if (!http_access_admits(request->access, &request->headers, &error))
        return send_reply(connection, reply_refusal(MHD_HTTP_FORBIDDEN, error.text));
    if (header_of(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING))
        return send_reply(
            connection, reply_refusal(MHD_HTTP_LENGTH_REQUIRED, "give the body's Content-Length"));
    if (size > BODY_MAX)
        return send_reply(connection, reply_refusal(MHD_HTTP_CONTENT_TOO_LARGE,
                                                    "the body exceeds the limit of 64 KiB"));
    *state = must(calloc(1, sizeof(struct upload) + size + 1));
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *size, void **state) {
    (void)version;
    struct http_server *server = context;
    struct upload *upload = *state;
    struct http_request request = {
        server->at,
        &server->access,
        server->samplers,
        server->row_logs,
        connection,
        {header_of(connection, MHD_HTTP_HEADER_HOST), header_of(connection, MHD_HTTP_HEADER_ORIGIN),
         header_of(connection, MHD_HTTP_HEADER_AUTHORIZATION),
         header_of(connection, "Sec-Fetch-Site"), strcmp(path, "/") == 0},
        method,
        path};
    if (!upload)
        return begin(&request, state);
    if (*size) {
        memcpy(upload->text + upload->size, data, *size);
        upload->size += *size;
        *size = 0;
        return MHD_YES;
    }
    request.body = upload->text;
    return send_reply(connection, routes_answer(&request));
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code) {
    (void)context, (void)connection, (void)code;
    free(*state);
}

/* Reports an invalid address immediately. A missing daemon is not an error, because it may start
 * later. */
static enum exit_status check_address(const char *at, struct error *error) {
    json_object *status = NULL;
    enum exit_status outcome = remote_status(at, 0, &status, error);
    json_object_put(status);
    return outcome == STATUS_USAGE ? outcome : STATUS_OK;
}

enum exit_status http_server_create(const char *at, const struct arguments *arguments,
                                    struct http_server **server, struct error *error) {
    /* Keep freed memory, or each snapshot would cause page faults on new memory. */
    mallopt(M_MMAP_THRESHOLD, HEAP_KEPT_BYTES / 2);
    mallopt(M_TRIM_THRESHOLD, HEAP_KEPT_BYTES);
    struct http_server *created = *server = must(malloc(sizeof *created));
    *created = (struct http_server){at, .samplers = sampler_table_create(at),
                                    .row_logs = row_logs_create(at)};
    enum exit_status status = check_address(at, error);
    if (status || (status = http_access_open(&created->access, arguments, error)))
        return status;
    created->mhd = MHD_start_daemon(
        MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL |
            MHD_USE_ITC,
        0, NULL, NULL, on_request, created, MHD_OPTION_LISTEN_SOCKET, created->access.socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_S, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADERS_MAX,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
    if (!created->mhd) {
        error_set(error, "cannot start the web server; check `ulimit -u` and `ulimit -n`");
        return STATUS_FAILED;
    }
    if (!created->access.is_loopback)
        say("anyone who can reach %s sees the frames%s", created->access.url,
            created->access.token ? "" : "; without --token-file nobody can make changes");
    return STATUS_OK;
}

void http_server_destroy(struct http_server *server) {
    if (server->mhd)
        MHD_stop_daemon(server->mhd);
    sampler_table_destroy(server->samplers);
    row_logs_destroy(server->row_logs);
    http_access_clear(&server->access);
    free(server);
}

const char *http_server_url(const struct http_server *server) {
    return server->access.url;
}
