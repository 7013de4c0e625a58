/* libzmq can adopt a listening descriptor (ZMQ_USE_FD), but not a connected one. So the new socket
 * adopts a carrier: an eventfd whose value is the connection's descriptor plus one. libzmq finds
 * the carrier readable and calls accept4, and the accept4 in connection_limit.c returns that
 * descriptor. Reading an eventfd clears it, so a connection has exactly one owner at any time. */
#include "daemon/net/handover.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/loop/handle.h"

struct handover {
    struct socket *socket;
    void (*on_connection)(void *context, int connection);
    void *context;
    uv_async_t wake;

    /* These are under the lock. */
    LIST_ENTRY(handover) link;
    int listener;
    int *accepted;
    size_t accepted_count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, handover) handovers;
static _Thread_local struct handover *binding;

/* zmq_bind calls this in place of the C library's function. The descriptor is therefore known
 * before its first connection can be accepted. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
__attribute__((visibility("default"))) int listen(int listener, int backlog) {
    __typeof__(listen) *next = (__typeof__(listen) *)must(dlsym(RTLD_NEXT, "listen"));
    int status = next(listener, backlog);
    if (binding && !status) {
        pthread_mutex_lock(&lock);
        binding->listener = listener;
        pthread_mutex_unlock(&lock);
    }
    return status;
}

bool handover_divert(int listener, int connection) {
    pthread_mutex_lock(&lock);
    struct handover *handover = LIST_FIRST(&handovers);
    while (handover && handover->listener != listener)
        handover = LIST_NEXT(handover, link);
    if (handover) {
        handover->accepted =
            must(reallocarray(handover->accepted, handover->accepted_count + 1, sizeof(int)));
        handover->accepted[handover->accepted_count++] = connection;
        uv_async_send(&handover->wake);
    }
    pthread_mutex_unlock(&lock);
    return handover;
}

static void on_wake(uv_async_t *wake) {
    struct handover *handover = wake->data;
    pthread_mutex_lock(&lock);
    int *accepted = handover->accepted;
    size_t count = handover->accepted_count;
    handover->accepted = NULL;
    handover->accepted_count = 0;
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < count; i++)
        handover->on_connection(handover->context, accepted[i]);
    free(accepted);
}

struct handover *handover_create(struct net_context *net, struct endpoint *endpoint,
                                 void (*on_connection)(void *context, int connection),
                                 void *context, struct error *error) {
    struct handover *handover = must(malloc(sizeof *handover));
    *handover =
        (struct handover){NULL, on_connection, context, .wake.data = handover, .listener = -1};
    must(uv_async_init(net->loop, &handover->wake, on_wake) ? NULL : handover);
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&handovers, handover, link);
    pthread_mutex_unlock(&lock);
    binding = handover;
    handover->socket = socket_create(net, endpoint, (struct socket_option[]){{0}},
                                     &(struct socket_handler){0}, error);
    binding = NULL;
    if (handover->socket && handover->listener >= 0)
        return handover;
    if (handover->socket)
        error_set(error, "cannot take over the connections of %s; use a shared libzmq 4.3",
                  endpoint->address);
    handover_destroy(handover);
    return NULL;
}

void handover_destroy(struct handover *handover) {
    if (!handover)
        return;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(handover, link);
    pthread_mutex_unlock(&lock);
    socket_destroy(handover->socket);
    for (size_t i = 0; i < handover->accepted_count; i++)
        close(handover->accepted[i]);
    free(handover->accepted);
    handle_close_and_free_data(&handover->wake);
}

bool handover_begin(int connection, struct handed_connection *handed) {
    struct stat facts = {0};
    int carrier = fstat(connection, &facts)
                      ? -1
                      : eventfd((unsigned)connection + 1, EFD_CLOEXEC | EFD_NONBLOCK);
    *handed = (struct handed_connection){carrier, connection, facts.st_ino};
    if (carrier < 0)
        close(connection);
    return carrier >= 0;
}

int handover_take(int carrier) {
    eventfd_t value = 0;
    if (eventfd_read(carrier, &value) == 0)
        return (int)value - 1;
    errno = EAGAIN;
    return -1;
}

void handover_cancel(const struct handed_connection *handed) {
    int connection = handover_take(handed->carrier);
    if (connection >= 0)
        close(connection);
}

/* The descriptor's number may have been reused, but then it has another inode. */
bool handover_is_closed(const struct handed_connection *handed) {
    struct stat facts;
    return fstat(handed->connection, &facts) || !S_ISSOCK(facts.st_mode) ||
           facts.st_ino != handed->inode;
}
