#include "daemon/net/address.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <zmq.h>

#include "proto/base/quantity.h"

enum { PATH_LENGTH_MAX = sizeof((struct sockaddr_un){0}).sun_path - 1 };

static const char *after(const char *scheme, const char *address) {
    return strncmp(address, scheme, strlen(scheme)) == 0 ? address + strlen(scheme) : NULL;
}

/* Returns the path of an ipc address, or NULL. An abstract socket and "*" have no file. */
static const char *file_of(const char *address) {
    const char *path = after("ipc://", address);
    return path && *path != '@' && *path != '*' ? path : NULL;
}

bool address_check(const char *address, struct error *error) {
    const char *path = after("ipc://", address), *host = after("tcp://", address);
    if (path && *path)
        return strlen(path) <= PATH_LENGTH_MAX ||
               FAIL(error, "the path of %s is past the limit of %d bytes; choose a shorter one",
                    address, PATH_LENGTH_MAX);
    const char *colon = host ? strrchr(host, ':') : NULL;
    if (!colon || colon == host)
        return FAIL(error,
                    "\"%.200s\" is not an address; write one like tcp://127.0.0.1:5555 or "
                    "ipc:///tmp/frames",
                    address);
    /* libzmq would read port 70000 as 4464, and 5e3 as 5. */
    const char *port = colon + 1;
    int64_t number = 0;
    return strcmp(port, "*") == 0 ||
           (!port[strspn(port, "0123456789")] && integer_parse(port, 0, 65535, &number, error)) ||
           FAIL(error, "the port of %.200s is not valid; give 1 to 65535, or * for any free one",
                address);
}

static const char *advice_for(int number) {
    switch (number) {
    case EADDRINUSE:
        return "another program listens there; stop it, or choose another address";
    case EADDRNOTAVAIL:
    case ENODEV:
        return "give a numeric address of this machine, such as 127.0.0.1, or the name of an "
               "interface";
    case EACCES:
    case EROFS:
        return "choose a port above 1023, or a folder that this user may write to";
    case ENOENT:
        return "create the folder first";
    default:
        return "choose another address";
    }
}

static bool fail_to_bind(const char *address, int number, struct error *error) {
    return FAIL(error, "cannot listen on %s: %s; %s", address, zmq_strerror(number),
                advice_for(number));
}

/* Prevents two daemons that start at the same time from both finding a path free. Locking the
 * folder leaves no file behind. Any program may hold that lock, so after half a second the daemon
 * continues without it. */
static int lock_folder(const char *path) {
    char copy[PATH_LENGTH_MAX + 1];
    snprintf(copy, sizeof copy, "%s", path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int tries = 100; folder >= 0 && tries && flock(folder, LOCK_EX | LOCK_NB); tries--)
        usleep(5000);
    return folder;
}

/* Returns 0 if the socket at `path` was left by a program that has exited. Otherwise returns an
 * errno value that says why the path cannot be used. */
static int probe(const char *path) {
    struct sockaddr_un peer = {.sun_family = AF_UNIX};
    snprintf(peer.sun_path, sizeof peer.sun_path, "%s", path);
    int caller = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (caller < 0)
        return errno;
    int number = connect(caller, (struct sockaddr *)&peer, sizeof peer) ? errno : EADDRINUSE;
    close(caller);
    return number == ECONNREFUSED ? 0 : number == EACCES ? EACCES : EADDRINUSE;
}

static bool check_file_is_free(const char *address, const char *path, struct error *error) {
    struct stat file;
    if (lstat(path, &file))
        return true;
    if (!S_ISSOCK(file.st_mode))
        return FAIL(
            error,
            "cannot listen on %s: the path is a file that is not a socket; move it, or choose "
            "another path",
            address);
    int number = probe(path);
    return !number || fail_to_bind(address, number, error);
}

static void choose_family(void *socket, const char *address) {
    int ipv6 = strchr(address, '[') != NULL;
    zmq_setsockopt(socket, ZMQ_IPV6, &ipv6, sizeof ipv6);
}

bool address_bind(void *socket, const char *address, struct error *error) {
    choose_family(socket, address);
    const char *path = file_of(address);
    int lock = path ? lock_folder(path) : -1;
    bool ok = (!path || check_file_is_free(address, path, error)) &&
              (zmq_bind(socket, address) == 0 || fail_to_bind(address, errno, error));
    if (lock >= 0)
        close(lock);
    return ok;
}

static bool listen_at(int listener, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    unlink(path);
    return bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
           chmod(path, 0660) == 0 && listen(listener, SOMAXCONN) == 0;
}

int address_listen(const char *path, struct error *error) {
    int lock = lock_folder(path);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (!check_file_is_free(path, path, error) ||
        (!listen_at(listener, path) && !fail_to_bind(path, errno, error))) {
        close(listener);
        listener = -1;
    }
    if (lock >= 0)
        close(lock);
    return listener;
}

bool address_connect(void *socket, const char *address, struct error *error) {
    choose_family(socket, address);
    return zmq_connect(socket, address) == 0 ||
           FAIL(error, "cannot connect to %s: %s; check the host's name and the port", address,
                zmq_strerror(errno));
}

void address_remove(const char *address) {
    const char *path = file_of(address);
    if (path)
        unlink(path);
}
