/* Reads the frames of one image file, whose type is found from its content. One thread only. */
#pragma once

#include "proto/files/image.h"

struct reader;

/* Errors do not name the file. */
struct reader *reader_create(const char *path, struct error *error);
void reader_destroy(struct reader *reader);

/* True at first, and false after the last frame or a failure. */
bool reader_has_more(const struct reader *reader);

bool reader_read(struct reader *reader, struct image *image, struct error *error);

/* How many frames the file seems to hold, once one was read. */
size_t reader_expected(const struct reader *reader);

/* False only for what is an image neither by name nor by content, such as a folder's notes. */
bool reader_may_be_image(const char *path);
