#include "daemon/net/send_queue.h"

#include <stdlib.h>

#include "daemon/net/zeromq_results.h"

void send_queue_init(struct send_queue *queue, struct net_context *net,
                     struct held_memory *memory) {
    *queue = (struct send_queue){net, memory, .backlog_quota.bound = net->settings.queue_bytes};
    TAILQ_INIT(&queue->results);
}

void send_queue_add(struct send_queue *queue, struct result *result) {
    struct queued_result *entry = must(malloc(sizeof *entry));
    *entry = (struct queued_result){
        .queue = queue, .result = result_ref(result), .added_ms = uv_now(queue->net->loop)};
    TAILQ_INSERT_TAIL(&queue->results, entry, link);
    if (!queue->backlog)
        queue->backlog = entry;
    if (!queue->count++)
        queue->progress_ms = entry->added_ms;
    queue->bytes += result_size(result);
    queue->bytes_at_most += held_memory_alone(result);
    quota_add(&queue->backlog_quota, result_size(result));
    held_memory_add(queue->memory, result);
}

static void remove_entry(struct send_queue *queue, struct queued_result *entry) {
    TAILQ_REMOVE(&queue->results, entry, link);
    entry->queue = NULL;
    queue->count--;
    queue->bytes -= result_size(entry->result);
    queue->bytes_at_most -= held_memory_alone(entry->result);
    held_memory_remove(queue->memory, entry->result);
}

static void free_entry(struct queued_result *entry) {
    result_unref(entry->result);
    free(entry);
}

static void on_returned(void *owner) {
    struct queued_result *entry = owner;
    struct send_queue *queue = entry->queue;
    if (queue) {
        queue->lent_count--;
        queue->lent_bytes -= result_size(entry->result);
        queue->sent++;
        queue->progress_ms = uv_now(queue->net->loop);
        remove_entry(queue, entry);
    }
    free_entry(entry);
}

static struct queued_result *take_from_backlog(struct send_queue *queue) {
    struct queued_result *entry = queue->backlog;
    queue->backlog = TAILQ_NEXT(entry, link);
    quota_remove(&queue->backlog_quota, result_size(entry->result));
    return entry;
}

static bool may_lend(const struct send_queue *queue, const struct endpoint *endpoint) {
    size_t bytes = queue->lent_bytes + result_size(queue->backlog->result);
    return !queue->lent_count ||
           (queue->lent_count < (size_t)endpoint->hwm && bytes <= queue->net->settings.queue_bytes);
}

bool send_queue_flush(struct send_queue *queue, struct socket *socket, bool all) {
    const struct endpoint *endpoint = socket_endpoint(socket);
    size_t before = queue->lent_count;
    while (queue->backlog && (all || may_lend(queue, endpoint))) {
        struct queued_result *entry = take_from_backlog(queue);
        queue->lent_count++;
        queue->lent_bytes += result_size(entry->result);
        zeromq_send_header(entry->result, endpoint->dialect, socket);
        zeromq_lend_pixels(entry->result, socket, queue->net->loans, on_returned, entry);
    }
    return queue->lent_count > before;
}

size_t send_queue_discard_backlog(struct send_queue *queue) {
    size_t count = queue->count - queue->lent_count;
    while (queue->backlog) {
        struct queued_result *entry = take_from_backlog(queue);
        remove_entry(queue, entry);
        free_entry(entry);
    }
    return count;
}

size_t send_queue_clear(struct send_queue *queue) {
    size_t count = queue->count;
    send_queue_discard_backlog(queue);
    while (!TAILQ_EMPTY(&queue->results))
        remove_entry(queue, TAILQ_FIRST(&queue->results));
    queue->lent_count = queue->lent_bytes = 0;
    return count;
}
