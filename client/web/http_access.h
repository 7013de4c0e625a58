/* Opens the web server's socket, and decides which requests are allowed. Any thread may call. */
#pragma once

#include "client/common/command.h"

struct http_access {
    int socket; /* the listening socket */
    bool is_loopback;
    char url[96];
    char *token; /* or NULL */
};

/* Applies --listen and --token-file. The caller owns the socket. Clear `access` afterwards, even
 * after a failure. */
enum exit_status http_access_open(struct http_access *access, const struct arguments *arguments,
                                  struct error *error);
void http_access_clear(struct http_access *access);

/* The headers of a request. An absent header is NULL. */
struct request_headers {
    const char *host, *origin, *authorization;
    const char *fetch_site; /* Sec-Fetch-Site */
    bool wants_page;
};

/* Refuses requests from the pages of other websites, including those whose DNS name has been
 * pointed at this machine. */
bool http_access_admits(const struct http_access *access, const struct request_headers *headers,
                        struct error *error);

bool http_access_allows_change(const struct http_access *access,
                               const struct request_headers *headers, struct error *error);
