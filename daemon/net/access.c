#include "daemon/net/access.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/quantity.h"

/* Returns 32 for an IPv4 address, 128 for an IPv6 address, and 0 for any other text. */
static int read_address(const char *text, struct in6_addr *address) {
    *address = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff}};
    return inet_pton(AF_INET, text, &address->s6_addr[12]) == 1 ? 32
           : inet_pton(AF_INET6, text, address) == 1            ? 128
                                                                : 0;
}

static bool contains(const struct ip_network *network, const struct in6_addr *address) {
    for (int bit = 0; bit < network->bits; bit++)
        if ((network->address.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return true;
}

static bool add_network(struct access *access, char *text, struct error *error) {
    if (access->network_count == NETWORKS_MAX)
        return FAIL(error, "the limit is %d networks; combine them into wider networks",
                    NETWORKS_MAX);
    struct ip_network *network = &access->networks[access->network_count++];
    const char *address = strsep(&text, "/");
    int width = read_address(address, &network->address);
    int64_t bits = width;
    if (!width)
        return FAIL(
            error, "\"%.64s\" is not a numeric address; write one like 192.168.1.20 or 10.0.0.0/24",
            address);
    if (text && !integer_parse(text, 0, width, &bits, error))
        return false;
    network->bits = 128 - width + (int)bits;
    return true;
}

bool access_add_networks(struct access *access, const char *text, struct error *error) {
    char *copy = must(strdup(text)), *rest = NULL, *word = strtok_r(copy, ", \t", &rest);
    bool ok = word || FAIL(error, "it is empty; give a network such as 10.0.0.0/24");
    for (; ok && word; word = strtok_r(NULL, ", \t", &rest))
        ok = add_network(access, word, error);
    free(copy);
    return ok;
}

bool access_add_key(struct access *access, const char *path, bool admin, struct error *error) {
    if (access->key_count == KEYS_MAX)
        return FAIL(error, "the limit is %d keys; let clients share one", KEYS_MAX);
    struct known_key *known = &access->keys[access->key_count++];
    known->admin = admin;
    return key_read(path, KEY_PUBLIC, &known->key, error);
}

static bool listens_on_tcp(const struct endpoint *endpoint) {
    return !endpoint->connects && strncmp(endpoint->address, "tcp://", strlen("tcp://")) == 0;
}

static bool is_exposed(const struct endpoint *endpoint) {
    if (!listens_on_tcp(endpoint))
        return false;
    const char *start = endpoint->address + strlen("tcp://");
    char *host = must(strndup(start, (size_t)(strrchr(start, ':') - start)));
    struct in_addr address;
    bool loopback =
        strcmp(host, "lo") == 0 || strcmp(host, "[::1]") == 0 ||
        (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
    free(host);
    return !loopback;
}

bool access_checks_key(const struct access *access, const struct endpoint *endpoint) {
    return endpoint->curve == CURVE_ON ||
           (endpoint->curve == CURVE_AUTO && (*access->secret.text || access->key_count) &&
            is_exposed(endpoint));
}

bool access_checks_network(const struct access *access, const struct endpoint *endpoint) {
    return access->network_count && is_exposed(endpoint);
}

bool access_check(const struct access *access, const struct endpoint *endpoint,
                  struct error *error) {
    const char *address = endpoint->address;
    if (listens_on_tcp(endpoint) &&
        strncasecmp(address, "tcp://localhost:", strlen("tcp://localhost:")) == 0)
        return FAIL(error,
                    "ZeroMQ cannot listen on a host name; write 127.0.0.1 instead of localhost");
    if (!access_checks_key(access, endpoint))
        return !is_exposed(endpoint) || access->network_count ||
               FAIL(error,
                    "%s is open to other machines; list their networks with `allow`, or give "
                    "`secret-key` and `client-key` (see `rimlight keygen`)",
                    address);
    if (!listens_on_tcp(endpoint))
        return FAIL(
            error,
            "%s cannot have curve=on, which applies only to a tcp address that the daemon binds",
            address);
    return (*access->secret.text && access->key_count) ||
           FAIL(error,
                "%s uses CURVE, so it needs `secret-key` and at least one `client-key` or "
                "`admin-key`",
                address);
}

bool access_has_same_keys(const struct access *a, const struct access *b) {
    return strcmp(a->secret.text, b->secret.text) == 0 &&
           memcmp(a->keys, b->keys, sizeof a->keys) == 0;
}

bool access_allows(const struct access *access, const char *address) {
    struct in6_addr peer;
    for (size_t i = 0; i < access->network_count; i++)
        if (read_address(address, &peer) && contains(&access->networks[i], &peer))
            return true;
    return false;
}

const struct known_key *access_find_key(const struct access *access, const struct key *key) {
    const struct known_key *found = NULL;
    for (size_t i = 0; i < access->key_count; i++)
        if (strcmp(access->keys[i].key.text, key->text) == 0 && (!found || access->keys[i].admin))
            found = &access->keys[i];
    return found;
}
