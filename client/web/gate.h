/* Where the site listens, and who may do what there. Any thread may call. */
#pragma once

#include "client/cli/command.h"

struct gate {
    int socket; /* which listens */
    bool is_loopback;
    char url[96];
    char *token; /* or NULL */
};

/* From --listen and --token-file. The socket is the caller's. Clear the gate afterwards, whatever
 * this returns. */
enum exit_status gate_open(struct gate *gate, const struct arguments *arguments,
                           struct error *error);
void gate_clear(struct gate *gate);

/* Headers of a request; NULL where it has none. */
struct caller {
    const char *host, *origin, *authorization;
    const char *site; /* Sec-Fetch-Site */
    bool wants_page;
};

/* Turns away other sites' pages, also those whose name has been pointed at this machine. */
bool gate_admits(const struct gate *gate, const struct caller *caller, struct error *error);

bool gate_allows_change(const struct gate *gate, const struct caller *caller, struct error *error);
