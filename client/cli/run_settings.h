/* Chooses the chain for `rimlight run` from its options and the daemon's settings file, and opens
 * it. Only the main thread may call. */
#pragma once

#include <rimlight-engine.h>

#include "client/common/command.h"

/* An option on the command line overrides the key of the same name in --config. The caller closes
 * `*chain`, which is NULL after a failure. */
enum exit_status run_settings_open_chain(const struct arguments *arguments, rim_chain **chain,
                                         struct error *error);
