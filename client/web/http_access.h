/* Where the site listens, and who may do what there. Any thread may call. */
#pragma once

#include "client/common/command.h"

struct http_access {
    int socket; /* which listens */
    bool is_loopback;
    char url[96];
    char *token; /* or NULL */
};

/* From --listen and --token-file. The socket is the caller's. Clear the gate afterwards, whatever
 * this returns. */
enum exit_status http_access_open(struct http_access *access, const struct arguments *arguments,
                                  struct error *error);
void http_access_clear(struct http_access *access);

/* Headers of a request; NULL where it has none. */
struct request_headers {
    const char *host, *origin, *authorization;
    const char *fetch_site; /* Sec-Fetch-Site */
    bool wants_page;
};

/* Turns away other sites' pages, also those whose name has been pointed at this machine. */
bool http_access_admits(const struct http_access *access, const struct request_headers *headers,
                        struct error *error);

bool http_access_allows_change(const struct http_access *access,
                               const struct request_headers *headers, struct error *error);
