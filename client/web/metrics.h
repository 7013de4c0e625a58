/* Writes the daemon's status in Prometheus's text format. Any thread may call. */
#pragma once

#include "proto/base/json.h"

/* `status` is NULL if no daemon answers. The caller frees the text. */
char *metrics_write(json_object *status);
