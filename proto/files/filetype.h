/* The functions that each type of file provides to reader.c and writer.c. */
#pragma once

#include <stdio.h>

#include "proto/files/image.h"
#include "proto/files/table_record.h"

/* The end of every message about a file whose content is not valid. */
#define DAMAGED "the file is truncated or damaged: copy or save it again"

#define READABLE_TYPES "TIFF, PNG, JPEG, PGM, PPM, BMP or .npy"

enum { MAGIC_BYTES = 16 };

/* A file being read. */
struct input {
    FILE *file;
    uint64_t size;
    size_t index;    /* frames read so far */
    size_t expected; /* the estimated number of frames; used only to show progress */
    bool more;       /* set by `read` if another frame follows */
    void *state;     /* belongs to the file type, and is freed by `end_read` */
    char *path;
    const char *dataset; /* the one to read, in a file that has several; or NULL */
};

/* A file being written. */
struct file_output {
    FILE *file;
    size_t frames;           /* written so far */
    size_t rows;             /* of tables, written so far */
    bool large;              /* the file may grow beyond 4 GiB */
    const char *description; /* of the next frame, or NULL */
    void *state;             /* belongs to the file type, and is freed by `end_write` */
};

struct filetype {
    const char *name;
    const char *const *extensions; /* followed by NULL */

    /* Recognises the type from the file's first bytes, which are padded with zeros. This and `read`
     * are NULL for a type that is only written. */
    bool (*recognise)(const uint8_t magic[MAGIC_BYTES]);
    bool (*read)(struct input *input, struct image *image, struct error *error);
    void (*end_read)(struct input *input); /* optional */

    /* Optional. The file must be complete and valid each time that this returns. After a failure,
     * either errno or `error` has the cause. */
    bool (*write)(struct file_output *output, const struct geometry *geometry, const void *pixels,
                  struct error *error);
    /* Optional. The same holds as for `write`, and errno has the cause of a failure. */
    bool (*write_table)(struct file_output *output, const struct table_record *table);
    void (*end_write)(struct file_output *output); /* optional */
    bool holds_several;                            /* more than one frame */
    bool holds_mixed;                              /* frames that differ in size or type */
    bool
        may_hold_no_images; /* so a folder's files of this type are read only if it has no others */
    bool holds_any_sample;  /* not only uint8 and uint16 */
};

extern const struct filetype filetype_tiff, filetype_png, filetype_jpeg, filetype_pnm, filetype_bmp,
    filetype_npy, filetype_csv;

/* Adds one more type, whose library only some programs link. Call it before any thread reads. */
void filetype_add(const struct filetype *type);

/* Both return NULL if no type fits. Extensions may have any letter case. */
const struct filetype *filetype_by_content(const uint8_t magic[MAGIC_BYTES]);
const struct filetype *filetype_by_name(const char *path);

bool has_extension(const char *path, const char *extension);
