/* Leases pools of slots to local producers. A flexible producer has agreed to give back all but its
 * first pool when it is asked, so it may get further pools while others do not need the memory. */
#include <inttypes.h>
#include <stdlib.h>

#include "daemon/net/local_state.h"
#include "daemon/net/slot_share.h"
#include "proto/base/quantity.h"

enum {
    RECALL_WAIT_MS = 1000, /* a producer gives a pool back only during a call to its library */
    GROWTH_PAUSE_MS = 100,
};

static struct slot_budget budget_of(const struct net_context *net) {
    return (struct slot_budget){net->settings.memory / 2, net->leased_bytes};
}

static size_t bytes_of(const struct producer_pool *pool) {
    return pool->lease.count * pool->lease.shape.pitch;
}

struct producer_pool *local_find_pool(const struct local_connection *connection, uint64_t id) {
    struct producer_pool *pool = connection->slots.newest;
    while (pool && (!pool->lease.region || pool->lease.region->id != id))
        pool = pool->older;
    return pool;
}

size_t local_slot_count(const struct local_connection *connection) {
    return connection->slots.count;
}

/* Adding and removing pools */

static void free_pool(struct producer_pool *pool) {
    struct net_context *net = pool->connection->net;
    if (pool->lease.region)
        net->callbacks.end_lease(&pool->lease);
    net->leased_bytes -= bytes_of(pool);
    free(pool);
}

static void remove_pool(struct producer_pool *pool) {
    struct producer_slots *slots = &pool->connection->slots;
    struct producer_pool **link = &slots->newest;
    while (*link != pool)
        link = &(*link)->older;
    *link = pool->older;
    slots->count -= pool->is_recalled ? 0 : pool->lease.count;
    free_pool(pool);
}

static void remove_all_pools(struct producer_slots *slots) {
    for (struct producer_pool *pool = NULL; (pool = slots->newest);) {
        slots->newest = pool->older;
        if (pool->lease.region)
            free_pool(pool);
        else
            pool->is_abandoned = true;
    }
    slots->count = 0;
}

/* If a further pool fails, the producer goes on with those that it has. */
static void report_pool(struct producer_pool *pool, const struct error *refusal) {
    static const struct error no_file = {"the daemon has too many open files; raise its limit"};
    struct local_connection *connection = pool->connection;
    struct producer_slots *slots = &connection->slots;
    const struct lease *lease = &pool->lease;
    bool is_first = slots->awaits_pool;
    slots->awaits_pool = false;
    if (!refusal && connection->channel &&
        !channel_put_pool(local_output(connection), lease->region))
        refusal = &no_file;
    if (!refusal) {
        local_send(connection,
                   &(struct message){MESSAGE_RESERVED, lease->region->id, .size = lease->shape.size,
                                     .slots = lease->count, .pitch = lease->shape.pitch,
                                     .flexible = slots->is_flexible, .more = !is_first},
                   NULL);
        return;
    }
    if (is_first)
        local_send_error(connection, refusal);
    slots->next_growth_ms = uv_now(connection->net->loop) + RECALL_WAIT_MS;
    remove_pool(pool);
}

static void on_granted(void *context, const struct error *refusal) {
    struct producer_pool *pool = context;
    struct local_connection *connection = pool->connection;
    connection->slots.pools_pinning--;
    if (pool->is_abandoned)
        free_pool(pool);
    else
        report_pool(pool, refusal);
    connection->handler.on_change(connection->handler.context);
}

static void add_pool(struct local_connection *connection, size_t count) {
    struct producer_slots *slots = &connection->slots;
    struct net_context *net = connection->net;
    struct producer_pool *pool = must(calloc(1, sizeof *pool + count * sizeof *pool->taken));
    *pool =
        (struct producer_pool){{on_granted, pool, slots->shape, count}, connection, slots->newest};
    slots->newest = pool;
    slots->count += count;
    slots->pools_pinning++;
    net->leased_bytes += bytes_of(pool);
    net->callbacks.lease(net->callbacks.context, &pool->lease);
}

/* Taking memory back */

/* The producer's newest pool that it can be asked for, or NULL. */
static struct producer_pool *recallable_pool(const struct local_connection *connection) {
    struct producer_pool *pool = connection->channel ? connection->slots.newest : NULL;
    while (pool && (pool->is_recalled || !pool->lease.region))
        pool = pool->older;
    return pool && pool->older ? pool : NULL;
}

/* Asks for a pool of the producer that has the most memory, if that is more than `least` bytes. */
static bool recall_pool(const struct net_context *net, size_t least) {
    struct producer_pool *pool = NULL;
    for (const struct local_connection *each = net->producers; each; each = each->slots.next) {
        size_t bytes = each->slots.count * each->slots.shape.pitch;
        if (bytes > least && recallable_pool(each)) {
            least = bytes;
            pool = recallable_pool(each);
        }
    }
    if (!pool)
        return false;
    pool->is_recalled = true;
    pool->connection->slots.count -= pool->lease.count;
    local_send(pool->connection, &(struct message){MESSAGE_UNRESERVE, pool->lease.region->id},
               NULL);
    return true;
}

/* The budget as it will be when all recalled pools, and those of closed connections, are free. */
static struct slot_budget expected_budget(const struct net_context *net) {
    struct slot_budget budget = budget_of(net);
    for (const struct local_connection *each = net->producers; each; each = each->slots.next)
        for (const struct producer_pool *pool = each->slots.newest; pool; pool = pool->older)
            budget.leased -= pool->is_recalled || !each->channel ? bytes_of(pool) : 0;
    return budget;
}

/* A producer's first pool */

/* Unless two slots fit, it recalls other producers' pools, and waits a short time for them. */
static void try_first_pool(struct local_connection *connection) {
    struct producer_slots *slots = &connection->slots;
    struct net_context *net = connection->net;
    while (slot_share_first(expected_budget(net), slots->shape, true) < 2 && recall_pool(net, 0))
        ;
    struct slot_budget budget = budget_of(net);
    size_t count = slot_share_first(budget, slots->shape, slots->is_flexible);
    if (count < MIN(2, slot_share_first(expected_budget(net), slots->shape, true)) &&
        uv_now(net->loop) < slots->wait_end_ms)
        return;
    slots->wait_end_ms = 0;
    if (count) {
        add_pool(connection, count);
        return;
    }
    struct error refusal;
    error_set(&refusal,
              "there is no memory for a slot of %s: local producers have half of --memory, of "
              "which %s is left; %sraise --memory",
              size_text(slots->shape.size).text,
              size_text(budget.total - MIN(budget.total, budget.leased)).text,
              slot_share_first(expected_budget(net), slots->shape, true)
                  ? "idle producers hold more than they need, so close them, or "
                  : "");
    slots->awaits_pool = false;
    local_send_error(connection, &refusal);
}

void local_tick(struct local_connection *connection) {
    if (connection->slots.wait_end_ms && connection->channel)
        try_first_pool(connection);
    else if (connection->slots.wants_more && connection->channel)
        connection->slots.wants_more = !local_grow(connection);
}

static void serve_waiting(const struct net_context *net) {
    for (struct local_connection *each = net->producers; each; each = each->slots.next)
        local_tick(each);
}

bool local_reserve(struct local_connection *connection, const struct message *message,
                   struct error *error) {
    struct producer_slots *slots = &connection->slots;
    struct net_context *net = connection->net;
    if (message->more) {
        slots->wants_more = !local_grow(connection);
        return true;
    }
    if (slots->awaits_pool || connection->sender->counts.in_flight)
        return FAIL(error, "the old pool is still in use; wait for every ack before reserving");
    if (!frame_check_size(message->size, net->settings.max_frame, error))
        return false;
    remove_all_pools(slots);
    if (!slots->is_listed) {
        slots->next = net->producers;
        net->producers = connection;
    }
    slots->is_listed = slots->awaits_pool = true;
    slots->wants_more = false;
    slots->is_flexible = message->flexible;
    slots->shape = net->callbacks.slot_shape(net->callbacks.context, message->size);
    slots->wait_end_ms = uv_now(net->loop) + RECALL_WAIT_MS;
    try_first_pool(connection);
    return true;
}

/* Growing and shrinking */

bool local_grow(struct local_connection *connection) {
    struct producer_slots *slots = &connection->slots;
    struct net_context *net = connection->net;
    if (!slots->is_flexible || slots->awaits_pool || slots->pools_pinning ||
        uv_now(net->loop) < slots->next_growth_ms)
        return slots->pools_pinning;
    size_t wanted = slot_share_wanted(budget_of(net), slots->shape, slots->count);
    size_t count = MIN(wanted, slot_share_spare(budget_of(net), slots->shape));
    if (count) {
        add_pool(connection, count);
        return true;
    }
    /* Only a producer with twice as much is asked, so that two never pass a pool back and forth. */
    if (wanted && !slot_share_spare(expected_budget(net), slots->shape))
        recall_pool(net, 2 * (slots->count + 1) * slots->shape.pitch);
    slots->next_growth_ms = uv_now(net->loop) + GROWTH_PAUSE_MS;
    return false;
}

/* An unknown pool is no mistake: the client may have replaced it since it was asked for. */
bool local_unreserve(struct local_connection *connection, uint64_t id, struct error *error) {
    struct producer_pool *pool = local_find_pool(connection, id);
    if (!pool)
        return true;
    for (size_t i = 0; i < pool->lease.count; i++)
        if (pool->taken[i])
            return FAIL(error, "pool %" PRIu64 " is still in use; wait for the acks of its frames",
                        id);
    remove_pool(pool);
    serve_waiting(connection->net);
    return true;
}

void local_free_pools(struct local_connection *connection) {
    if (!connection->slots.is_listed)
        return;
    remove_all_pools(&connection->slots);
    struct local_connection **link = &connection->net->producers;
    while (*link != connection)
        link = &(*link)->slots.next;
    *link = connection->slots.next;
    if (!connection->net->closed)
        serve_waiting(connection->net);
}
