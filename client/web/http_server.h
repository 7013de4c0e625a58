/* The HTTP server of the live view. It has a thread for each connection. */
#pragma once

#include "client/common/command.h"

struct http_server;

/* Serves the live view of the daemon at `at`, as --listen and --token-file say. Keeps the pointer
 * `at`. Destroy `*server` afterwards, even after a failure. */
enum exit_status http_server_create(const char *at, const struct arguments *arguments,
                                    struct http_server **server, struct error *error);

/* Waits for the requests that are in progress. */
void http_server_destroy(struct http_server *server);

/* The text belongs to the server. */
const char *http_server_url(const struct http_server *server);
