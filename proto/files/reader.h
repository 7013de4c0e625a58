/* Reads the frames of one image file, whose type is recognised from its content. Only one thread
 * may call. */
#pragma once

#include "proto/files/image.h"

struct reader;

/* Errors do not name the file. */
struct reader *reader_create(const char *path, struct error *error);
void reader_destroy(struct reader *reader);

/* Returns true at first, and false after the last frame or a failure. */
bool reader_has_more(const struct reader *reader);

bool reader_read(struct reader *reader, struct image *image, struct error *error);

/* Estimates the number of frames in the file. Call it after the first frame was read. */
size_t reader_expected(const struct reader *reader);

/* Returns false only if neither the name nor the content is that of an image, as for a text
 * file. */
bool reader_may_be_image(const char *path);
