/* A side that goes to sleep first sets its flag and then looks at the position. The other side
 * first moves the position and then looks at the flag. All four accesses are sequentially
 * consistent, so at least one side sees what the other did, and no wake-up is lost. */
#include "proto/wire/shared_queue.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

_Static_assert(sizeof(struct shared_direction) == 192 + SHARED_QUEUE_BYTES,
               "the layout is part of the protocol");

static bool map(struct shared_queue *queue, int descriptor, bool is_daemon) {
    struct shared_memory *memory = mmap(NULL, sizeof *memory, PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_POPULATE, descriptor, 0);
    if (memory == MAP_FAILED)
        return false;
    *queue = is_daemon ? (struct shared_queue){memory, &memory->to_daemon, &memory->to_client}
                       : (struct shared_queue){memory, &memory->to_client, &memory->to_daemon};
    return true;
}

/* The seals prevent the client from truncating the file, which would kill the daemon. */
int shared_queue_create(struct shared_queue *queue) {
    int file = memfd_create("rimlight-queue", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || (ftruncate(file, sizeof *queue->memory) == 0 &&
                     fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
                     map(queue, file, true)))
        return file;
    close(file);
    return -1;
}

bool shared_queue_map(struct shared_queue *queue, int descriptor) {
    return map(queue, descriptor, false);
}

void shared_queue_clear(struct shared_queue *queue) {
    if (queue->memory)
        munmap(queue->memory, sizeof *queue->memory);
    *queue = (struct shared_queue){0};
}

/* Writing */

bool shared_queue_has_space(const struct shared_queue *queue, size_t size) {
    return queue->written - queue->out->read <=
           SHARED_QUEUE_BYTES - sizeof(struct packet_head) - size;
}

static void copy_in(struct shared_queue *queue, const char *bytes, size_t size) {
    size_t start = queue->written % SHARED_QUEUE_BYTES;
    size_t first = MIN(size, SHARED_QUEUE_BYTES - start);
    memcpy(queue->out->bytes + start, bytes, first);
    memcpy(queue->out->bytes, bytes + first, size - first);
    queue->written += size;
}

void shared_queue_write(struct shared_queue *queue, struct packet_head head, const void *bytes) {
    copy_in(queue, (const char *)&head, sizeof head);
    copy_in(queue, bytes, head.size);
    queue->out->written = queue->written;
}

void shared_queue_announce(struct shared_queue *queue) {
    queue->out->notices++;
}

/* Reading */

bool shared_queue_has_packet(const struct shared_queue *queue) {
    return queue->in->written != queue->read;
}

static void copy_out(struct shared_queue *queue, char *bytes, size_t size) {
    size_t start = queue->read % SHARED_QUEUE_BYTES;
    size_t first = MIN(size, SHARED_QUEUE_BYTES - start);
    memcpy(bytes, queue->in->bytes + start, first);
    memcpy(bytes + first, queue->in->bytes, size - first);
    queue->read += size;
}

bool shared_queue_read(struct shared_queue *queue, struct packet_head *head, void *bytes,
                       size_t capacity) {
    uint64_t waiting = queue->in->written - queue->read;
    if (waiting < sizeof *head || waiting > SHARED_QUEUE_BYTES)
        return false;
    copy_out(queue, (char *)head, sizeof *head);
    if (head->size > MIN(capacity, waiting - sizeof *head))
        return false;
    copy_out(queue, bytes, head->size);
    queue->in->read = queue->read;
    shared_queue_take_notice(queue);
    return true;
}

bool shared_queue_take_notice(struct shared_queue *queue) {
    uint64_t seen = queue->notices_seen;
    queue->notices_seen = queue->in->notices;
    return queue->notices_seen != seen;
}

/* Sleeping */

void shared_queue_ask_for_wake_up(struct shared_queue *queue, bool for_space) {
    queue->in->reader_sleeps = true;
    if (for_space)
        queue->out->writer_sleeps = true;
}

/* Reading first leaves the cache line shared while nobody sleeps. */
static bool take_flag(_Atomic uint32_t *flag) {
    return *flag && atomic_exchange(flag, false);
}

bool shared_queue_reader_sleeps(struct shared_queue *queue) {
    return take_flag(&queue->out->reader_sleeps);
}

bool shared_queue_writer_sleeps(struct shared_queue *queue) {
    return take_flag(&queue->in->writer_sleeps);
}
