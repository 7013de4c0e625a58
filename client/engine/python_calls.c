/* What the Python client does faster in C, if this library is installed: the local connection with
 * its shared queue, and copying. Only rimlight/_native.py calls these. They are in no header, and
 * the number in their names changes whenever one of them does. */
#include <poll.h>
#include <string.h>

#include "client/lib/include/rimlight.h"
#include "proto/base/clock.h"
#include "proto/base/copier.h"
#include "proto/wire/channel.h"

/* Takes over the connected socket. */
RIM_API struct channel *rim_python1_open(int socket);
RIM_API void rim_python1_close(struct channel *channel);

/* `bytes` are a record and its tail. */
RIM_API void rim_python1_send(struct channel *channel, const char *bytes);

/* Writes a record and its tail, and returns their size. It returns 0 after a close, and -1 if there
 * is no record. With `before_wait`, the socket then becomes readable when there is one. */
RIM_API int rim_python1_receive(struct channel *channel, char *bytes, bool before_wait);

/* The descriptor that came with that record, which stays the channel's, or -1. */
RIM_API int rim_python1_passed(const struct channel *channel);
RIM_API bool rim_python1_socket_is_full(const struct channel *channel);
RIM_API void rim_python1_wait(struct channel *channel, double seconds, bool spins);

/* Fails, with a message of up to 1 KiB, if the number of threads is set wrongly. */
RIM_API bool rim_python1_prepare_copies(char *message);
RIM_API void rim_python1_copy(void *target, const void *source, size_t size);

struct channel *rim_python1_open(int socket) {
    return channel_create(socket, CHANNEL_CLIENT);
}

void rim_python1_close(struct channel *channel) {
    channel_destroy(channel);
}

void rim_python1_send(struct channel *channel, const char *bytes) {
    struct record record;
    memcpy(&record, bytes, sizeof record);
    channel_put(channel, &record, bytes + sizeof record);
    channel_flush(channel);
}

int rim_python1_receive(struct channel *channel, char *bytes, bool before_wait) {
    struct record record;
    const char *tail = NULL;
    enum channel_state state = CHANNEL_EMPTY;
    do {
        channel_flush(channel);
        state = channel_take(channel, &record, &tail);
    } while (state == CHANNEL_EMPTY &&
             (before_wait ? !channel_prepare_to_wait(channel) : channel_poll(channel, 0, false)));
    if (state != CHANNEL_RECORD)
        return state == CHANNEL_EMPTY ? -1 : 0;
    memcpy(mempcpy(bytes, &record, sizeof record), tail, record.tail);
    return (int)(sizeof record + record.tail);
}

int rim_python1_passed(const struct channel *channel) {
    return channel_passed(channel);
}

bool rim_python1_socket_is_full(const struct channel *channel) {
    return channel_socket_is_full(channel);
}

void rim_python1_wait(struct channel *channel, double seconds, bool spins) {
    if (channel_poll(channel, clock_ns() + (uint64_t)(seconds * NS_PER_S), spins) || spins ||
        !channel_prepare_to_wait(channel))
        return;
    short events = channel_socket_is_full(channel) ? POLLIN | POLLOUT : POLLIN;
    poll(&(struct pollfd){channel_descriptor(channel), events}, 1, (int)(1000 * seconds) + 1);
}

bool rim_python1_prepare_copies(char *message) {
    return copier_check_threads((struct error *)message);
}

void rim_python1_copy(void *target, const void *source, size_t size) {
    copier_copy(target, source, size);
}
