/* Refuses new connections, on every listening socket of the process, when few file descriptors are
 * left. The daemon needs the remaining ones for its pools, its files and the kernel compiler. */
#pragma once

#include "daemon/net/context.h"

struct connection_limit;

/* Logs the refusals through on_warning. A process has one at a time. */
struct connection_limit *connection_limit_create(struct net_context *net);
void connection_limit_destroy(struct connection_limit *connection_limit);

/* Whether a connection may keep this new descriptor, which is -1 if none could be opened. A refusal
 * is logged. Any thread may call. */
bool connection_limit_admits(int descriptor);
