/* The rules that say which peers may connect. Any thread may call. */
#pragma once

#include <netinet/in.h>

#include "daemon/net/endpoint.h"
#include "proto/wire/key.h"

enum { NETWORKS_MAX = 64, KEYS_MAX = 256 };

/* An IPv4 network is stored as IPv4-mapped IPv6. */
struct ip_network {
    struct in6_addr address;
    int bits;
};

struct known_key {
    struct key key;
    bool admin;
};

/* Start with all zeros. */
struct access {
    struct key secret; /* empty if there is none */
    struct ip_network networks[NETWORKS_MAX];
    struct known_key keys[KEYS_MAX];
    size_t network_count, key_count;
};

/* `text` lists networks as ADDRESS or ADDRESS/BITS, separated by commas or spaces. */
bool access_add_networks(struct access *access, const char *text, struct error *error);
bool access_add_key(struct access *access, const char *path, bool admin, struct error *error);

/* Whether the peers of an endpoint are checked by their CURVE key, or by their address. */
bool access_checks_key(const struct access *access, const struct endpoint *endpoint);
bool access_checks_network(const struct access *access, const struct endpoint *endpoint);

/* Fails if other machines can reach the endpoint and neither check protects it. */
bool access_check(const struct access *access, const struct endpoint *endpoint,
                  struct error *error);

bool access_has_same_keys(const struct access *a, const struct access *b);

bool access_allows(const struct access *access, const char *address);

/* Returns a pointer into `access`, or NULL if the key is not listed. */
const struct known_key *access_find_key(const struct access *access, const struct key *key);
