/* An endpoint is the type, address and options of one socket. It is written as
 * [TYPE+bind:|TYPE+connect:]ADDRESS[?key=value&...]. Any thread may call. */
#pragma once

#include "proto/dialects/dialect.h"
#include "proto/wire/message.h"

enum { ENDPOINTS_MAX = 16, ADDRESS_SIZE = 256 };

enum role { ROLE_INGEST, ROLE_PUBLISH, ROLE_SERVE };
enum socket_pattern {
    PATTERN_PULL,
    PATTERN_SUB,
    PATTERN_REP,
    PATTERN_PUB,
    PATTERN_PUSH,
    PATTERN_REQ,
    PATTERN_ROUTER
};

enum curve { CURVE_AUTO, CURVE_ON, CURVE_OFF };

struct endpoint {
    enum socket_pattern pattern;
    bool connects; /* otherwise the socket binds */
    char address[ADDRESS_SIZE];
    int hwm; /* high-water mark: how many messages libzmq holds for each peer */
    enum curve curve;
    const struct dialect *dialect; /* publish: the format of the results */
    struct name stream;            /* ingest: the stream of frames that name none */
    struct topic topic;            /* publish: the only topic to send, or empty for all */
    int thread; /* its I/O thread, counted from 1, or 0 to leave the choice to socket_create */
};

struct endpoint_list {
    struct endpoint items[ENDPOINTS_MAX];
    size_t count;
};

struct endpoints {
    struct endpoint_list ingest, publish, serve;
    char local[LOCAL_PATH_SIZE]; /* an absolute path */
};

bool endpoint_parse(const char *text, enum role role, struct endpoint *endpoint,
                    struct error *error);

struct endpoint_text {
    char text[ADDRESS_SIZE + 16];
};

/* Returns the address without the options. The type comes first, unless it is the default. */
struct endpoint_text endpoint_text(const struct endpoint *endpoint);
