/* ZMQ_FD is edge-triggered, and any call on the socket can clear the signal while messages are
 * still waiting. So before the event loop sleeps, it asks libzmq for the state of each socket that
 * was used, and it stays awake while there is input to read. */
#include "daemon/net/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/net/address.h"
#include "daemon/net/authenticator.h"
#include "daemon/net/reconnector.h"

enum {
    MESSAGES_PER_ITERATION = 32,
    LINGER_MS = 2000, /* the time to send the last results when the daemon exits */
    PROBE_S = 5,      /* the idle time before TCP checks that the peer is still there */
    /* This is the most that Linux allows, because giving up on a connection loses what the peer has
     * sent meanwhile. */
    PROBES = 127,
    IO_THREAD_IN = 0x15555555, /* a mask of every second I/O thread */
    IO_THREAD_OUT = IO_THREAD_IN << 1,
    IO_THREAD_FIRST_PAIR = 3, /* the first thread of each direction */
};

/* Copying to and from the operating system is most of the daemon's work, so each direction has its
 * own I/O threads. */
static const struct {
    int type;
    uint64_t threads;
} patterns[] = {
    [PATTERN_PULL] = {ZMQ_PULL, IO_THREAD_IN},
    [PATTERN_SUB] = {ZMQ_SUB, IO_THREAD_IN},
    [PATTERN_REP] = {ZMQ_REP, IO_THREAD_IN},
    [PATTERN_PUB] = {ZMQ_XPUB, IO_THREAD_OUT},
    [PATTERN_PUSH] = {ZMQ_PUSH, IO_THREAD_OUT},
    [PATTERN_REQ] = {ZMQ_DEALER, IO_THREAD_OUT},
    [PATTERN_ROUTER] = {ZMQ_ROUTER, IO_THREAD_IN | IO_THREAD_OUT},
};

struct socket {
    void *zmq;
    const struct endpoint *endpoint;
    struct socket_handler handler;
    struct reconnector *reconnector; /* NULL if the socket binds */
    uv_poll_t poll;
    uv_prepare_t prepare;
    uv_idle_t idle;
    int open_handles;
    bool paused;
    bool needs_check; /* it has been used or signalled since libzmq last gave its state */
};

static bool read_message(struct socket *socket) {
    socket->needs_check = true;
    struct parts parts;
    parts.count = 0;
    for (bool more = true; more; parts.count++) {
        zmq_msg_t surplus, *part = parts.count < PARTS_MAX ? &parts.list[parts.count] : &surplus;
        zmq_msg_init(part);
        /* A message arrives whole, so only its first part can be missing. */
        if (TEMP_FAILURE_RETRY(zmq_msg_recv(part, socket->zmq, ZMQ_DONTWAIT)) < 0)
            return false;
        more = zmq_msg_more(part);
        if (part == &surplus)
            zmq_msg_close(part);
    }
    socket->handler.on_message(socket->handler.context, &parts);
    for (size_t i = 0; i < MIN(parts.count, (size_t)PARTS_MAX); i++)
        zmq_msg_close(&parts.list[i]);
    return true;
}

static void read_some(struct socket *socket) {
    if (!socket->handler.on_message)
        return;
    for (int i = 0; i < MESSAGES_PER_ITERATION && !socket->paused && read_message(socket);)
        i++;
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct socket *socket = poll->data;
    socket->needs_check = true;
    read_some(socket);
}

static void on_idle(uv_idle_t *idle) {
    read_some(idle->data);
}

static int read_events(struct socket *socket) {
    int events = 0;
    TEMP_FAILURE_RETRY(zmq_getsockopt(socket->zmq, ZMQ_EVENTS, &events, &(size_t){sizeof events}));
    return events;
}

static void on_prepare(uv_prepare_t *prepare) {
    struct socket *socket = prepare->data;
    /* Asking costs system calls. A reconnector uses the socket without saying so. */
    bool is_asked = socket->needs_check || socket->reconnector;
    socket->needs_check = false;
    bool readable = is_asked && (read_events(socket) & ZMQ_POLLIN) && !socket->paused;
    /* before_sleep may use a socket whose state was already checked, so any work that it does
     * causes another loop iteration. */
    const struct socket_handler *handler = &socket->handler;
    bool worked = handler->before_sleep && handler->before_sleep(handler->context);
    if (readable || worked)
        uv_idle_start(&socket->idle, on_idle);
    else
        uv_idle_stop(&socket->idle);
}

/* libzmq assigns a connection to its least loaded thread, but its load counts are out of date while
 * the endpoints are being opened. So connecting endpoints are assigned to the threads in rotation.
 * A listening socket also counts as load. The serve endpoint therefore avoids the threads on which
 * the other endpoints listen, or those threads would never get a peer. */
static uint64_t choose_threads(struct net_context *net, const struct endpoint *endpoint) {
    uint64_t threads = patterns[endpoint->pattern].threads;
    int per_direction = net->settings.io_threads;
    if (endpoint->thread)
        return (threads & IO_THREAD_FIRST_PAIR) << 2 * (endpoint->thread - 1);
    if (endpoint->connects)
        return (threads & IO_THREAD_FIRST_PAIR) << 2 * (net->connecting++ % per_direction);
    return endpoint->pattern == PATTERN_ROUTER && per_direction > 1
               ? threads & ~IO_THREAD_FIRST_PAIR
               : threads;
}

static void configure(struct socket *socket, struct net_context *net,
                      const struct socket_option *options) {
    enum socket_pattern pattern = socket->endpoint->pattern;
    uint64_t threads = choose_threads(net, socket->endpoint);
    zmq_setsockopt(socket->zmq, ZMQ_AFFINITY, &threads, sizeof threads);
    /* libzmq enforces this limit by disconnecting without a message, so it is set well above
     * --max-frame. */
    int64_t largest = MAX(2 * (int64_t)net->settings.max_frame, 512 << 20);
    zmq_setsockopt(socket->zmq, ZMQ_MAXMSGSIZE, &largest, sizeof largest);
    socket_set(socket, ZMQ_LINGER, LINGER_MS);
    /* A machine that loses power does not close its connections. Without keepalive, a socket that
     * only reads would wait for ever. */
    socket_set(socket, ZMQ_TCP_KEEPALIVE, true);
    socket_set(socket, ZMQ_TCP_KEEPALIVE_IDLE, PROBE_S);
    socket_set(socket, ZMQ_TCP_KEEPALIVE_INTVL, PROBE_S);
    socket_set(socket, ZMQ_TCP_KEEPALIVE_CNT, PROBES);
    for (; options->name; options++)
        socket_set(socket, options->name, options->value);
    if (pattern == PATTERN_SUB)
        zmq_setsockopt(socket->zmq, ZMQ_SUBSCRIBE, "", 0);
}

static bool watch(struct socket *socket, uv_loop_t *loop, struct error *error) {
    int descriptor = -1;
    zmq_getsockopt(socket->zmq, ZMQ_FD, &descriptor, &(size_t){sizeof descriptor});
    int status = uv_poll_init(loop, &socket->poll, descriptor);
    if (status)
        return FAIL(error, "cannot watch %s: %s", socket->endpoint->address, uv_strerror(status));
    uv_prepare_init(loop, &socket->prepare);
    uv_idle_init(loop, &socket->idle);
    socket->poll.data = socket->prepare.data = socket->idle.data = socket;
    socket->open_handles = 3;
    uv_poll_start(&socket->poll, UV_READABLE, on_poll);
    uv_prepare_start(&socket->prepare, on_prepare);
    return true;
}

static bool attach(struct socket *socket, struct net_context *net, struct endpoint *endpoint,
                   struct error *error) {
    void *zmq = socket->zmq;
    if (endpoint->connects) {
        socket->reconnector = reconnector_create(net, endpoint, zmq, error);
        return socket->reconnector && address_connect(zmq, endpoint->address, error);
    }
    if (!address_bind(zmq, endpoint->address, error))
        return false;
    zmq_getsockopt(zmq, ZMQ_LAST_ENDPOINT, endpoint->address, &(size_t){ADDRESS_SIZE});
    return true;
}

struct socket *socket_create(struct net_context *net, struct endpoint *endpoint,
                             const struct socket_option *options,
                             const struct socket_handler *handler, struct error *error) {
    void *zmq = zmq_socket(net->zmq, patterns[endpoint->pattern].type);
    if (!zmq) {
        error_set(error, "cannot open a socket for %s: %s", endpoint->address, zmq_strerror(errno));
        return NULL;
    }
    struct socket *socket = must(malloc(sizeof *socket));
    *socket = (struct socket){zmq, endpoint, *handler, .needs_check = true};
    configure(socket, net, options);
    if (authenticator_protect(net, endpoint, zmq, error) && attach(socket, net, endpoint, error) &&
        watch(socket, net->loop, error))
        return socket;
    reconnector_destroy(socket->reconnector);
    zmq_close(zmq);
    free(socket);
    return NULL;
}

static void on_closed(uv_handle_t *handle) {
    struct socket *socket = handle->data;
    if (!--socket->open_handles)
        free(socket);
}

void socket_destroy(struct socket *socket) {
    if (!socket)
        return;
    uv_close((uv_handle_t *)&socket->poll, on_closed);
    uv_close((uv_handle_t *)&socket->prepare, on_closed);
    uv_close((uv_handle_t *)&socket->idle, on_closed);
    if (!socket->endpoint->connects)
        address_remove(socket->endpoint->address);
    reconnector_destroy(socket->reconnector);
    zmq_close(socket->zmq);
}

const struct endpoint *socket_endpoint(const struct socket *socket) {
    return socket->endpoint;
}

void socket_set(struct socket *socket, int name, int value) {
    socket->needs_check = true;
    zmq_setsockopt(socket->zmq, name, &value, sizeof value);
}

void socket_pause(struct socket *socket, bool paused) {
    socket->needs_check |= socket->paused && !paused;
    socket->paused = paused;
}

void socket_drain(struct socket *socket, size_t limit) {
    socket_refresh(socket);
    while (limit && read_message(socket))
        limit--;
}

void socket_refresh(struct socket *socket) {
    socket->needs_check = true;
    read_events(socket);
}

static int send_flags(bool more) {
    return ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0);
}

bool socket_send(struct socket *socket, const void *data, size_t size, bool more) {
    socket->needs_check = true;
    return TEMP_FAILURE_RETRY(zmq_send(socket->zmq, data, size, send_flags(more))) >= 0;
}

bool socket_send_part(struct socket *socket, zmq_msg_t *part, bool more) {
    socket->needs_check = true;
    return TEMP_FAILURE_RETRY(zmq_msg_send(part, socket->zmq, send_flags(more))) >= 0;
}
