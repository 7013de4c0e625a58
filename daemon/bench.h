/* rimlightd --bench: tunes the chain for this device, and tells people how fast it runs. */
#pragma once

#include "daemon/settings/settings.h"
#include "kernels/runtime/device.h"

bool bench_run(FILE *out, struct device *device, struct chain *chain,
               const struct settings *settings, struct error *error);
