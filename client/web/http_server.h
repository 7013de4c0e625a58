/* The HTTP server of the live view. It has a thread for each connection. */
#pragma once

#include "client/common/command.h"

struct http_server;

/* Serves the daemon at `at`, which it keeps, as --listen and --token-file say. Destroy `*site`
 * afterwards, whatever this returns. */
enum exit_status http_server_create(const char *at, const struct arguments *arguments,
                                    struct http_server **server, struct error *error);

/* Waits for the requests that are under way. */
void http_server_destroy(struct http_server *server);

/* It belongs to the site. */
const char *http_server_url(const struct http_server *server);
