#include "kernels/runtime/kernel_order.h"

#include <stdlib.h>
#include <string.h>

struct kernel_shape kernel_shape_of(const struct pass *pass) {
    return (struct kernel_shape){(size_t)pass->tuning.group_x, (size_t)pass->tuning.group_y,
                                 OUTPUT_BUFFER + 1 + pass_buffers(pass).count};
}

struct kernel_order *kernel_orders_add(struct kernel_orders *orders, const char *source,
                                       struct kernel_shape shape) {
    struct kernel_order *order = kernel_orders_find(orders, source);
    if (order)
        return order;
    orders->items = must(reallocarray(orders->items, orders->count + 1, sizeof *orders->items));
    order = &orders->items[orders->count++];
    *order = (struct kernel_order){must(strdup(source)), shape};
    return order;
}

struct kernel_order *kernel_orders_find(const struct kernel_orders *orders, const char *source) {
    for (size_t i = 0; i < orders->count; i++)
        if (strcmp(orders->items[i].source, source) == 0)
            return &orders->items[i];
    return NULL;
}

size_t kernel_orders_count_open(const struct kernel_orders *orders) {
    size_t count = 0;
    for (size_t i = 0; i < orders->count; i++)
        count += !orders->items[i].kernel;
    return count;
}

void kernel_orders_clear(struct kernel_orders *orders) {
    for (size_t i = 0; i < orders->count; i++) {
        if (orders->items[i].kernel)
            clReleaseKernel(orders->items[i].kernel);
        free(orders->items[i].source);
        free(orders->items[i].binary);
    }
    free(orders->items);
    *orders = (struct kernel_orders){0};
}

void kernel_order_set_binary(struct kernel_order *order, unsigned char *binary, size_t size) {
    free(order->binary);
    order->binary = binary;
    order->binary_size = size;
}
