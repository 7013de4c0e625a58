#include "daemon/engine/compile_message.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PART_BYTES_MAX = 256 << 20 };

/* The source and the binary follow it. */
struct order_record {
    struct kernel_shape shape;
    size_t source_size, binary_size;
};

static bool put(int file, const void *data, size_t size) {
    return !size || write(file, data, size) == (ssize_t)size;
}

static bool get(int file, void *data, size_t size) {
    return read(file, data, size) == (ssize_t)size;
}

bool compile_message_write(int file, const struct compile_message *message,
                           const struct kernel_orders *orders) {
    /* The daemon needs no help with an order that has its kernel. */
    bool only_open = message->type == COMPILE_REQUEST;
    size_t count = only_open ? kernel_orders_count_open(orders) : orders->count;
    bool ok = ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0 &&
              put(file, message, sizeof *message) && put(file, &count, sizeof count);
    for (size_t i = 0; ok && i < orders->count; i++) {
        const struct kernel_order *order = &orders->items[i];
        struct order_record record = {order->shape, strlen(order->source),
                                      order->binary ? order->binary_size : 0};
        if (!only_open || !order->kernel)
            ok = put(file, &record, sizeof record) &&
                 put(file, order->source, record.source_size) &&
                 put(file, order->binary, record.binary_size);
    }
    return ok;
}

static bool read_order(int file, struct kernel_orders *orders) {
    struct order_record record;
    if (!get(file, &record, sizeof record) || record.source_size > PART_BYTES_MAX ||
        record.binary_size > PART_BYTES_MAX)
        return false;
    char *source = must(calloc(record.source_size + 1, 1));
    unsigned char *binary = record.binary_size ? must(malloc(record.binary_size)) : NULL;
    bool ok =
        get(file, source, record.source_size) && (!binary || get(file, binary, record.binary_size));
    if (ok)
        kernel_order_set_binary(kernel_orders_add(orders, source, record.shape), binary,
                                record.binary_size);
    else
        free(binary);
    free(source);
    return ok;
}

bool compile_message_read(int file, struct compile_message *message, struct kernel_orders *orders) {
    size_t count = 0;
    bool ok = lseek(file, 0, SEEK_SET) == 0 && get(file, message, sizeof *message) &&
              get(file, &count, sizeof count);
    for (size_t i = 0; ok && i < count; i++)
        ok = read_order(file, orders);
    return ok;
}
