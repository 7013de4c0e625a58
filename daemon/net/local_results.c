/* Lends results to a local client, which reads them directly from the daemon's pools. */
#include <stdlib.h>

#include "daemon/net/local_state.h"

enum { LOANS_ALWAYS = 4 }; /* a client may hold this many results of any size */

static bool send_pool_if_new(struct local_connection *connection, const struct region *region) {
    for (size_t i = 0; i < connection->pool_count; i++)
        if (connection->pools[i] == region->id)
            return true;
    connection->pools = must(
        reallocarray(connection->pools, connection->pool_count + 1, sizeof *connection->pools));
    connection->pools[connection->pool_count] = region->id;
    bool sent = channel_put_pool(local_output(connection), region);
    connection->pool_count += sent;
    return sent;
}

void local_report_freed_pools(struct local_connection *connection) {
    const struct net_callbacks *callbacks = &connection->net->callbacks;
    for (size_t i = connection->pool_count; connection->channel && i-- > 0;) {
        if (callbacks->has_pool(callbacks->context, connection->pools[i]))
            continue;
        channel_put(local_output(connection),
                    &(struct record){RECORD_POOL_GONE, .pool = connection->pools[i]}, NULL);
        connection->pools[i] = connection->pools[--connection->pool_count];
    }
}

bool local_can_borrow(const struct local_connection *connection) {
    return connection->channel && connection->borrowed < LOANS_MAX &&
           (connection->borrowed < LOANS_ALWAYS || !quota_is_full(&connection->quota));
}

bool local_lend(struct local_connection *connection, struct result *result, bool with_extension) {
    if (!send_pool_if_new(connection, result->pixels.region)) {
        result_unref(result); /* the client sees a gap in seq */
        return false;
    }
    while (connection->loans[connection->next_loan])
        connection->next_loan = (connection->next_loan + 1) % LOANS_MAX;
    connection->loans[connection->next_loan] = result;
    connection->borrowed++;
    quota_add(&connection->quota, result_size(result));

    struct result_record whole = record_of_result(&result->header, with_extension);
    whole.record.kind = RECORD_RESULT;
    whole.record.id = connection->next_loan;
    whole.record.pool = result->pixels.region->id;
    whole.record.offset = result->pixels.offset;
    whole.record.size = geometry_bytes(&result->header.header.geometry);
    channel_put_result(local_output(connection), &whole, result->header.header.meta);
    return true;
}

bool local_end_loan(struct local_connection *connection, uint64_t id) {
    if (id >= LOANS_MAX || !connection->loans[id])
        return false;
    connection->borrowed--;
    quota_remove(&connection->quota, result_size(connection->loans[id]));
    result_unref(connection->loans[id]);
    connection->loans[id] = NULL;
    return true;
}

size_t local_borrowed(const struct local_connection *connection) {
    return connection->borrowed;
}
