/* What each kind of image file provides, for reader.c and writer.c. */
#pragma once

#include <stdio.h>

#include "proto/files/image.h"

/* The end of a message about a file that stops making sense. */
#define DAMAGED "the file is truncated or damaged: copy or save it again"

enum { MAGIC_BYTES = 16 };

/* A file being read. */
struct input {
    FILE *file;
    uint64_t size;
    size_t index;    /* frames read so far */
    size_t expected; /* frames in all, as far as is known; for progress only */
    bool more;       /* set by `read` if another frame follows */
    void *state;     /* the type's own, freed by `end_read` */
};

/* A file being written. */
struct file_output {
    FILE *file;
    bool large;              /* it may grow past 4 GiB */
    const char *description; /* of the next frame, or NULL */
    void *state;             /* the type's own, freed by `end_write` */
};

struct filetype {
    const char *name;
    const char *const *extensions; /* then NULL */

    /* From the first bytes, padded with zeros. */
    bool (*recognise)(const uint8_t magic[MAGIC_BYTES]);
    bool (*read)(struct input *input, struct image *image, struct error *error);
    void (*end_read)(struct input *input); /* optional */

    /* Optional. When it returns, the file is whole. */
    bool (*write)(struct file_output *output, const struct geometry *geometry, const void *pixels,
                  struct error *error);
    void (*end_write)(struct file_output *output); /* optional */
    bool holds_anything; /* any number of frames of any type, not just one of 8 or 16 bits */
};

extern const struct filetype filetype_tiff, filetype_png, filetype_jpeg, filetype_pnm, filetype_bmp;

/* Both return NULL if no type fits. Extensions may have any letter case. */
const struct filetype *filetype_by_content(const uint8_t magic[MAGIC_BYTES]);
const struct filetype *filetype_by_name(const char *path);

bool has_extension(const char *path, const char *extension);
