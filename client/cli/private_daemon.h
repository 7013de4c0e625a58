/* A rimlightd for one command, on ipc endpoints in a temporary folder that only this user can
 * enter. It ends with this process, however that ends. Only the main thread may call. */
#pragma once

#include "client/common/command.h"

struct private_daemon;

/* Starts it with `flags`, which end in NULL, and waits until it is ready. Call it before there are
 * other threads. STATUS_USAGE means that it refused the flags. Destroy `*daemon` afterwards,
 * whatever this returns. */
enum exit_status private_daemon_start(const char *const *flags, struct private_daemon **daemon,
                                      struct error *error);

/* Its serve address, which lasts as long as it does. */
const char *private_daemon_address(const struct private_daemon *daemon);

/* Stops it, and removes the folder. If it did not end well, its log is shown. Takes NULL too. */
void private_daemon_destroy(struct private_daemon *daemon);
