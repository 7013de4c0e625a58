/* Answers the HTTP requests (docs/web.md). Any thread may call. */
#pragma once

#include <microhttpd.h>

#include "client/web/http_access.h"
#include "client/web/sampler.h"

struct http_request {
    const char *at; /* the daemon's address */
    const struct http_access *access;
    struct sampler_table *samplers;
    struct MHD_Connection *connection;
    struct request_headers headers;
    const char *method, *path, *body;
};

struct reply {
    unsigned status;
    struct MHD_Response *response; /* the caller destroys it */
};

struct reply routes_answer(const struct http_request *request);

/* Makes an error reply that has the cause as plain text. */
struct reply reply_refusal(unsigned status, const char *cause);
