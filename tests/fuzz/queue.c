/* What a client can do to its shared queue while the daemon uses it. The input is a series of
 * actions, each of one byte that selects it, two that give a number, and then its data. */
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/wire/channel.h"
#include "proto/wire/packet_socket.h"
#include "proto/wire/shared_queue.h"
#include "tests/fuzz/fuzz.h"

enum action { WRITE_PACKET, MOVE_WRITTEN, MOVE_READ, OVERWRITE, SIGNAL, ANSWER, ACTIONS };

static char filler[HEADER_BYTES_MAX];

/* Returns false once the daemon would close the connection. */
static bool take_all(struct channel *channel) {
    struct record record;
    const char *tail = NULL;
    enum channel_state state = CHANNEL_EMPTY;
    channel_check_socket(channel);
    for (size_t count = 0; (state = channel_take(channel, &record, &tail)) == CHANNEL_RECORD;) {
        require(++count <= SHARED_QUEUE_BYTES / sizeof record, "a queue has few records");
        free(memcpy(must(malloc(record.tail + 1)), tail, record.tail));
    }
    channel_flush(channel);
    channel_prepare_to_sleep(channel);
    return state == CHANNEL_EMPTY;
}

static void accept_queue(struct channel *channel, int socket, struct shared_queue *queue) {
    struct record offer;
    int file = -1;
    channel_offer_queue(channel);
    channel_flush(channel);
    packet_socket_receive(socket, &offer, sizeof offer, &file);
    require(shared_queue_map(queue, file), "the queue can be mapped");
    close(file);
    packet_socket_send(socket, &(struct record){RECORD_QUEUE}, sizeof offer, -1);
    require(take_all(channel) && channel_has_queue(channel), "the daemon reads the queue");
}

/* Returns how many bytes of `data` it has used. */
static size_t act(enum action action, size_t number, const uint8_t *data, size_t size,
                  struct shared_queue *queue, struct channel *channel, int socket) {
    size_t used = MIN(number, size);
    uint64_t step = (uint64_t)(int16_t)number << (size ? *data % 64 : 0);
    if (action == WRITE_PACKET && shared_queue_has_space(queue, used))
        shared_queue_write(queue, (struct packet_head){used, number > size}, data);
    if (action == MOVE_WRITTEN)
        queue->out->written += step;
    if (action == MOVE_READ)
        queue->in->read += step;
    if (action == OVERWRITE)
        memcpy((char *)queue->memory + number, data, used = MIN(size, 8U));
    if (action == SIGNAL)
        packet_socket_send(socket, data, used, number & 0x100 ? socket : -1);
    if (action == ANSWER)
        channel_put(channel, &(struct record){RECORD_ACK, number}, filler);
    return action == WRITE_PACKET || action == OVERWRITE || action == SIGNAL ? used : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int ends[2];
    struct shared_queue queue;
    require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) == 0, "there is a socket");
    struct channel *channel = channel_create(ends[1], CHANNEL_DAEMON);
    accept_queue(channel, ends[0], &queue);
    for (size_t at = 0; at + 3 <= size && take_all(channel); at += 3)
        at += act(data[at] % ACTIONS, data[at + 1] | (size_t)data[at + 2] << 8, data + at + 3,
                  size - at - 3, &queue, channel, ends[0]);
    take_all(channel);
    channel_destroy(channel);
    shared_queue_clear(&queue);
    close(ends[0]);
    return 0;
}
