/* The limit of ZeroMQ: passes frames from PULL to PUB without touching them, with the daemon's
 * threads and allocator settings. Usage: relay THREADS_EACH_WAY INGEST PUBLISH */
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <zmq.h>

static void *open_socket(void *context, int type, uint64_t thread, const char *address) {
    void *socket = zmq_socket(context, type);
    zmq_setsockopt(socket, ZMQ_AFFINITY, &thread, sizeof thread);
    return zmq_bind(socket, address) == 0 ? socket : NULL;
}

int main(int count, char **arguments) {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 512 << 20);
    void *context = zmq_ctx_new();
    zmq_ctx_set(context, ZMQ_IO_THREADS, count == 4 ? 2 * (int)strtol(arguments[1], NULL, 10) : 1);
    if (count == 4)
        zmq_proxy(open_socket(context, ZMQ_PULL, 0x55555555, arguments[2]),
                  open_socket(context, ZMQ_PUB, 0xAAAAAAAA, arguments[3]), NULL);
    perror("relay");
    return 1;
}
