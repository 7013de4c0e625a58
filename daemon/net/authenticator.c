#include "daemon/net/authenticator.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/net/access.h"
#include "daemon/net/connection_limit.h"

/* A socket's ZAP domain says what to check. */
#define BY_KEY "key"
#define BY_NETWORK "network"

enum { VERSION, REQUEST_ID, DOMAIN, ADDRESS, IDENTITY, MECHANISM, CLIENT_KEY };
enum { KEY_BYTES = 32 };

struct authenticator {
    struct net_context *net;
    struct endpoint endpoint;
    struct socket *socket;
    struct connection_limit *connection_limit;
};

struct field {
    char text[64];
};

static struct field field_of(struct parts *parts, size_t index) {
    struct field field = {""};
    if (index < parts->count)
        snprintf(field.text, sizeof field.text, "%.*s", (int)zmq_msg_size(&parts->list[index]),
                 (char *)zmq_msg_data(&parts->list[index]));
    return field;
}

/* Returns the peer's user id, which is "client" or "admin", or NULL if the peer is refused. */
static const char *identify(const struct access *access, struct parts *parts, struct error *error) {
    struct field domain = field_of(parts, DOMAIN), address = field_of(parts, ADDRESS);
    if (strcmp(domain.text, BY_KEY) != 0 && !access_allows(access, address.text)) {
        error_set(error, "refused a peer at %s, because no `allow` lists its address",
                  address.text);
        return NULL;
    }
    if (strcmp(domain.text, BY_NETWORK) == 0)
        return "client";
    struct key key = {""};
    if (parts->count > CLIENT_KEY && zmq_msg_size(&parts->list[CLIENT_KEY]) == KEY_BYTES)
        zmq_z85_encode(key.text, zmq_msg_data(&parts->list[CLIENT_KEY]), KEY_BYTES);
    const struct known_key *known = access_find_key(access, &key);
    if (!known)
        error_set(error, "refused a peer at %s, because no `client-key` lists its key %s",
                  address.text, key.text);
    return !known ? NULL : known->admin ? "admin" : "client";
}

static void on_request(void *context, struct parts *parts) {
    struct authenticator *authenticator = context;
    struct error refusal;
    const char *user = identify(authenticator->net->settings.access, parts, &refusal);
    struct field id = field_of(parts, REQUEST_ID);
    const char *const reply[] = {"1.0", id.text, user ? "200" : "400", "", user ? user : "", ""};
    for (size_t i = 0; i < COUNT(reply); i++)
        socket_send(authenticator->socket, reply[i], strlen(reply[i]), i + 1 < COUNT(reply));
    if (!user)
        net_warn(authenticator->net, &refusal);
}

struct authenticator *authenticator_create(struct net_context *net, struct error *error) {
    struct authenticator *authenticator = must(malloc(sizeof *authenticator));
    *authenticator =
        (struct authenticator){net, {PATTERN_REP, .address = "inproc://zeromq.zap.01"}};
    authenticator->socket =
        socket_create(net, &authenticator->endpoint, (struct socket_option[]){{0}},
                      &(struct socket_handler){authenticator, on_request}, error);
    if (!authenticator->socket) {
        free(authenticator);
        return NULL;
    }
    authenticator->connection_limit = connection_limit_create(net);
    return authenticator;
}

void authenticator_destroy(struct authenticator *authenticator) {
    if (!authenticator)
        return;
    connection_limit_destroy(authenticator->connection_limit);
    socket_destroy(authenticator->socket);
    free(authenticator);
}

bool authenticator_protect(const struct net_context *net, const struct endpoint *endpoint,
                           void *zmq, struct error *error) {
    const struct access *access = net->settings.access;
    bool by_key = access_checks_key(access, endpoint),
         by_network = access_checks_network(access, endpoint);
    const char *domain = !by_key ? BY_NETWORK : by_network ? BY_KEY " and " BY_NETWORK : BY_KEY;
    if (!by_key && !by_network)
        return true;
    return (zmq_setsockopt(zmq, ZMQ_ZAP_DOMAIN, domain, strlen(domain)) == 0 &&
            (!by_key || (zmq_setsockopt(zmq, ZMQ_CURVE_SERVER, &(int){true}, sizeof(int)) == 0 &&
                         zmq_setsockopt(zmq, ZMQ_CURVE_SECRETKEY, access->secret.text,
                                        sizeof access->secret.text) == 0))) ||
           FAIL(error,
                "cannot restrict access to %s: %s; check the secret key, and that libzmq has CURVE",
                endpoint->address, zmq_strerror(errno));
}

/* On an endpoint that does not check keys, a peer can claim any User-Id. */
bool authenticator_is_admin(const struct net_context *net, const struct endpoint *endpoint,
                            const zmq_msg_t *part) {
    const char *user = zmq_msg_gets(part, "User-Id");
    return access_checks_key(net->settings.access, endpoint) && user && strcmp(user, "admin") == 0;
}
