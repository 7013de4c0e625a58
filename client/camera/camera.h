/* Finds and sets up a GenICam camera, through Aravis. Only the main thread may call. */
#pragma once

#include <arv.h>

#include "client/common/arguments.h"

/* Call this first. With `fake`, only Aravis's simulated camera is available, and no network is
 * used. */
void camera_choose_interfaces(bool fake);

void camera_list(void);

/* Opens the camera and configures it as the arguments say. The caller unrefs it. Returns NULL on
 * failure. */
ArvCamera *camera_open(const char *name, const struct arguments *arguments, struct error *error);

/* Returns true if there is no failure. Otherwise sets `error` to "cannot WHAT: cause", and clears
 * the failure. */
bool camera_check(GError **failure, const char *what, struct error *error);

/* Returns the value of --camera, or else the first camera's name, so that a reconnection cannot
 * choose another camera. The caller frees the name. Returns NULL if there is no camera. */
char *camera_choose(const struct arguments *arguments);
