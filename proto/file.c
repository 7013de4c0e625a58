#include "proto/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/quantity.h"

char *file_read(const char *path, size_t limit, size_t *size, struct error *error) {
    struct stat facts;
    char *bytes = NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || fstat(file, &facts) != 0) {
        error_set(error, "cannot read %s: %s", path, strerror(errno));
    } else if (!S_ISREG(facts.st_mode) || (size_t)facts.st_size > limit) {
        error_set(error, "%s is not a file of at most %s", path, size_text(limit).text);
    } else {
        *size = (size_t)facts.st_size;
        bytes = must(calloc(*size + 1, 1));
        if (read(file, bytes, *size) != facts.st_size) {
            error_set(error, "cannot read all of %s", path);
            free(bytes);
            bytes = NULL;
        }
    }
    if (file >= 0)
        close(file);
    return bytes;
}
