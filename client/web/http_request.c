#include "client/web/http_request.h"

#include <string.h>

#include "client/web/page_number.h"
#include "proto/base/quantity.h"

const char *parameter_text(const struct http_request *request, const char *key,
                           const char *fallback) {
    const char *text = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, key);
    return text ? text : fallback;
}

bool parameter_number(const struct http_request *request, const char *key, double *value,
                      struct error *error) {
    const char *text = parameter_text(request, key, NULL);
    if (!text || number_parse(text, -1e38, 1e38, value, error))
        return true;
    error_prefix(error, "%s", key);
    return false;
}

bool parameter_count(const struct http_request *request, const char *key, uint64_t *value,
                     struct error *error) {
    const char *text = parameter_text(request, key, NULL);
    if (!text || integer_parse(text, 0, PAGE_NUMBER_MAX, (int64_t *)value, error))
        return true;
    error_prefix(error, "%s", key);
    return false;
}

struct reply reply_with(unsigned status, const char *type, struct MHD_Response *response) {
    MHD_add_response_header(must(response), MHD_HTTP_HEADER_CONTENT_TYPE, type);
    return (struct reply){status, response};
}

struct reply reply_text(unsigned status, const char *type, char *text) {
    return reply_with(status, type,
                      MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE));
}

struct reply reply_refusal(unsigned status, const char *cause) {
    return reply_text(status, PLAIN_TEXT, text_format("%s\n", cause));
}

struct reply reply_failure(rim_code code, const rim_error *cause) {
    return reply_refusal(code == RIM_FAILED || code == RIM_INVALID ? MHD_HTTP_BAD_REQUEST
                                                                   : MHD_HTTP_SERVICE_UNAVAILABLE,
                         cause->text);
}

struct reply reply_bytes(char *bytes, size_t size) {
    return reply_with(MHD_HTTP_OK, "application/octet-stream",
                      MHD_create_response_from_buffer(size, bytes, MHD_RESPMEM_MUST_FREE));
}
