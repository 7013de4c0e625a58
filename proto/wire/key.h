/* CURVE keys in files: the word "secret" or "public", then the key in Z85. Any thread may call. */
#pragma once

#include "proto/base/base.h"

enum { KEY_LENGTH = 40 };

enum key_kind { KEY_PUBLIC, KEY_SECRET };

struct key {
    char text[KEY_LENGTH + 1];
};

bool key_read(const char *path, enum key_kind kind, struct key *key, struct error *error);

/* Fails if the file exists. Only the file's owner can read a secret key. */
bool key_write(const char *path, enum key_kind kind, const struct key *key, struct error *error);
