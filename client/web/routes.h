/* Answers the HTTP requests (docs/web.md). Any thread may call. */
#pragma once

#include "client/web/http_request.h"

struct reply routes_answer(const struct http_request *request);
