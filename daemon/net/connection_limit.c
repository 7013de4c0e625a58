/* libzmq accepts connections on its own threads, and has no option that limits their number. When
 * accept4 fails with EMFILE, it aborts on ipc and retries without a pause on tcp. So this file
 * defines accept4, which the dynamic linker then gives to libzmq in place of the C library's. A
 * connection past the limit is closed, and libzmq sees it as a peer that has disconnected. The
 * same function moves connections between sockets for handover.h. */
#include "daemon/net/connection_limit.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/loop/handle.h"
#include "daemon/net/handover.h"
#include "proto/base/quantity.h"

enum {
    RESERVE_SHARE = 4, /* connections leave a quarter of the limit free, */
    RESERVE_MAX = 256, /* or this many descriptors if that is less */
    RETRY_US = 1000,
    WARNING_PERIOD_MS = 10 * 1000, /* a refused peer tries again ten times a second */
};

struct connection_limit {
    struct net_context *net;
    uv_async_t refused;
    uint64_t next_warning_ms;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct connection_limit *current;
static int spare = -1; /* is closed for a moment to refuse a connection when no other is free */

static rlim_t descriptor_limit(void) {
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

/* A new descriptor has the lowest free number, so all the numbers below it are in use. */
static bool is_reserved(int descriptor) {
    rlim_t limit = descriptor_limit();
    return (rlim_t)descriptor >= limit - MIN(limit / RESERVE_SHARE, (rlim_t)RESERVE_MAX);
}

/* A connection that stayed in the queue would keep its listener's thread busy. */
static void refuse_with_spare(int listener) {
    if (spare >= 0)
        close(spare);
    int connection = accept(listener, NULL, NULL);
    if (connection >= 0)
        close(connection);
    else if (errno == EMFILE || errno == ENFILE) /* another thread has taken the free number */
        usleep(RETRY_US);
    spare = eventfd(0, EFD_CLOEXEC);
}

bool connection_limit_admits(int descriptor) {
    if (descriptor >= 0 && !is_reserved(descriptor))
        return true;
    pthread_mutex_lock(&lock);
    if (current)
        uv_async_send(&current->refused);
    pthread_mutex_unlock(&lock);
    return false;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
__attribute__((visibility("default"))) int accept4(int listener, __SOCKADDR_ARG address,
                                                   socklen_t *restrict size, int flags) {
    __typeof__(accept4) *next = (__typeof__(accept4) *)must(dlsym(RTLD_NEXT, "accept4"));
    int connection = next(listener, address, size, flags);
    if (connection < 0 && errno == ENOTSOCK)
        return handover_take(listener);
    if (connection < 0 && errno != EMFILE && errno != ENFILE)
        return -1;
    if (connection < 0) {
        pthread_mutex_lock(&lock);
        refuse_with_spare(listener);
        pthread_mutex_unlock(&lock);
    }
    bool admitted = connection_limit_admits(connection);
    if (admitted && !handover_divert(listener, connection))
        return connection;
    if (!admitted && connection >= 0)
        close(connection);
    errno = ECONNABORTED;
    return -1;
}

static void on_refused(uv_async_t *async) {
    struct connection_limit *connection_limit = async->data;
    const struct net_context *net = connection_limit->net;
    if (uv_now(net->loop) < connection_limit->next_warning_ms)
        return;
    connection_limit->next_warning_ms = uv_now(net->loop) + WARNING_PERIOD_MS;
    struct error warning;
    error_set(&warning,
              "new connections are refused, because the daemon is near its limit of %s open files; "
              "close some clients, or raise `ulimit -n` (LimitNOFILE in a systemd unit)",
              grouped(descriptor_limit()).text);
    net_warn(net, &warning);
}

struct connection_limit *connection_limit_create(struct net_context *net) {
    struct connection_limit *connection_limit = must(malloc(sizeof *connection_limit));
    *connection_limit = (struct connection_limit){net, .refused.data = connection_limit};
    must(uv_async_init(net->loop, &connection_limit->refused, on_refused) ? NULL
                                                                          : connection_limit);
    pthread_mutex_lock(&lock);
    current = connection_limit;
    if (spare < 0)
        spare = eventfd(0, EFD_CLOEXEC);
    pthread_mutex_unlock(&lock);
    return connection_limit;
}

void connection_limit_destroy(struct connection_limit *connection_limit) {
    pthread_mutex_lock(&lock);
    current = NULL;
    pthread_mutex_unlock(&lock);
    handle_close_and_free_data(&connection_limit->refused);
}
