/* The routes that change the daemon. The caller has checked that the request may do so. Any thread
 * may call. */
#pragma once

#include "client/web/http_request.h"

struct reply post_set(const struct http_request *request);
struct reply post_add(const struct http_request *request);
struct reply post_remove(const struct http_request *request);
struct reply post_reset(const struct http_request *request);
struct reply post_calibrate(const struct http_request *request);
