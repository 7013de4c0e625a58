#include "daemon/net/listener.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/loop/handle.h"
#include "daemon/net/address.h"

struct listener {
    uv_poll_t poll;
    int socket;
    const char *path;
    void (*on_client)(void *context, int socket);
    void *context;
};

static void on_poll(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct listener *listener = poll->data;
    int socket = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0)
        listener->on_client(listener->context, socket);
}

struct listener *listener_create(struct net_context *net,
                                 void (*on_client)(void *context, int socket), void *context,
                                 struct error *error) {
    const char *path = net->settings.endpoints.local;
    int socket = address_listen(path, error);
    if (socket < 0)
        return NULL;
    struct listener *listener = must(malloc(sizeof *listener));
    *listener = (struct listener){
        .socket = socket, .path = path, .on_client = on_client, .context = context};
    must(uv_poll_init(net->loop, &listener->poll, socket) ? NULL : listener);
    listener->poll.data = listener;
    uv_poll_start(&listener->poll, UV_READABLE, on_poll);
    return listener;
}

void listener_destroy(struct listener *listener) {
    if (!listener)
        return;
    unlink(listener->path);
    handle_close_and_free_data(&listener->poll);
    close(listener->socket);
}
