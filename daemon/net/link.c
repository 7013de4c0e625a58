#include "daemon/net/link.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "daemon/net/quota.h"
#include "proto/channel.h"
#include "proto/quantity.h"

enum {
    RECORDS_PER_TURN = 256,
    UNSENT_BYTES_MAX = 32 << 20, /* more than all loans with the largest meta */
    LOANS_MAX = 256,
    LOANS_ALWAYS = 4, /* however large they are */
};

struct link {
    struct net_context *net;
    struct sender *sender;
    struct link_handler handler;
    struct channel *channel; /* NULL once it is closed */
    bool clogged;
    struct ucred peer;
    uv_poll_t poll;
    uv_prepare_t prepare;
    int users; /* the owner, and the two handles */

    struct lease lease;
    bool leasing;
    bool *taken; /* for each slot: whether its frame has yet to end */
    struct layout_memo memo;

    struct result *loans[LOANS_MAX]; /* by id */
    size_t borrowed, next_loan;
    struct quota quota;
    uint64_t *pools; /* that the client has been given */
    size_t pool_count;
};

/* Out */

static void on_poll(uv_poll_t *poll, int status, int events);

static void before_sleep(uv_prepare_t *prepare) {
    struct link *link = prepare->data;
    uv_prepare_stop(prepare);
    size_t unsent = channel_flush(link->channel);
    if (unsent > UNSENT_BYTES_MAX) /* it asks and never reads; the next poll finds the end */
        shutdown(channel_descriptor(link->channel), SHUT_RDWR);
    if ((link->clogged = unsent))
        uv_poll_start(&link->poll, UV_READABLE | UV_WRITABLE, on_poll);
}

/* What one turn of the loop has to say shares a packet. */
static struct channel *outbox(struct link *link) {
    uv_prepare_start(&link->prepare, before_sleep);
    return link->channel;
}

void link_send(struct link *link, const struct message *message, const char *body) {
    if (link->channel)
        channel_put_message(outbox(link), message, body);
}

static void refuse(struct link *link, const struct error *reason) {
    link_send(link, &(struct message){MESSAGE_ERROR, .reason = *reason}, NULL);
}

void link_acknowledge(struct link *link, uint64_t id, enum outcome outcome,
                      const struct error *reason) {
    const char *text = reason ? reason->text : "";
    if (link->channel)
        channel_put(outbox(link),
                    &(struct record){RECORD_ACK, strlen(text), id, .outcome = outcome}, text);
}

/* Results */

static bool introduce(struct link *link, const struct region *region) {
    for (size_t i = 0; i < link->pool_count; i++)
        if (link->pools[i] == region->id)
            return true;
    link->pools = must(reallocarray(link->pools, link->pool_count + 1, sizeof *link->pools));
    link->pools[link->pool_count] = region->id;
    bool sent = channel_put_pool(outbox(link), region);
    link->pool_count += sent;
    return sent;
}

void link_tidy(struct link *link) {
    const struct net_callbacks *callbacks = &link->net->callbacks;
    for (size_t i = link->pool_count; link->channel && i-- > 0;) {
        if (callbacks->has_pool(callbacks->context, link->pools[i]))
            continue;
        channel_put(outbox(link), &(struct record){RECORD_POOL_GONE, .pool = link->pools[i]}, NULL);
        link->pools[i] = link->pools[--link->pool_count];
    }
}

bool link_can_borrow(const struct link *link) {
    return link->channel && link->borrowed < LOANS_MAX &&
           (link->borrowed < LOANS_ALWAYS || !quota_is_full(&link->quota));
}

void link_lend(struct link *link, struct result *result) {
    if (!introduce(link, result->pixels.region)) {
        result_leave(result); /* the client sees a gap in seq */
        return;
    }
    while (link->loans[link->next_loan])
        link->next_loan = (link->next_loan + 1) % LOANS_MAX;
    link->loans[link->next_loan] = result;
    link->borrowed++;
    quota_add(&link->quota, result_size(result));

    struct record record = record_of_result(&result->header);
    record.kind = RECORD_RESULT;
    record.id = link->next_loan;
    record.pool = result->pixels.region->id;
    record.offset = result->pixels.offset;
    record.size = geometry_bytes(&result->header.header.geometry);
    channel_put(outbox(link), &record, result->header.header.meta);
}

static bool take_back(struct link *link, uint64_t id) {
    if (id >= LOANS_MAX || !link->loans[id])
        return false;
    link->borrowed--;
    quota_remove(&link->quota, result_size(link->loans[id]));
    result_leave(link->loans[id]);
    link->loans[id] = NULL;
    return true;
}

size_t link_borrowed(const struct link *link) {
    return link->borrowed;
}

/* Frames */

static void end_lease(struct link *link) {
    if (link->lease.pool)
        link->net->callbacks.end_lease(&link->lease);
    link->lease.count = 0;
    free(link->taken);
    link->taken = NULL;
}

static void on_granted(void *context, const struct error *refusal) {
    struct link *link = context;
    const struct lease *lease = &link->lease;
    link->leasing = false;
    if (refusal)
        refuse(link, refusal);
    else if (link->channel && !channel_put_pool(outbox(link), lease->region))
        refuse(link, &(struct error){"the daemon has too many open files; raise its limit"});
    else
        link_send(link,
                  &(struct message){MESSAGE_RESERVED, lease->region->id, .size = lease->slot_size,
                                    .slots = lease->count, .pitch = lease->pitch},
                  NULL);
    link->taken = must(calloc(lease->count + 1, sizeof *link->taken));
    link->handler.on_change(link->handler.context);
}

static bool reserve(struct link *link, uint64_t size, struct error *error) {
    struct net_context *net = link->net;
    if (link->leasing || link->sender->tally.in_flight)
        return FAIL(error, "the old pool is still in use; wait for every ack before reserving");
    if (!frame_check_size(size, net->settings.max_frame, error))
        return false;
    end_lease(link);
    link->lease = (struct lease){on_granted, link, size};
    link->leasing = true;
    net->callbacks.lease(net->callbacks.context, &link->lease);
    return true;
}

static bool claim_slot(struct link *link, const struct record *record, struct frame *frame,
                       struct error *error) {
    const struct lease *lease = &link->lease;
    size_t index = lease->count ? record->offset / lease->pitch : 0;
    if (index >= lease->count || record->pool != lease->region->id ||
        record->offset % lease->pitch || link->taken[index])
        return FAIL(error,
                    "offset %" PRIu64 " of pool %" PRIu64
                    " is no free slot of this client; use a slot again only after its ack",
                    record->offset, record->pool);
    if (record->size > lease->slot_size)
        return FAIL(error, "%s bytes do not fit a slot of %s; reserve larger ones",
                    grouped(record->size).text, grouped(lease->slot_size).text);
    frame->lease = lease;
    frame->slot = index;
    *(frame->slot_taken = &link->taken[index]) = true;
    /* Its queue is full at half of the pool, so that one that drops never keeps the client waiting.
     */
    frame->weight = divide_up(2 * link->net->settings.queue_bytes, lease->count);
    return true;
}

static void take_frame(struct link *link, const struct record *record, const char *tail) {
    if (link->net->closed)
        return;
    struct frame *frame = frame_create(link->sender, record->id);
    struct error reason;
    if (!record_read_frame(&link->memo, record, tail, &frame->header, &reason) ||
        !claim_slot(link, record, frame, &reason))
        frame->loss = LOSS_MALFORMED;
    else if (!frame_check_size(record->size, link->net->settings.max_frame, &reason))
        frame->loss = LOSS_TOO_LARGE;
    frame->header.stream = link->sender->stream;
    frame_hand_over(link->net, frame, &reason);
}

/* In */

static bool take_record(struct link *link, const struct record *record, const char *tail,
                        struct error *error) {
    if (record->kind == RECORD_FRAME) {
        take_frame(link, record, tail);
        return true;
    }
    if (record->kind == RECORD_RELEASE)
        return take_back(link, record->id) ||
               FAIL(error, "result %" PRIu64 " is not lent to this client", record->id);
    if (record->kind != RECORD_MESSAGE)
        return FAIL(error, "a client sends no records of kind %u", record->kind);
    struct message message;
    const char *body = NULL;
    size_t body_size = 0;
    if (!channel_read_message(record, tail, &message, &body, &body_size, error))
        return false;
    if (message.type == MESSAGE_RESERVE)
        return reserve(link, message.size, error);
    link->handler.on_message(link->handler.context, &message, body, body_size);
    return true;
}

static void leave(struct link *link) {
    if (!--link->users)
        free(link);
}

static void on_closed(uv_handle_t *handle) {
    leave(handle->data);
}

static void hang_up(struct link *link) {
    for (size_t id = 0; id < LOANS_MAX; id++)
        take_back(link, id);
    uv_close((uv_handle_t *)&link->poll, on_closed);
    uv_close((uv_handle_t *)&link->prepare, on_closed);
    channel_destroy(link->channel);
    link->channel = NULL;
}

/* A turn ends only between packets, as the socket tells of no record that was read already. */
static void take_turn(struct link *link) {
    for (int i = 0; link->channel && (i < RECORDS_PER_TURN || channel_has_more(link->channel));
         i++) {
        struct record record;
        const char *tail = NULL;
        struct error error;
        enum channel_state state = channel_take(link->channel, &record, &tail);
        if (state == CHANNEL_EMPTY)
            return;
        if (state == CHANNEL_CLOSED) {
            hang_up(link);
        } else if (state == CHANNEL_GARBLED) {
            link_send(link,
                      &(struct message){MESSAGE_BYE, .cut_off = true,
                                        .reason = {"a packet does not consist of whole records"}},
                      NULL);
            link_close(link);
        } else if (!take_record(link, &record, tail, &error)) {
            refuse(link, &error);
        }
    }
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    struct link *link = poll->data;
    /* libuv stops a poll that met an error, but the client's last packets are still to be read. */
    if (status < 0 || events & UV_WRITABLE) {
        uv_poll_start(poll, UV_READABLE, on_poll);
        outbox(link);
    }
    take_turn(link);
    link->handler.on_change(link->handler.context);
}

/* Beginning and end */

struct link *link_create(struct net_context *net, int socket, struct sender *sender,
                         const struct link_handler *handler) {
    struct link *link = must(malloc(sizeof *link));
    *link = (struct link){net,        sender,
                          *handler,   channel_create(socket),
                          .users = 3, .quota.bound = net->settings.queue_bytes};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &link->peer, &(socklen_t){sizeof link->peer});
    must(uv_poll_init(net->loop, &link->poll, socket) ? NULL : link);
    uv_prepare_init(net->loop, &link->prepare);
    link->poll.data = link->prepare.data = link;
    uv_poll_start(&link->poll, UV_READABLE, on_poll);
    return link;
}

void link_close(struct link *link) {
    if (!link->channel)
        return;
    channel_flush(link->channel);
    for (size_t id = 0; id < LOANS_MAX; id++)
        if (link->loans[id])
            link->loans[id]->pixels.forfeit(link->loans[id]->pixels.owner);
    hang_up(link);
}

void link_destroy(struct link *link) {
    if (!link)
        return;
    end_lease(link);
    free(link->pools);
    leave(link);
}

bool link_is_open(const struct link *link) {
    return link->channel;
}

bool link_is_busy(const struct link *link) {
    return link->leasing;
}

int link_peer(const struct link *link) {
    return link->peer.pid;
}

bool link_is_clogged(const struct link *link) {
    return link->channel && link->clogged;
}
