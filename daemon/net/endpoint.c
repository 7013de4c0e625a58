#include "daemon/net/endpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/net/address.h"
#include "proto/quantity.h"
#include "proto/words.h"

enum { HWM_DEFAULT = 16, HWM_MAX = 1000 * 1000 };

/* A role's patterns follow one another in their enum, the default first. */
static const struct {
    enum socket_pattern first;
    const char *types[4], *keys[3];
} roles[] = {
    [ROLE_INGEST] = {PATTERN_PULL, {"pull", "sub", "rep"}, {"hwm", "stream"}},
    [ROLE_PUBLISH] = {PATTERN_PUB, {"pub", "push"}, {"hwm", "topic"}},
    [ROLE_SERVE] = {PATTERN_ROUTER},
};

/* TYPE+bind or TYPE+connect. */
static bool read_type(char *text, enum role role, struct endpoint *endpoint, struct error *error) {
    static const char *const ways[] = {"bind", "connect", NULL};
    int type = word_find(strsep(&text, "+"), roles[role].types, "socket type", error);
    int way = type < 0 ? -1 : word_find(text, ways, "way to meet peers", error);
    if (way < 0)
        return false;
    endpoint->pattern = roles[role].first + (unsigned)type;
    endpoint->connects = way == 1;
    return true;
}

static bool read_key(char *pair, enum role role, struct endpoint *endpoint, struct error *error) {
    const char *key = strsep(&pair, "="), *value = pair;
    int index = word_find(key, roles[role].keys, "key", error);
    if (index < 0)
        return false;
    if (!value)
        return FAIL(error, "the key %s has no value; write %s=VALUE", key, key);
    if (index > 0)
        return role == ROLE_INGEST
                   ? name_parse(value, strlen(value), "stream", &endpoint->stream, error)
                   : topic_parse(value, strlen(value), &endpoint->topic, error);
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
    if (endpoint->connects && strchr(address, '*'))
        return FAIL(error, "cannot connect to %.200s; name one peer, without *", address);
    return snprintf(endpoint->address, ADDRESS_SIZE, "%s", address) < ADDRESS_SIZE ||
           FAIL(error, "%.64s... is past the limit of %d bytes for an address", address,
                ADDRESS_SIZE - 1);
}

static bool read_full_form(char *text, enum role role, struct endpoint *endpoint,
                           struct error *error) {
    bool typed = text[strcspn(text, "+:")] == '+' && strchr(text, ':');
    if (typed && !read_type(strsep(&text, ":"), role, endpoint, error))
        return false;
    bool ok = read_address(strsep(&text, "?"), endpoint, error);
    while (ok && text)
        ok = read_key(strsep(&text, "&"), role, endpoint, error);
    return ok;
}

bool endpoint_parse(const char *text, enum role role, struct endpoint *endpoint,
                    struct error *error) {
    *endpoint = (struct endpoint){
        .pattern = roles[role].first, .hwm = HWM_DEFAULT, .stream = {DEFAULT_STREAM}};
    if (role == ROLE_SERVE)
        return read_address(text, endpoint, error);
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
