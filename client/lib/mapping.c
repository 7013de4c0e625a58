#include "client/lib/mapping.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "proto/base/quantity.h"

struct mapping *mapping_create(uint64_t id, int descriptor, size_t size, bool writable,
                               struct error *error) {
    /* A producer's pages are all mapped at once, so that no frame waits for page faults. */
    char *base = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0),
                      MAP_SHARED | (writable ? MAP_POPULATE : 0), descriptor, 0);
    if (base == MAP_FAILED) {
        error_set(error,
                  "cannot map the daemon's pool of %s: %s; check `ulimit -n` and `ulimit -v`",
                  size_text(size).text, strerror(descriptor < 0 ? EMFILE : errno));
        return NULL;
    }
    struct mapping *mapping = must(malloc(sizeof *mapping));
    *mapping = (struct mapping){id, base, size, 1};
    return mapping;
}

struct mapping *mapping_share(struct mapping *mapping) {
    mapping->users++;
    return mapping;
}

void mapping_release(struct mapping *mapping) {
    if (!mapping || --mapping->users)
        return;
    munmap(mapping->base, mapping->size);
    free(mapping);
}
