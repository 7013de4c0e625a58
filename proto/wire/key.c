#include "proto/wire/key.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/base/file.h"

#define Z85 "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

static const char *const kinds[] = {"public", "secret"};

bool key_read(const char *path, enum key_kind kind, struct key *key, struct error *error) {
    char *text = text_read(path, 4096, error), word[8] = "", surplus = 0;
    if (!text)
        return false;
    bool formed = sscanf(text, " %7s %40s %c", word, key->text, &surplus) == 2 &&
                  strspn(key->text, Z85) == KEY_LENGTH;
    free(text);
    if (formed && strcasecmp(word, kinds[!kind]) == 0)
        return FAIL(error, "%s holds a %s key; give the %s one, NAME.%s", path, kinds[!kind],
                    kinds[kind], kind ? "key" : "pub");
    return (formed && strcasecmp(word, kinds[kind]) == 0) ||
           FAIL(error, "%s holds no key; make a pair with `rimlight keygen NAME`", path);
}

bool key_write(const char *path, enum key_kind kind, const struct key *key, struct error *error) {
    int file =
        open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kind == KEY_SECRET ? 0600 : 0644);
    bool ok = (file >= 0 && dprintf(file, "%s %s\n", kinds[kind], key->text) > 0) ||
              FAIL(error, "cannot write %s: %s; choose another name", path, strerror(errno));
    if (file >= 0)
        close(file);
    return ok;
}
