/* The daemon as a process: its allocator, its signals, and what it tells systemd. */
#pragma once

#include "daemon/settings/settings.h"

/* Runs until SIGTERM or SIGINT, then finishes the frames that it has taken. SIGHUP reloads. Call it
 * before the process has a second thread. If the device fails, it logs why and exits. */
bool service_run(struct settings *settings, struct error *error);
