/* Reads the frames of one image file, whose type is recognised from its content. Only one thread
 * may call. */
#pragma once

#include "proto/files/image.h"

struct reader;

/* Errors do not name the file. */
struct reader *reader_create(const char *path, struct error *error);
void reader_destroy(struct reader *reader);

/* Names the dataset to read from an HDF5 file, or NULL to search for it. Keeps the pointer. */
bool reader_choose_dataset(struct reader *reader, const char *dataset, struct error *error);

/* Returns true at first, and false after the last frame or a failure. */
bool reader_has_more(const struct reader *reader);

bool reader_read(struct reader *reader, struct image *image, struct error *error);

/* Estimates the number of frames in the file. Call it after the first frame was read. */
size_t reader_expected(const struct reader *reader);

/* What a file's name or first bytes say. A file that cannot be opened may be an image. */
enum image_evidence { IS_NO_IMAGE, MAY_HOLD_IMAGES, MAY_BE_IMAGE };
enum image_evidence reader_find_evidence(const char *path);
