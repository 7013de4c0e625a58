#include "proto/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/quantity.h"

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

/* Replaces the text by the same in UTF-8, if it is UTF-16 with a byte order mark. */
static char *from_utf16(char *text, size_t *size) {
    if (!text || (strncmp(text, "\xFF\xFE", 2) != 0 && strncmp(text, "\xFE\xFF", 2) != 0))
        return text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return text;
    size_t unread = *size, space = 2 * *size;
    char *converted = must(calloc(space + 1, 1)), *from = text, *to = converted;
    iconv(converter, &from, &unread, &to, &space);
    iconv_close(converter);
    free(unread ? converted : text);
    *size = unread ? *size : (size_t)(to - converted);
    return unread ? text : converted;
}

char *text_read(const char *path, size_t limit, struct error *error) {
    static const char mark[] = "\xEF\xBB\xBF";
    size_t size = 0;
    char *text = from_utf16(file_read(path, limit, &size, error), &size), *end = text;
    if (text && strlen(text) != size) {
        error_set(error, "%s holds zero bytes, so it is not plain text; save it as UTF-8 text",
                  path);
        free(text);
        return NULL;
    }
    if (!text)
        return NULL;
    for (const char *next = text + (strncmp(text, mark, 3) == 0 ? 3 : 0); *next; next++)
        if (strncmp(next, "\r\n", 2) != 0)
            *end++ = (char)(*next == '\r' ? '\n' : *next);
    *end = '\0';
    return text;
}

char *cache_folder(void) {
    static const char *const places[][2] = {
        {"CACHE_DIRECTORY", ""}, {"XDG_CACHE_HOME", "/rimlight"}, {"HOME", "/.cache/rimlight"}};
    for (size_t i = 0; i < COUNT(places); i++) {
        const char *folder = getenv(places[i][0]);
        if (folder && *folder)
            return text_format("%s%s", folder, places[i][1]);
    }
    return NULL;
}

char *temporary_folder_create(const char *parent, struct error *error) {
    char *folder = text_format("%s" TEMPORARY_FOLDER_NAME, parent);
    if (mkdtemp(folder))
        return folder;
    error_set(error, "cannot make a folder in %s: %s; set TMPDIR to one that you can write to",
              parent, strerror(errno));
    free(folder);
    return NULL;
}

bool folder_is_writable(const char *path) {
    char *copy = must(strdup(path)), *folder = copy;
    while (access(folder, F_OK) != 0 && errno == ENOENT && strlen(folder) > 1)
        folder = dirname(folder);
    struct stat facts;
    bool writable =
        stat(folder, &facts) == 0 && S_ISDIR(facts.st_mode) && access(folder, W_OK | X_OK) == 0;
    free(copy);
    return writable;
}
