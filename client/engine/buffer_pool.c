#include "client/engine/buffer_pool.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "client/engine/process.h"
#include "proto/base/quantity.h"

/* The limits on bytes apply only beyond BUFFERS_MIN buffers, so that a loop over very large frames
 * does not pin or copy for every frame. */
enum {
    BUFFERS_MIN = 4,
    LENT_MAX = 32,
    LENT_BYTES_MAX = 256 << 20,
    IDLE_MAX = 16,
    IDLE_BYTES_MAX = 128 << 20,
};

struct buffer_pool {
    const struct device *device;
    pthread_mutex_t lock;
    struct pooled_buffer *idle; /* the most recently released first */
    size_t lent_count, lent_bytes;
};

struct buffer_pool *buffer_pool_create(const struct device *device) {
    struct buffer_pool *pool = must(calloc(1, sizeof *pool));
    pool->device = device;
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

static void destroy_buffer(struct pooled_buffer *buffer) {
    host_buffer_unpin(&buffer->host);
    munmap(buffer->host.data, host_buffer_span(buffer->host.size));
    free(buffer);
}

static struct pooled_buffer *create_buffer(struct buffer_pool *pool, size_t size,
                                           struct error *error) {
    size_t span = host_buffer_span(size);
    void *data = mmap(NULL, span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) {
        error_set(error, "cannot get %s for a frame: %s; free some memory, or use smaller frames",
                  size_text(span).text, strerror(errno));
        return NULL;
    }
    madvise(data, span, MADV_HUGEPAGE);
    struct pooled_buffer *buffer = must(malloc(sizeof *buffer));
    *buffer = (struct pooled_buffer){{data, size}, pool, .fork_count = process_fork_count()};
    if (host_buffer_pin(&buffer->host, pool->device, error))
        return buffer;
    destroy_buffer(buffer);
    return NULL;
}

/* After a fork, Linux before 5.9 moves a pinned page when the parent writes to it, and the device
 * goes on using the old page. So buffers that were pinned before a fork are not used again. */
static bool fits(const struct pooled_buffer *buffer, size_t size) {
    return buffer->host.size >= size && buffer->host.size / 2 <= size &&
           buffer->fork_count == process_fork_count();
}

struct pooled_buffer *buffer_pool_take(struct buffer_pool *pool, size_t size, struct error *error) {
    pthread_mutex_lock(&pool->lock);
    struct pooled_buffer **link = &pool->idle;
    while (*link && !fits(*link, size))
        link = &(*link)->next;
    struct pooled_buffer *buffer = *link;
    if (buffer)
        *link = buffer->next;
    pthread_mutex_unlock(&pool->lock);
    return buffer ? buffer : create_buffer(pool, size, error);
}

bool pooled_buffer_lend(struct pooled_buffer *buffer) {
    struct buffer_pool *pool = buffer->pool;
    pthread_mutex_lock(&pool->lock);
    buffer->is_lent =
        pool->lent_count < BUFFERS_MIN ||
        (pool->lent_count < LENT_MAX && pool->lent_bytes + buffer->host.size <= LENT_BYTES_MAX);
    if (buffer->is_lent) {
        pool->lent_count++;
        pool->lent_bytes += buffer->host.size;
    }
    pthread_mutex_unlock(&pool->lock);
    return buffer->is_lent;
}

/* Takes the idle buffers beyond the limits out of the list, and returns them. */
static struct pooled_buffer *cut_excess(struct buffer_pool *pool) {
    struct pooled_buffer **link = &pool->idle;
    for (size_t count = 0, bytes = 0; *link && count < IDLE_MAX; count++, link = &(*link)->next) {
        bytes += (*link)->host.size;
        if (count >= BUFFERS_MIN && bytes > IDLE_BYTES_MAX)
            break;
    }
    struct pooled_buffer *excess = *link;
    *link = NULL;
    return excess;
}

void pooled_buffer_release(struct pooled_buffer *buffer) {
    if (!buffer)
        return;
    struct buffer_pool *pool = buffer->pool;
    pthread_mutex_lock(&pool->lock);
    if (buffer->is_lent) {
        pool->lent_count--;
        pool->lent_bytes -= buffer->host.size;
    }
    buffer->is_lent = false;
    buffer->next = pool->idle;
    pool->idle = buffer;
    struct pooled_buffer *excess = cut_excess(pool);
    pthread_mutex_unlock(&pool->lock);
    while ((buffer = excess)) {
        excess = buffer->next;
        destroy_buffer(buffer);
    }
}
