/* Replaces colour results by copies in BGR order, which are made on the pixel workers. All results
 * leave in the order in which they came, whether they needed a copy or not. */
#pragma once

#include "daemon/net/context.h"
#include "daemon/net/result.h"

struct bgr_converter;

/* `on_result` borrows each result. It gets NULL if there was no memory for the copy. */
struct bgr_converter *bgr_converter_create(struct net_context *net,
                                           void (*on_result)(void *context, struct result *result),
                                           void *context);

/* Discards the results that have not left, and waits for copies that have begun. Accepts NULL. */
void bgr_converter_destroy(struct bgr_converter *converter);

/* The caller keeps its reference. `on_result` may be called from inside this call. */
void bgr_converter_add(struct bgr_converter *converter, struct result *result);

/* Whether the converter's queue is full, and has results of `stream`. */
bool bgr_converter_blocks_stream(const struct bgr_converter *converter, const struct name *stream);

size_t bgr_converter_count(const struct bgr_converter *converter);
