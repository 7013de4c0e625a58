#include "kernels/runtime/pocl.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { KERNEL_FILES_BYTES = 4 << 20 }; /* with the compiler's temporary files, and a margin */

bool pocl_specializes(void) {
    const char *setting = getenv("POCL_WORK_GROUP_SPECIALIZATION");
    return !setting || *setting == '1';
}

static char *find_cache(void) {
    static const char *const places[][2] = {{"POCL_CACHE_DIR", ""},
                                            {"XDG_CACHE_HOME", "/pocl/kcache"},
                                            {"HOME", "/.cache/pocl/kcache"}};
    for (size_t i = 0; i < COUNT(places); i++) {
        const char *folder = getenv(places[i][0]);
        if (folder && *folder)
            return text_format("%s%s", folder, places[i][1]);
    }
    return must(strdup("/tmp/pocl/kcache"));
}

/* Reserving the space also finds an exceeded quota, but not every file system can do that. */
static int reserve_space(int file) {
    if (fallocate(file, 0, 0, KERNEL_FILES_BYTES) == 0)
        return 0;
    if (errno == ENOSPC || errno == EDQUOT)
        return errno;
    struct statvfs disk;
    bool is_full = fstatvfs(file, &disk) == 0 && disk.f_blocks &&
                   disk.f_bavail * disk.f_frsize < KERNEL_FILES_BYTES;
    return is_full ? ENOSPC : 0;
}

/* Returns an error number, or 0. */
static int try_writing(const char *folder) {
    char *path = text_format("%s/rimlight.XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC), cause = errno;
    if (file >= 0) {
        unlink(path);
        cause = reserve_space(file);
        close(file);
    }
    free(path);
    return cause;
}

bool pocl_check_cache(struct error *error) {
    char *cache = find_cache(), *copy = must(strdup(cache)), *folder = copy;
    /* PoCL makes the folder again if it has been deleted. */
    while (access(folder, F_OK) != 0 && errno == ENOENT && strlen(folder) > 1)
        folder = dirname(folder);
    int cause = try_writing(folder);
    if (cause)
        error_set(error,
                  "the compiler cannot write to its cache %s: %s; free some space there, or name "
                  "another folder in POCL_CACHE_DIR",
                  cache, strerror(cause));
    free(copy);
    free(cache);
    return !cause;
}

/* Both return 0 if the file cannot be read. */
static size_t count_lines(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    size_t count = 0;
    for (int next = 0; (next = getc_unlocked(file)) != EOF;)
        count += next == '\n';
    fclose(file);
    return count;
}

static size_t read_number(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char text[32];
    size_t number = fgets(text, sizeof text, file) ? strtoul(text, NULL, 10) : 0;
    fclose(file);
    return number;
}

bool pocl_check_mappings(struct error *error) {
    size_t used = count_lines("/proc/self/maps"), limit = read_number("/proc/sys/vm/max_map_count");
    return !limit || used < limit / 4 * 3 ||
           FAIL(error,
                "the daemon has %zu of the %zu memory mappings that Linux allows, and PoCL keeps "
                "some for each kernel that it has run; restart the daemon, or raise "
                "vm.max_map_count",
                used, limit);
}
