/* An HTTP request, its parameters, and the kinds of reply. Any thread may call. */
#pragma once

#include <microhttpd.h>

#include "client/web/http_access.h"
#include "client/web/row_log.h"
#include "client/web/sampler.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define JSON_TEXT "application/json"

enum { REQUEST_MS = 2000 }; /* how long the daemon may take for a question */

struct http_request {
    const char *at; /* the daemon's address */
    const struct http_access *access;
    struct sampler_table *samplers;
    struct row_logs *row_logs;
    struct MHD_Connection *connection;
    struct request_headers headers;
    const char *method, *path, *body;
};

const char *parameter_text(const struct http_request *request, const char *key,
                           const char *fallback);

/* These leave the value unchanged if the key is absent. */
bool parameter_number(const struct http_request *request, const char *key, double *value,
                      struct error *error);
bool parameter_count(const struct http_request *request, const char *key, uint64_t *value,
                     struct error *error);

struct reply {
    unsigned status;
    struct MHD_Response *response; /* the caller destroys it */
};

struct reply reply_with(unsigned status, const char *type, struct MHD_Response *response);

/* These take ownership of the text or the bytes. */
struct reply reply_text(unsigned status, const char *type, char *text);
struct reply reply_bytes(char *bytes, size_t size);

/* These make an error reply that has the cause as plain text. */
struct reply reply_refusal(unsigned status, const char *cause);
struct reply reply_failure(rim_code code, const rim_error *cause);
