/* Runs a rimlightd for one command, on ipc endpoints in a temporary folder that only this user can
 * open. The daemon exits when this process does, even if this process is killed. Only the main
 * thread may call. */
#pragma once

#include "client/common/command.h"

struct private_daemon;

/* Starts the daemon with `flags`, which end in NULL, and waits until it is ready. Call this before
 * other threads start. STATUS_USAGE means that the daemon refused the flags. Destroy `*daemon`
 * afterwards, even after a failure. */
enum exit_status private_daemon_start(const char *const *flags, struct private_daemon **daemon,
                                      struct error *error);

/* Returns the serve address, which belongs to `daemon`. */
const char *private_daemon_address(const struct private_daemon *daemon);

/* Stops the daemon and removes its folder. If the daemon failed, its log is printed. Accepts
 * NULL. */
void private_daemon_destroy(struct private_daemon *daemon);
