/* Finds and sets up a GenICam camera, through Aravis. Only the main thread may call. */
#pragma once

#include <arv.h>

#include "client/common/arguments.h"

/* Call it first. With `fake`, there is Aravis's simulated camera alone, and no network is touched.
 */
void camera_choose_interfaces(bool fake);

void camera_list(void);

/* The one that the arguments name, set as they say, for the caller to unref; or NULL. */
ArvCamera *camera_open(const char *name, const struct arguments *arguments, struct error *error);

/* Whether there was no failure. Else sets `error`, "cannot WHAT: cause", and clears the failure. */
bool camera_check(GError **failure, const char *what, struct error *error);

/* --camera, or else the first one's name, so that no other is taken for it later. The caller frees
 * it. NULL if there is none. */
char *camera_choose(const struct arguments *arguments);
