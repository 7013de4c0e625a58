#include "client/hdf5/compressor.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { THREADS_MAX = 16, SPARE_JOBS = 2, BYTES_MAX = 512 << 20 };

struct chunk_job {
    uint8_t *memory; /* the samples, and then the compressed chunk */
    size_t capacity, size, element, compressed_size;
    chunk_handler *handler;
    void *context;
    bool is_done;
};

/* Job number n has place n modulo `job_count`. */
struct compressor {
    enum compression compression;
    pthread_mutex_t lock;
    pthread_cond_t job_added, job_done;
    uint64_t added, started, returned;
    bool ending;
    size_t thread_count, job_count;
    pthread_t threads[THREADS_MAX];
    struct chunk_job jobs[THREADS_MAX + SPARE_JOBS];
};

static void *compress_jobs(void *argument) {
    struct compressor *compressor = argument;
    pthread_mutex_lock(&compressor->lock);
    while (!compressor->ending) {
        if (compressor->started == compressor->added) {
            pthread_cond_wait(&compressor->job_added, &compressor->lock);
            continue;
        }
        struct chunk_job *job = &compressor->jobs[compressor->started++ % compressor->job_count];
        pthread_mutex_unlock(&compressor->lock);
        job->compressed_size = chunk_compress(compressor->compression, job->memory, job->size,
                                              job->element, job->memory + job->size);
        pthread_mutex_lock(&compressor->lock);
        job->is_done = true;
        pthread_cond_signal(&compressor->job_done);
    }
    pthread_mutex_unlock(&compressor->lock);
    return NULL;
}

struct compressor *compressor_create(enum compression compression) {
    struct compressor *compressor = must(malloc(sizeof *compressor));
    *compressor = (struct compressor){compression, PTHREAD_MUTEX_INITIALIZER,
                                      PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
    cpu_set_t cores;
    size_t wanted = sched_getaffinity(0, sizeof cores, &cores) ? THREADS_MAX : CPU_COUNT(&cores);
    while (compression && compressor->thread_count < MIN(wanted, THREADS_MAX) &&
           !pthread_create(&compressor->threads[compressor->thread_count], NULL, compress_jobs,
                           compressor))
        compressor->thread_count++;
    compressor->job_count = compressor->thread_count + SPARE_JOBS;
    return compressor;
}

void compressor_destroy(struct compressor *compressor) {
    if (!compressor)
        return;
    pthread_mutex_lock(&compressor->lock);
    compressor->ending = true;
    pthread_cond_broadcast(&compressor->job_added);
    pthread_mutex_unlock(&compressor->lock);
    for (size_t i = 0; i < compressor->thread_count; i++)
        pthread_join(compressor->threads[i], NULL);
    for (size_t i = 0; i < compressor->job_count; i++)
        free(compressor->jobs[i].memory);
    free(compressor);
}

enum compression compressor_kind(const struct compressor *compressor) {
    return compressor->compression;
}

/* The memory of a job is kept for the next, unless all jobs together could then exceed the limit.
 */
static void return_oldest(struct compressor *compressor) {
    struct chunk_job *job = &compressor->jobs[compressor->returned++ % compressor->job_count];
    pthread_mutex_lock(&compressor->lock);
    while (!job->is_done)
        pthread_cond_wait(&compressor->job_done, &compressor->lock);
    pthread_mutex_unlock(&compressor->lock);
    job->handler(job->context, job->memory + job->size, job->compressed_size);
    if (job->capacity > BYTES_MAX / compressor->job_count) {
        free(job->memory);
        *job = (struct chunk_job){0};
    }
}

static bool is_full(const struct compressor *compressor, size_t bytes) {
    for (uint64_t n = compressor->returned; n < compressor->added; n++)
        bytes += compressor->jobs[n % compressor->job_count].capacity;
    uint64_t jobs = compressor->added - compressor->returned;
    return jobs == compressor->job_count || (jobs && bytes > BYTES_MAX);
}

void compressor_add(struct compressor *compressor, const void *samples, size_t size, size_t element,
                    chunk_handler *handler, void *context) {
    if (!compressor->thread_count) {
        handler(context, samples, compressor->compression ? 0 : size);
        return;
    }
    size_t bytes = size + chunk_bound(size);
    while (is_full(compressor, bytes))
        return_oldest(compressor);
    struct chunk_job *job = &compressor->jobs[compressor->added % compressor->job_count];
    if (job->capacity < bytes) {
        free(job->memory);
        job->memory = malloc(bytes);
        job->capacity = job->memory ? bytes : 0;
    }
    if (!job->memory) {
        handler(context, samples, 0);
        return;
    }
    *job = (struct chunk_job){job->memory, job->capacity, size, element, 0, handler, context};
    memcpy(job->memory, samples, size);
    pthread_mutex_lock(&compressor->lock);
    compressor->added++;
    pthread_cond_signal(&compressor->job_added);
    pthread_mutex_unlock(&compressor->lock);
}

void compressor_finish(struct compressor *compressor) {
    while (compressor->returned < compressor->added)
        return_oldest(compressor);
}
