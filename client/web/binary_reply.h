/* An answer for the page that has arrays: first their bytes, then JSON, and last the size of that
 * JSON as a uint32. The JSON gives each array as {"array": TYPE, "offset": BYTES, "length":
 * ELEMENTS}, where TYPE is numpy's name. Any thread may call, each with its own reply. */
#pragma once

#include <stdio.h>

#include "proto/base/json.h"
#include "proto/value/pixel.h"

/* It must not be moved between the first and the last call. */
struct binary_reply {
    json_object *json;
    FILE *out; /* takes the elements of the last array */
    char *bytes;
    size_t size;
};

void binary_reply_begin(struct binary_reply *reply);

/* Describes an array under `key`. Write its elements to `out` next. */
void binary_reply_add_array(struct binary_reply *reply, json_object *object, const char *key,
                            enum sample sample, size_t length);

/* The caller frees the bytes. */
char *binary_reply_finish(struct binary_reply *reply, size_t *size);
