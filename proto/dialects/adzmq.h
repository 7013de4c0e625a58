/* Reads the headers of areaDetector's ADZMQ that are not valid JSON. Any thread may call. */
#pragma once

#include "proto/dialects/dialect.h"

/* Returns the header as an object, which the caller releases with json_object_put. Returns NULL
 * unless the text is laid out as ADZMQ writes it. An attribute whose value cannot be read becomes
 * null. */
json_object *adzmq_parse(const struct bytes *header);
