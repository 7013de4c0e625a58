#include "daemon/net/endpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/net/address.h"
#include "proto/base/quantity.h"
#include "proto/base/words.h"

enum { HWM_DEFAULT = 16, HWM_MAX = 1000 * 1000 };

/* The patterns of one role are consecutive in their enum, and the first is the default. */
static const struct {
    enum socket_pattern first;
    const char *types[4], *keys[8];
} roles[] = {
    [ROLE_INGEST] = {PATTERN_PULL, {"pull", "sub", "rep"}, {"hwm", "curve", "stream"}},
    [ROLE_PUBLISH] = {PATTERN_PUB, {"pub", "push", "req"}, {"hwm", "curve", "topic", "dialect"}},
    [ROLE_SERVE] = {PATTERN_ROUTER, {"router"}, {"hwm", "curve"}},
};

/* Reads TYPE+bind or TYPE+connect. */
static bool read_type(char *text, enum role role, struct endpoint *endpoint, struct error *error) {
    static const char *const ways[] = {"bind", "connect", NULL};
    int type = word_find(strsep(&text, "+"), roles[role].types, "socket type", error);
    int way = type < 0 ? -1 : word_find(text, ways, "connection mode", error);
    if (way < 0)
        return false;
    endpoint->pattern = roles[role].first + (unsigned)type;
    endpoint->connects = way == 1;
    return true;
}

static bool read_key(char *pair, enum role role, struct endpoint *endpoint, struct error *error) {
    static const char *const curves[] = {"auto", "on", "off", NULL};
    const char *typed = strsep(&pair, "="), *value = pair;
    int index = word_find(typed, roles[role].keys, "key", error);
    if (index < 0)
        return false;
    const char *key = roles[role].keys[index];
    if (!value)
        return FAIL(error, "the key %s has no value; write %s=VALUE", key, key);
    if (strcmp(key, "stream") == 0)
        return name_parse(value, strlen(value), "stream", &endpoint->stream, error);
    if (strcmp(key, "topic") == 0)
        return topic_parse(value, strlen(value), &endpoint->topic, error);
    if (strcmp(key, "dialect") == 0)
        return (endpoint->dialect = dialect_find(value, error));
    if (strcmp(key, "curve") == 0) {
        endpoint->curve = (enum curve)(index = word_find(value, curves, "value of curve", error));
        return index >= 0;
    }
    int64_t hwm = 0;
    if (!integer_parse(value, 1, HWM_MAX, &hwm, error)) {
        error_prefix(error, "hwm");
        return false;
    }
    endpoint->hwm = (int)hwm;
    return true;
}

static bool read_address(const char *address, struct endpoint *endpoint, struct error *error) {
    if (!address_check(address, error))
        return false;
    const char *port = strrchr(address, ':') + 1;
    bool any_port = strncmp(address, "tcp:", strlen("tcp:")) == 0 && !port[strspn(port, "0")];
    if (endpoint->connects && (strchr(address, '*') || any_port))
        return FAIL(error, "cannot connect to %.200s; name one peer, without * or port 0", address);
    return snprintf(endpoint->address, ADDRESS_SIZE, "%s", address) < ADDRESS_SIZE ||
           FAIL(error, "%.64s... is past the limit of %d bytes for an address", address,
                ADDRESS_SIZE - 1);
}

static bool read_full_form(char *text, enum role role, struct endpoint *endpoint,
                           struct error *error) {
    bool typed = role != ROLE_SERVE && text[strcspn(text, "+:")] == '+' && strchr(text, ':');
    if (typed && !read_type(strsep(&text, ":"), role, endpoint, error))
        return false;
    bool ok = read_address(strsep(&text, "?"), endpoint, error);
    while (ok && text)
        ok = read_key(strsep(&text, "&"), role, endpoint, error);
    return ok;
}

bool endpoint_parse(const char *text, enum role role, struct endpoint *endpoint,
                    struct error *error) {
    *endpoint = (struct endpoint){.pattern = roles[role].first,
                                  .hwm = HWM_DEFAULT,
                                  .dialect = &dialect_native,
                                  .stream = {DEFAULT_STREAM}};
    char *copy = must(strdup(text));
    bool ok = read_full_form(copy, role, endpoint, error);
    free(copy);
    return ok;
}

struct endpoint_text endpoint_text(const struct endpoint *endpoint) {
    enum role role = ROLE_SERVE;
    while (roles[role].first > endpoint->pattern)
        role--;
    unsigned type = endpoint->pattern - roles[role].first;
    struct endpoint_text out;
    if (type || endpoint->connects)
        snprintf(out.text, sizeof out.text, "%s+%s:%s", roles[role].types[type],
                 endpoint->connects ? "connect" : "bind", endpoint->address);
    else
        snprintf(out.text, sizeof out.text, "%s", endpoint->address);
    return out;
}
