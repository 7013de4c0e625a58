#include "kernels/runtime/compiler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/runtime/binary.h"
#include "kernels/runtime/cache.h"
#include "kernels/runtime/pocl.h"

enum { KEPT_MAX = 64 };

struct compiler {
    const struct device *device;
    pthread_mutex_t lock;
    struct {
        char *source;
        cl_program program;
    } kept[KEPT_MAX];
    atomic_size_t next; /* counts all programs; the oldest is replaced first */
};

struct compiler *compiler_create(const struct device *device) {
    struct compiler *compiler = must(calloc(1, sizeof *compiler));
    compiler->device = device;
    pthread_mutex_init(&compiler->lock, NULL);
    return compiler;
}

static void release_kept(struct compiler *compiler, size_t index) {
    if (compiler->kept[index].source)
        clReleaseProgram(compiler->kept[index].program);
    free(compiler->kept[index].source);
}

void compiler_destroy(struct compiler *compiler) {
    for (size_t i = 0; i < KEPT_MAX; i++)
        release_kept(compiler, i);
    pthread_mutex_destroy(&compiler->lock);
    free(compiler);
}

static cl_program from_memory(struct compiler *compiler, const char *source) {
    cl_program program = NULL;
    pthread_mutex_lock(&compiler->lock);
    for (size_t i = 0; i < KEPT_MAX && !program; i++)
        if (compiler->kept[i].source && strcmp(compiler->kept[i].source, source) == 0 &&
            clRetainProgram(compiler->kept[i].program) == CL_SUCCESS)
            program = compiler->kept[i].program;
    pthread_mutex_unlock(&compiler->lock);
    return program;
}

static void keep(struct compiler *compiler, const char *source, cl_program program) {
    if (clRetainProgram(program) != CL_SUCCESS)
        return;
    pthread_mutex_lock(&compiler->lock);
    size_t index = compiler->next++ % KEPT_MAX;
    release_kept(compiler, index);
    compiler->kept[index].source = must(strdup(source));
    compiler->kept[index].program = program;
    pthread_mutex_unlock(&compiler->lock);
}

/* A binary from PoCL holds the code for a work-group size only if PoCL is set to make such code. */
static const char *cache_kind(const struct device *device) {
    if (!device->is_pocl)
        return "program";
    return pocl_specializes() ? "specialized.program" : "generic.program";
}

static bool load(struct compiler *compiler, struct kernel_order *order, struct device_queue *queue,
                 struct error *error) {
    const struct device *device = compiler->device;
    cl_program program = from_memory(compiler, order->source);
    if (!program) {
        if (device->is_pocl && device->external_compiler && !pocl_check_mappings(error))
            return false;
        struct error ignored;
        size_t size = 0;
        unsigned char *binary = cache_load(device, cache_kind(device), order->source, &size);
        kernel_order_set_binary(order, binary, size);
        /* PoCL unpacks a binary into its own cache, and aborts later if that has failed. */
        if (!binary || (device->is_pocl && !pocl_check_cache(&ignored)))
            return true;
        if (!(program = binary_load(device, order, &ignored))) {
            kernel_order_set_binary(order, NULL, 0);
            return true;
        }
        keep(compiler, order->source, program);
    }
    bool ok = binary_make_kernel(device, program, order, queue, error);
    clReleaseProgram(program);
    return ok;
}

static bool finish(struct compiler *compiler, struct kernel_order *order,
                   struct device_queue *queue, struct error *error) {
    const struct device *device = compiler->device;
    bool may_compile = !device->is_pocl || !device->external_compiler;
    cl_program loaded = binary_load(device, order, error);
    cl_program program = loaded || !may_compile ? loaded : binary_compile(device, order, error);
    if (!program)
        return false;
    bool ok = binary_make_kernel(device, program, order, queue, error);
    struct error ignored;
    if (ok && (loaded || binary_extract(program, order, &ignored)))
        cache_store(device, cache_kind(device), order->source, order->binary, order->binary_size,
                    &ignored);
    if (ok)
        keep(compiler, order->source, program);
    clReleaseProgram(program);
    return ok;
}

static bool for_open_orders(struct compiler *compiler, struct kernel_orders *orders,
                            bool (*action)(struct compiler *, struct kernel_order *,
                                           struct device_queue *, struct error *),
                            struct error *error) {
    struct device_queue queue = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < orders->count; i++)
        ok = orders->items[i].kernel || action(compiler, &orders->items[i], &queue, error);
    device_queue_clear(&queue);
    return ok;
}

bool compiler_load(struct compiler *compiler, struct kernel_orders *orders, struct error *error) {
    return for_open_orders(compiler, orders, load, error);
}

bool compiler_finish(struct compiler *compiler, struct kernel_orders *orders, struct error *error) {
    return for_open_orders(compiler, orders, finish, error);
}

cl_kernel compiler_build(struct compiler *compiler, const char *source, struct kernel_shape shape,
                         struct error *error) {
    struct kernel_orders orders = {0};
    struct kernel_order *order = kernel_orders_add(&orders, source, shape);
    cl_kernel kernel = NULL;
    if (compiler_load(compiler, &orders, error) && compiler_finish(compiler, &orders, error)) {
        kernel = order->kernel;
        order->kernel = NULL;
    }
    kernel_orders_clear(&orders);
    return kernel;
}

size_t compiler_count(const struct compiler *compiler) {
    return compiler->next;
}
