#include "client/engine/process.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Several specs can name one device. */
struct known_spec {
    char *spec;
    const struct shared_device *shared;
    struct known_spec *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct known_spec *known_specs;
static bool is_forked;
static atomic_uint fork_count;

static void after_fork_in_parent(void) {
    fork_count++;
}

static void after_fork_in_child(void) {
    is_forked = true;
}

static void start(void) {
    pthread_atfork(NULL, after_fork_in_parent, after_fork_in_child);
}

/* The LLVM in some drivers takes over these signals when it is loaded. They are the program's. */
static struct device *create_keeping_signals(const char *spec, struct error *error) {
    static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                  SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
    struct sigaction actions[COUNT(signals)];
    for (size_t i = 0; i < COUNT(signals); i++)
        sigaction(signals[i], NULL, &actions[i]);
    struct device *device = device_create(spec, error);
    for (size_t i = 0; i < COUNT(signals); i++)
        sigaction(signals[i], &actions[i], NULL);
    return device;
}

/* Takes over the device. */
static const struct shared_device *share(struct device *device) {
    for (const struct known_spec *known = known_specs; known; known = known->next) {
        if (known->shared->device->id == device->id) {
            device_destroy(device);
            return known->shared;
        }
    }
    struct shared_device *shared = must(malloc(sizeof *shared));
    *shared = (struct shared_device){device, buffer_pool_create(device), buffer_pool_create(device),
                                     copier_shared()};
    return shared;
}

static const struct shared_device *find_or_open(const char *spec, struct error *error) {
    for (const struct known_spec *known = known_specs; known; known = known->next)
        if (strcasecmp(known->spec, spec) == 0)
            return known->shared;
    struct device *device = create_keeping_signals(spec, error);
    if (!device)
        return NULL;
    struct known_spec *known = must(malloc(sizeof *known));
    *known = (struct known_spec){must(strdup(spec)), share(device), known_specs};
    known_specs = known;
    return known->shared;
}

const struct shared_device *process_device(const char *spec, struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (!copier_check_threads(error))
        return NULL;
    pthread_mutex_lock(&lock);
    const struct shared_device *shared = find_or_open(spec, error);
    pthread_mutex_unlock(&lock);
    return shared;
}

bool process_is_forked(void) {
    return is_forked;
}

unsigned process_fork_count(void) {
    return fork_count;
}
