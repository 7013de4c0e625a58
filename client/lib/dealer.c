#include "client/lib/dealer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "proto/base/words.h"
#include "proto/wire/key.h"

enum { LINGER_MS = 200, PARTS = 3, PROBE_S = 5, SILENCE_MAX_MS = 30000 };

struct dealer {
    void *context, *socket;
    void *monitor; /* readable once the daemon has closed the connection */
    int events;
    bool lost;
    zmq_msg_t parts[PARTS];
};

static void set_option(void *socket, int option, int value) {
    zmq_setsockopt(socket, option, &value, sizeof value);
}

static void watch(const struct dealer *dealer, void *socket, int operation) {
    int descriptor = -1;
    zmq_getsockopt(socket, ZMQ_FD, &descriptor, &(size_t){sizeof descriptor});
    epoll_ctl(dealer->events, operation, descriptor, &(struct epoll_event){EPOLLIN});
}

static void configure(void *socket, const char *address) {
    /* Credit bounds both queues, so sending never has to wait. */
    set_option(socket, ZMQ_SNDHWM, 0);
    set_option(socket, ZMQ_RCVHWM, 0);
    set_option(socket, ZMQ_IPV6, strchr(address, '[') != NULL);
    /* A machine that loses its power or its cable does not close its connections. */
    set_option(socket, ZMQ_TCP_KEEPALIVE, true);
    set_option(socket, ZMQ_TCP_KEEPALIVE_IDLE, PROBE_S);
    set_option(socket, ZMQ_TCP_KEEPALIVE_INTVL, PROBE_S);
    set_option(socket, ZMQ_TCP_MAXRT, SILENCE_MAX_MS);
}

static bool use_key(void *socket, char *pair, int *given, struct error *error) {
    static const char *const names[] = {"key", "server", NULL};
    int which = word_find(strsep(&pair, "="), names, "key of an address", error);
    struct key key, public = {""};
    if (which < 0 || !key_read(pair ? pair : "", which ? KEY_PUBLIC : KEY_SECRET, &key, error))
        return false;
    *given |= 1 << which;
    bool taken =
        which
            ? zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, key.text, sizeof key.text) == 0
            : zmq_curve_public(public.text, key.text) == 0 &&
                  zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, key.text, sizeof key.text) == 0 &&
                  zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, public.text, sizeof public.text) == 0;
    return taken ||
           FAIL(error, "libzmq does not accept the key in %s; make another with `rimlight keygen`",
                pair);
}

/* ADDRESS, or ADDRESS?key=FILE&server=FILE. */
static bool connect_socket(void *socket, const char *text, struct error *error) {
    char *address = must(strdup(text)), *rest = address;
    int given = 0;
    bool ok = strsep(&rest, "?");
    while (ok && rest)
        ok = use_key(socket, strsep(&rest, "&"), &given, error);
    ok =
        ok &&
        (given == 0 || given == 3 ||
         FAIL(error, "CURVE needs both files, as in %s?key=MINE.key&server=DAEMON.pub", address)) &&
        (zmq_connect(socket, address) == 0 ||
         FAIL(error,
              "\"%s\" is not an address; write one like " DEFAULT_SERVE " or ipc:///tmp/rimlight",
              address));
    free(address);
    return ok;
}

/* libzmq starts OpenPGM with a process's first context and stops it with the last, without a lock.
 * Keeping one context open avoids that race. It costs one descriptor and no thread. */
static void keep_a_context(void) {
    static void *volatile kept;
    kept = zmq_ctx_new();
    (void)kept;
}

rim_code dealer_create(const char *address, int events, struct dealer **created,
                       struct error *error) {
    static const char monitor_address[] = "inproc://monitor";
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, keep_a_context);
    struct dealer *dealer = *created = must(calloc(1, sizeof *dealer));
    dealer->events = events;
    for (int i = 0; i < PARTS; i++)
        zmq_msg_init(&dealer->parts[i]);
    if (events < 0 || !(dealer->context = zmq_ctx_new()) ||
        !(dealer->socket = zmq_socket(dealer->context, ZMQ_DEALER)) ||
        !(dealer->monitor = zmq_socket(dealer->context, ZMQ_PAIR)) ||
        zmq_socket_monitor(dealer->socket, monitor_address, ZMQ_EVENT_DISCONNECTED) != 0 ||
        zmq_connect(dealer->monitor, monitor_address) != 0)
        return FAIL_AS(RIM_FAILED, error, "cannot make a socket: %s; check `ulimit -n`",
                       zmq_strerror(errno));
    configure(dealer->socket, address);
    if (!connect_socket(dealer->socket, address, error))
        return RIM_INVALID;
    watch(dealer, dealer->socket, EPOLL_CTL_ADD);
    watch(dealer, dealer->monitor, EPOLL_CTL_ADD);
    return RIM_OK;
}

void dealer_destroy(struct dealer *dealer, bool linger) {
    if (!dealer)
        return;
    if (dealer->socket) {
        watch(dealer, dealer->socket, EPOLL_CTL_DEL);
        set_option(dealer->socket, ZMQ_LINGER, linger ? LINGER_MS : 0);
        zmq_socket_monitor(dealer->socket, NULL, 0);
        zmq_close(dealer->socket);
    }
    if (dealer->monitor) {
        watch(dealer, dealer->monitor, EPOLL_CTL_DEL);
        zmq_close(dealer->monitor);
    }
    for (int i = 0; i < PARTS; i++)
        zmq_msg_close(&dealer->parts[i]);
    if (dealer->context)
        TEMP_FAILURE_RETRY(zmq_ctx_term(dealer->context));
    free(dealer);
}

static void send_text(void *socket, const char *text, bool more) {
    TEMP_FAILURE_RETRY(
        zmq_send(socket, text, strlen(text), ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)));
}

void dealer_send(struct dealer *dealer, const struct message *message, const char *text,
                 zmq_msg_t *pixels) {
    /* libzmq would deliver the message to the next daemon, which does not know this client. */
    if (dealer_is_lost(dealer))
        return;
    char *first = message_write(message);
    send_text(dealer->socket, first, text);
    free(first);
    if (text)
        send_text(dealer->socket, text, pixels);
    if (!pixels)
        return;
    zmq_msg_t share;
    zmq_msg_init(&share);
    zmq_msg_copy(&share, pixels);
    TEMP_FAILURE_RETRY(zmq_msg_send(&share, dealer->socket, ZMQ_DONTWAIT));
    zmq_msg_close(&share);
}

/* Any parts after the first three are discarded. */
zmq_msg_t *dealer_take(struct dealer *dealer) {
    zmq_msg_t *parts = dealer->parts, surplus;
    for (int i = 0; i < PARTS; i++) {
        zmq_msg_close(&parts[i]);
        zmq_msg_init(&parts[i]);
    }
    zmq_msg_init(&surplus);
    bool ok = true, more = true;
    for (size_t i = 0; ok && more; i++) {
        zmq_msg_t *part = i < PARTS ? &parts[i] : &surplus;
        ok = TEMP_FAILURE_RETRY(zmq_msg_recv(part, dealer->socket, ZMQ_DONTWAIT)) >= 0;
        more = zmq_msg_more(part);
    }
    zmq_msg_close(&surplus);
    return ok ? parts : NULL;
}

bool dealer_is_lost(struct dealer *dealer) {
    dealer->lost =
        dealer->lost || TEMP_FAILURE_RETRY(zmq_recv(dealer->monitor, NULL, 0, ZMQ_DONTWAIT)) >= 0;
    return dealer->lost;
}
