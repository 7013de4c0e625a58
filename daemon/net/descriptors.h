/* Refuses new connections, on every listening socket of the process, when few file descriptors are
 * left. The daemon needs the remaining ones for its pools, its files and the kernel compiler. */
#pragma once

#include "daemon/net/context.h"

struct descriptors;

/* Logs the refusals through on_warning. A process has one at a time. */
struct descriptors *descriptors_create(struct net_context *net);
void descriptors_destroy(struct descriptors *descriptors);
