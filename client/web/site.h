/* The HTTP server of the live view. It has a thread for each connection. */
#pragma once

#include "client/common/command.h"

struct site;

/* Serves the daemon at `at`, which it keeps, as --listen and --token-file say. Destroy `*site`
 * afterwards, whatever this returns. */
enum exit_status site_create(const char *at, const struct arguments *arguments, struct site **site,
                             struct error *error);

/* Waits for the requests that are under way. */
void site_destroy(struct site *site);

/* It belongs to the site. */
const char *site_url(const struct site *site);
