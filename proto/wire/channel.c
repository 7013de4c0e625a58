#include "proto/wire/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/base/clock.h"
#include "proto/wire/packet_socket.h"
#include "proto/wire/shared_queue.h"

enum {
    PACKET_BYTES_MAX = 2 * HEADER_BYTES_MAX,
    PACKET_BYTES_USUAL = 16 * 1024,
    SOCKET_BUFFER_BYTES = 1 << 20,
    SOCKET_CHECK_NS = 10 * NS_PER_MS, /* how often a side that never sleeps looks for a close */
};

/* With a shared queue, the socket carries only packets of one byte. */
enum signal_byte { SIGNAL_WAKE_UP, SIGNAL_DESCRIPTOR };

struct packet {
    struct packet *next;
    size_t size, capacity;
    int passed;           /* or -1 */
    bool switches_output; /* it is the last that goes through the socket */
    char bytes[];
};

struct channel {
    int socket;
    enum channel_side side;
    struct shared_queue queue;
    bool has_put_switch, writes_queue, reads_queue;

    struct packet *oldest, *newest, *spare;
    size_t waiting;
    bool socket_is_full;

    /* What the socket has said since input moved to the queue. */
    bool is_closed, has_next_passed;
    int next_passed; /* for the next packet that has a descriptor */
    uint64_t checked_ns;

    int passed;
    size_t taken, size;
    char received[PACKET_BYTES_MAX];
};

static void close_passed(int *passed) {
    if (*passed >= 0)
        close(*passed);
    *passed = -1;
}

struct channel *channel_create(int socket, enum channel_side side) {
    struct channel *channel = must(calloc(1, sizeof *channel));
    channel->socket = socket;
    channel->side = side;
    channel->passed = channel->next_passed = -1;
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int));
    return channel;
}

static void drop_oldest(struct channel *channel) {
    struct packet *packet = channel->oldest;
    channel->oldest = packet->next;
    channel->waiting -= packet->size;
    close_passed(&packet->passed);
    free(channel->spare);
    channel->spare = packet;
}

void channel_destroy(struct channel *channel) {
    if (!channel)
        return;
    while (channel->oldest)
        drop_oldest(channel);
    close_passed(&channel->passed);
    close_passed(&channel->next_passed);
    shared_queue_clear(&channel->queue);
    close(channel->socket);
    free(channel->spare);
    free(channel);
}

int channel_descriptor(const struct channel *channel) {
    return channel->socket;
}

/* Sending */

static void begin_packet(struct channel *channel, size_t size, int passed) {
    size_t capacity = MAX(size, (size_t)PACKET_BYTES_USUAL);
    struct packet *packet = channel->spare;
    if (packet && packet->capacity == capacity)
        channel->spare = NULL;
    else
        packet = must(malloc(sizeof *packet + capacity));
    *packet = (struct packet){.capacity = capacity, .passed = passed};
    *(channel->oldest ? &channel->newest->next : &channel->oldest) = packet;
    channel->newest = packet;
}

/* Returns the address at which to write the record's tail. */
static char *append(struct channel *channel, const struct record *record) {
    size_t size = sizeof *record + record->tail;
    if (!channel->oldest || channel->newest->switches_output ||
        channel->newest->size + size > channel->newest->capacity)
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

void channel_offer_queue(struct channel *channel) {
    int file = channel->queue.memory ? -1 : shared_queue_create(&channel->queue);
    if (file < 0)
        return;
    begin_packet(channel, sizeof(struct record), file);
    append(channel, &(struct record){RECORD_QUEUE, .size = sizeof *channel->queue.memory});
}

static bool send_signal(const struct channel *channel, enum signal_byte signal, int passed) {
    return packet_socket_send(channel->socket, &(char){(char)signal}, 1, passed);
}

/* If the socket is full, the peer has enough to wake it already. */
static void wake_reader(struct channel *channel) {
    if (shared_queue_reader_sleeps(&channel->queue))
        send_signal(channel, SIGNAL_WAKE_UP, -1);
}

static bool send_packet(struct channel *channel, const struct packet *packet) {
    bool has_descriptor = packet->passed >= 0;
    if (!channel->writes_queue) {
        channel->socket_is_full =
            !packet_socket_send(channel->socket, packet->bytes, packet->size, packet->passed);
        channel->writes_queue = packet->switches_output && !channel->socket_is_full;
        return !channel->socket_is_full;
    }
    if (!shared_queue_has_space(&channel->queue, packet->size))
        return false;
    channel->socket_is_full =
        has_descriptor && !send_signal(channel, SIGNAL_DESCRIPTOR, packet->passed);
    if (channel->socket_is_full)
        return false;
    shared_queue_write(&channel->queue, (struct packet_head){packet->size, has_descriptor},
                       packet->bytes);
    wake_reader(channel);
    return true;
}

size_t channel_flush(struct channel *channel) {
    while (channel->oldest && send_packet(channel, channel->oldest))
        drop_oldest(channel);
    return channel->waiting;
}

void channel_announce(struct channel *channel) {
    if (!channel->writes_queue)
        return;
    shared_queue_announce(&channel->queue);
    wake_reader(channel);
}

/* Waiting */

bool channel_has_queue(const struct channel *channel) {
    return channel->reads_queue;
}

bool channel_socket_is_full(const struct channel *channel) {
    return channel->socket_is_full;
}

/* Returns whether the socket had a packet. A descriptor can come before the earlier packets in the
 * queue have been read, and the socket is then left alone until it has been used. */
static bool read_signal(struct channel *channel) {
    char signal = SIGNAL_WAKE_UP;
    if (channel->has_next_passed) {
        channel->is_closed |= poll(&(struct pollfd){channel->socket}, 1, 0) > 0;
        return false;
    }
    ssize_t size = packet_socket_receive(channel->socket, &signal, 1, &channel->next_passed);
    channel->is_closed |= size == PACKET_CLOSED || size == PACKET_TOO_LONG;
    channel->has_next_passed = signal == SIGNAL_DESCRIPTOR && channel->side == CHANNEL_CLIENT;
    if (!channel->has_next_passed)
        close_passed(&channel->next_passed);
    return size > 0;
}

void channel_check_socket(struct channel *channel) {
    if (channel->reads_queue)
        read_signal(channel);
}

static bool has_work(const struct channel *channel) {
    return channel_has_more(channel) || channel->is_closed ||
           (channel->oldest && channel->writes_queue && !channel->socket_is_full &&
            shared_queue_has_space(&channel->queue, channel->oldest->size));
}

bool channel_prepare_to_sleep(struct channel *channel) {
    if (channel->queue.memory)
        shared_queue_ask_for_wake_up(&channel->queue, channel->oldest);
    return !has_work(channel);
}

bool channel_poll(struct channel *channel, uint64_t deadline_ns, bool spins) {
    uint64_t notice_end_ns = 0;
    for (uint64_t now_ns = 0; !has_work(channel);) {
        now_ns = clock_ns();
        if (now_ns - channel->checked_ns > SOCKET_CHECK_NS) {
            channel->checked_ns = now_ns;
            channel_check_socket(channel);
            continue;
        }
        if (!channel->reads_queue || now_ns >= deadline_ns)
            return false;
        if (spins)
            continue;
        if (!notice_end_ns && shared_queue_take_notice(&channel->queue))
            notice_end_ns = now_ns + CHANNEL_NOTICE_NS;
        if (now_ns >= notice_end_ns)
            return false;
        sched_yield(); /* the scheduler may have woken this thread on the daemon's core */
    }
    return true;
}

bool channel_prepare_to_wait(struct channel *channel) {
    channel_check_socket(channel);
    return channel_prepare_to_sleep(channel);
}

/* Receiving */

static enum channel_state receive_from_socket(struct channel *channel) {
    ssize_t size = packet_socket_receive(channel->socket, channel->received,
                                         sizeof channel->received, &channel->passed);
    if (size == 1 && channel->writes_queue) /* a wake-up: the peer reads the queue already */
        return CHANNEL_EMPTY;
    channel->size = (size_t)MAX(size, 0);
    return size > 0                ? CHANNEL_RECORD
           : size == PACKET_NONE   ? CHANNEL_EMPTY
           : size == PACKET_CLOSED ? CHANNEL_CLOSED
                                   : CHANNEL_GARBLED;
}

static enum channel_state receive_from_queue(struct channel *channel) {
    struct packet_head head;
    if (!shared_queue_has_packet(&channel->queue))
        return channel->is_closed ? CHANNEL_CLOSED : CHANNEL_EMPTY;
    if (!shared_queue_read(&channel->queue, &head, channel->received, sizeof channel->received))
        return CHANNEL_GARBLED;
    if (shared_queue_writer_sleeps(&channel->queue))
        send_signal(channel, SIGNAL_WAKE_UP, -1);
    channel->size = head.size;
    if (head.has_descriptor && channel->side == CHANNEL_CLIENT) {
        while (read_signal(channel))
            ;
        channel->passed = channel->next_passed;
        channel->next_passed = -1;
        channel->has_next_passed = false;
    }
    return CHANNEL_RECORD;
}

static enum channel_state take_record(struct channel *channel, struct record *record,
                                      const char **tail) {
    if (channel->taken == channel->size) {
        close_passed(&channel->passed);
        channel->taken = channel->size = 0;
        enum channel_state state =
            channel->reads_queue ? receive_from_queue(channel) : receive_from_socket(channel);
        if (state != CHANNEL_RECORD)
            return state;
    }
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

/* The first RECORD_QUEUE that a client gets is the offer. Any other is the peer's last record on
 * the socket. Returns false for one that has no meaning here. */
static bool follow_queue_record(struct channel *channel, const struct record *record) {
    if (channel->reads_queue || (!channel->queue.memory && channel->side == CHANNEL_DAEMON))
        return false;
    if (channel->queue.memory)
        channel->reads_queue = true;
    else if (record->size != sizeof *channel->queue.memory ||
             !shared_queue_map(&channel->queue, channel->passed))
        return true; /* the client stays with the socket */
    if (!channel->has_put_switch) {
        append(channel, &(struct record){RECORD_QUEUE});
        channel->has_put_switch = channel->newest->switches_output = true;
        channel_flush(channel);
    }
    return true;
}

enum channel_state channel_take(struct channel *channel, struct record *record, const char **tail) {
    enum channel_state state = CHANNEL_RECORD;
    do
        state = take_record(channel, record, tail);
    while (state == CHANNEL_RECORD && record->kind == RECORD_QUEUE &&
           follow_queue_record(channel, record));
    return state;
}

bool channel_has_more(const struct channel *channel) {
    return channel->taken < channel->size ||
           (channel->reads_queue && shared_queue_has_packet(&channel->queue));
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
