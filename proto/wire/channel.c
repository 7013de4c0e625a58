#include "proto/wire/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PACKET_BYTES_MAX = 2 * HEADER_BYTES_MAX,
    PACKET_BYTES_USUAL = 16 * 1024,
    SOCKET_BUFFER_BYTES = 1 << 20,
};

struct packet {
    struct packet *next;
    size_t size, capacity;
    int passed; /* or -1 */
    char bytes[];
};

struct channel {
    int socket;
    struct packet *oldest, *newest;
    size_t waiting;

    int passed;
    size_t taken, size;
    char received[PACKET_BYTES_MAX];
};

union ancillary_data {
    char bytes[CMSG_SPACE(sizeof(int))];
    struct cmsghdr aligned;
};

static void close_passed(int *passed) {
    if (*passed >= 0)
        close(*passed);
    *passed = -1;
}

struct channel *channel_create(int socket) {
    struct channel *channel = must(calloc(1, sizeof *channel));
    channel->socket = socket;
    channel->passed = -1;
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int));
    return channel;
}

static void drop_oldest(struct channel *channel) {
    struct packet *packet = channel->oldest;
    channel->oldest = packet->next;
    channel->waiting -= packet->size;
    close_passed(&packet->passed);
    free(packet);
}

void channel_destroy(struct channel *channel) {
    if (!channel)
        return;
    while (channel->oldest)
        drop_oldest(channel);
    close_passed(&channel->passed);
    close(channel->socket);
    free(channel);
}

int channel_descriptor(const struct channel *channel) {
    return channel->socket;
}

/* Sending */

static void begin_packet(struct channel *channel, size_t size, int passed) {
    size_t capacity = MAX(size, (size_t)PACKET_BYTES_USUAL);
    struct packet *packet = must(malloc(sizeof *packet + capacity));
    *packet = (struct packet){.capacity = capacity, .passed = passed};
    *(channel->oldest ? &channel->newest->next : &channel->oldest) = packet;
    channel->newest = packet;
}

/* Returns the address at which to write the record's tail. */
static char *append(struct channel *channel, const struct record *record) {
    size_t size = sizeof *record + record->tail;
    if (!channel->oldest || channel->newest->size + size > channel->newest->capacity)
        begin_packet(channel, size, -1);
    char *place = channel->newest->bytes + channel->newest->size;
    channel->newest->size += size;
    channel->waiting += size;
    return mempcpy(place, record, sizeof *record);
}

void channel_put(struct channel *channel, const struct record *record, const char *tail) {
    memcpy(append(channel, record), tail ? tail : "", record->tail);
}

void channel_put_result(struct channel *channel, const struct result_record *result,
                        const char *meta) {
    const struct record *record = &result->record;
    char *rest = mempcpy(append(channel, record), result->extension, record->outcome);
    memcpy(rest, meta ? meta : "", record->tail - record->outcome);
}

void channel_put_message(struct channel *channel, const struct message *message, const char *body) {
    char *text = message_write(message);
    size_t size = strlen(text) + (body != NULL), body_size = body ? strlen(body) : 0;
    char *tail = append(channel, &(struct record){RECORD_MESSAGE, size + body_size});
    memcpy(mempcpy(tail, text, size), body ? body : "", body_size);
    free(text);
}

bool channel_put_pool(struct channel *channel, const struct region *region) {
    int copy = fcntl(region->descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return false;
    begin_packet(channel, sizeof(struct record), copy);
    append(channel, &(struct record){RECORD_POOL, .pool = region->id, .size = region->size});
    return true;
}

static bool send_packet(int socket, struct packet *packet) {
    union ancillary_data control = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){packet->bytes, packet->size},
                            .msg_iovlen = 1};
    if (packet->passed >= 0) {
        control.aligned = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.aligned), &packet->passed, sizeof(int));
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL)) >= 0;
}

size_t channel_flush(struct channel *channel) {
    while (channel->oldest) {
        if (!send_packet(channel->socket, channel->oldest)) {
            if (errno == EAGAIN)
                break;
            /* Packets that the peer has sent can still be read. Then both sides see the close. */
            shutdown(channel->socket, SHUT_RDWR);
        }
        drop_oldest(channel);
    }
    return channel->waiting;
}

/* Receiving */

static enum channel_state receive_packet(struct channel *channel) {
    union ancillary_data control;
    /* CMSG_LEN leaves out the padding, so the kernel passes at most one descriptor. */
    struct msghdr header = {.msg_iov = &(struct iovec){channel->received, sizeof channel->received},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof(int))};
    close_passed(&channel->passed);
    ssize_t size = -1;
    /* A peer that dies with unread input causes one ECONNRESET, before its last packets. */
    do
        size = recvmsg(channel->socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size < 0)
        return errno == EAGAIN ? CHANNEL_EMPTY : CHANNEL_CLOSED;
    if (CMSG_FIRSTHDR(&header))
        memcpy(&channel->passed, CMSG_DATA(&control.aligned), sizeof(int));
    channel->taken = 0;
    channel->size = (size_t)size;
    return !size ? CHANNEL_CLOSED : header.msg_flags & MSG_TRUNC ? CHANNEL_GARBLED : CHANNEL_RECORD;
}

enum channel_state channel_take(struct channel *channel, struct record *record, const char **tail) {
    enum channel_state state = channel_has_more(channel) ? CHANNEL_RECORD : receive_packet(channel);
    if (state != CHANNEL_RECORD)
        return state;
    size_t left = channel->size - channel->taken;
    if (left < sizeof *record)
        return CHANNEL_GARBLED;
    memcpy(record, channel->received + channel->taken, sizeof *record);
    if (record->tail > left - sizeof *record)
        return CHANNEL_GARBLED;
    *tail = channel->received + channel->taken + sizeof *record;
    channel->taken += sizeof *record + record->tail;
    return CHANNEL_RECORD;
}

bool channel_has_more(const struct channel *channel) {
    return channel->taken < channel->size;
}

int channel_passed(const struct channel *channel) {
    return channel->passed;
}

bool channel_read_message(const struct record *record, const char *tail, struct message *message,
                          const char **body, size_t *body_size, struct error *error) {
    size_t size = strnlen(tail, record->tail), skipped = MIN(size + 1, (size_t)record->tail);
    *body = tail + skipped;
    *body_size = record->tail - skipped;
    return message_parse(tail, size, message, error);
}
