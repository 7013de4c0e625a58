#include "kernels/runtime/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "proto/base/file.h"

enum { FILE_BYTES_MAX = 64 << 20 };

struct path {
    char text[PATH_MAX];
};

/* A file holds its data and then this checksum, which also covers the key. */
typedef XXH128_hash_t checksum;

static checksum checksum_of(const struct device *device, const char *key, const void *data,
                            size_t size) {
    uint64_t seed = XXH3_64bits_withSeed(key, strlen(key),
                                         XXH3_64bits(device->identity, strlen(device->identity)));
    return XXH3_128bits_withSeed(data, size, seed);
}

static bool path_of(const struct device *device, const char *kind, const char *key,
                    struct path *path) {
    char *folder = cache_folder();
    bool ok =
        folder && snprintf(path->text, sizeof path->text, "%s/%016" PRIx64 ".%s", folder,
                           checksum_of(device, key, "", 0).low64, kind) < (int)sizeof path->text;
    free(folder);
    return ok;
}

void *cache_load(const struct device *device, const char *kind, const char *key, size_t *size) {
    struct path path;
    struct error ignored;
    char *data = path_of(device, kind, key, &path)
                     ? file_read(path.text, FILE_BYTES_MAX, size, &ignored)
                     : NULL;
    if (data && *size >= sizeof(checksum)) {
        *size -= sizeof(checksum);
        checksum expected = checksum_of(device, key, data, *size);
        if (memcmp(data + *size, &expected, sizeof expected) == 0) {
            data[*size] = '\0';
            return data;
        }
    }
    free(data);
    return NULL;
}

static void make_folders(struct path path) {
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path.text, 0700);
    }
}

bool cache_store(const struct device *device, const char *kind, const char *key, const void *data,
                 size_t size, struct error *error) {
    struct path path;
    if (!path_of(device, kind, key, &path))
        return FAIL(error, "there is no folder for the cache; set XDG_CACHE_HOME");
    make_folders(path);
    char temporary[PATH_MAX + 8];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path.text);
    int file = mkostemp(temporary, O_CLOEXEC);
    checksum sum = checksum_of(device, key, data, size);
    bool stored = file >= 0 && write(file, data, size) == (ssize_t)size &&
                  write(file, &sum, sizeof sum) == sizeof sum && rename(temporary, path.text) == 0;
    if (!stored)
        error_set(error, "cannot write %s: %s; set XDG_CACHE_HOME to a folder of yours", path.text,
                  strerror(errno));
    if (file >= 0)
        close(file);
    if (file >= 0 && !stored)
        unlink(temporary);
    return stored;
}
