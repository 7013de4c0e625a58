/* The routes that give results: pictures, files and rows. Any thread may call. */
#pragma once

#include "client/web/http_request.h"

struct reply get_picture(const struct http_request *request);
struct reply get_tiff(const struct http_request *request);
struct reply get_rows(const struct http_request *request);
