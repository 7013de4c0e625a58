#include "daemon/net/bgr_converter.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "daemon/loop/workers.h"
#include "daemon/net/quota.h"

struct conversion {
    STAILQ_ENTRY(conversion) link;
    struct bgr_converter *converter; /* NULL once the converter is destroyed */
    struct task task;
    bool is_done;
    pthread_mutex_t lock; /* a worker holds it while it reads `source` */
    struct result *source;
    char *copy;
};

struct bgr_converter {
    struct net_context *net;
    void (*on_result)(void *context, struct result *result);
    void *context;
    STAILQ_HEAD(, conversion) queue;
    struct quota quota;
    size_t count;
};

static bool is_colour(const struct result *result) {
    return result->header.header.geometry.encoding.pixel.channels == 3;
}

static inline void reverse_samples(char *to, const char *from, size_t size, size_t sample) {
    for (size_t pixel = 0; pixel < size; pixel += 3 * sample) {
        memcpy(to + pixel, from + pixel + 2 * sample, sample);
        memcpy(to + pixel + sample, from + pixel + sample, sample);
        memcpy(to + pixel + 2 * sample, from + pixel, sample);
    }
}

/* With a constant sample size, the compiler turns each memcpy into one instruction. */
static char *reverse_channels(const struct result *source) {
    const struct geometry *geometry = &source->header.header.geometry;
    size_t size = geometry_bytes(geometry), sample = sample_size(geometry->encoding.pixel.sample);
    char *copy = malloc(size);
    if (!copy)
        return NULL;
    if (sample == 1)
        reverse_samples(copy, source->pixels.data, size, 1);
    else if (sample == 2)
        reverse_samples(copy, source->pixels.data, size, 2);
    else
        reverse_samples(copy, source->pixels.data, size, 4);
    return copy;
}

static void convert(void *context) {
    struct conversion *conversion = context;
    pthread_mutex_lock(&conversion->lock);
    if (conversion->source)
        conversion->copy = reverse_channels(conversion->source);
    pthread_mutex_unlock(&conversion->lock);
}

static void free_conversion(struct conversion *conversion) {
    pthread_mutex_destroy(&conversion->lock);
    free(conversion->copy);
    free(conversion);
}

/* Returns a new reference, or NULL if the copy could not be made. */
static struct result *take_result(struct conversion *conversion) {
    struct result *source = conversion->source;
    char *copy = conversion->copy;
    if (!copy)
        return is_colour(source) ? NULL : result_ref(source);
    conversion->copy = NULL;
    size_t size = geometry_bytes(&source->header.header.geometry);
    struct pixels pixels = {copy, size, .owner = copy, .owner_bytes = size, .release = free};
    return result_create(&source->header, source->chain, &pixels);
}

static void pass_on_oldest(struct bgr_converter *converter) {
    struct conversion *conversion = STAILQ_FIRST(&converter->queue);
    STAILQ_REMOVE_HEAD(&converter->queue, link);
    converter->count--;
    quota_remove(&converter->quota, result_size(conversion->source));
    struct result *result = take_result(conversion);
    result_unref(conversion->source);
    free_conversion(conversion);
    converter->on_result(converter->context, result);
    if (result)
        result_unref(result);
}

static void on_converted(void *context) {
    struct conversion *conversion = context;
    struct bgr_converter *converter = conversion->converter;
    if (!converter) {
        free_conversion(conversion);
        return;
    }
    conversion->is_done = true;
    while (converter->count && STAILQ_FIRST(&converter->queue)->is_done)
        pass_on_oldest(converter);
    converter->net->callbacks.on_change(converter->net->callbacks.context);
}

void bgr_converter_add(struct bgr_converter *converter, struct result *result) {
    if (!converter->count && !is_colour(result)) {
        converter->on_result(converter->context, result);
        return;
    }
    struct conversion *conversion = must(malloc(sizeof *conversion));
    *conversion = (struct conversion){.converter = converter,
                                      .task = {convert, on_converted, conversion, converter},
                                      .is_done = !is_colour(result),
                                      .source = result_ref(result)};
    pthread_mutex_init(&conversion->lock, NULL);
    STAILQ_INSERT_TAIL(&converter->queue, conversion, link);
    converter->count++;
    quota_add(&converter->quota, result_size(result));
    if (!conversion->is_done)
        workers_submit(converter->net->pixel_workers, &conversion->task);
}

struct bgr_converter *bgr_converter_create(struct net_context *net,
                                           void (*on_result)(void *context, struct result *result),
                                           void *context) {
    struct bgr_converter *converter = must(malloc(sizeof *converter));
    *converter =
        (struct bgr_converter){net, on_result, context, .quota.bound = net->settings.queue_bytes};
    STAILQ_INIT(&converter->queue);
    return converter;
}

void bgr_converter_destroy(struct bgr_converter *converter) {
    if (!converter)
        return;
    for (struct conversion *conversion = STAILQ_FIRST(&converter->queue), *next = NULL; conversion;
         conversion = next) {
        next = STAILQ_NEXT(conversion, link);
        pthread_mutex_lock(&conversion->lock);
        result_unref(conversion->source);
        conversion->source = NULL;
        pthread_mutex_unlock(&conversion->lock);
        conversion->converter = NULL;
        if (conversion->is_done)
            free_conversion(conversion);
    }
    free(converter);
}

bool bgr_converter_blocks_stream(const struct bgr_converter *converter, const struct name *stream) {
    if (!quota_is_full(&converter->quota))
        return false;
    const struct conversion *conversion = STAILQ_FIRST(&converter->queue);
    while (conversion && !name_equal(&conversion->source->topic.stream, stream))
        conversion = STAILQ_NEXT(conversion, link);
    return conversion;
}

size_t bgr_converter_count(const struct bgr_converter *converter) {
    return converter->count;
}
