#include "proto/files/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/files/filetype.h"

struct writer {
    const char *path;
    char *temporary; /* the hidden name, until it is published */
    bool force;
    struct geometry first;
    char columns[COLUMNS_TEXT_SIZE]; /* of the tables; empty for images */
    char unit[UNIT_TEXT_SIZE];
    size_t alike; /* the frames before the first that differed from `first` */
    const struct filetype *type;
    struct file_output output;
};

bool is_standard_output(const char *path) {
    return strcmp(path, "-") == 0;
}

static const struct filetype *type_of(const char *path) {
    return is_standard_output(path) ? &filetype_csv : filetype_by_name(path);
}

bool writer_check_name(const char *path, bool several, struct error *error) {
    const struct filetype *type = type_of(path);
    if (!type || (!type->write && !type->write_table))
        return FAIL(
            error,
            "%s: cannot write this type; end the name in .tif, .npy, .png, .pgm, .ppm or .csv",
            path);
    return !several || type->holds_several ||
           FAIL(error,
                "%s: a %s file holds one frame; for more, end the name in .tif, or in .csv for "
                "tables",
                path, type->name);
}

bool writer_check_pixel(const char *path, const struct pixel *pixel, struct error *error) {
    const struct filetype *type = type_of(path);
    if (!type->write)
        return FAIL(error,
                    "%s: CSV holds only tables, but the result is an image; write a .tif or .npy "
                    "file, or end the chain with a measuring stage such as stats",
                    path);
    if (!type->holds_any_sample && pixel->sample != SAMPLE_U8 && pixel->sample != SAMPLE_U16)
        return FAIL(error, "%s: a %s file cannot hold %s; end the name in .tif", path, type->name,
                    sample_names[pixel->sample]);
    bool grey = pixel->channels == 1;
    return !has_extension(path, grey ? "ppm" : "pgm") ||
           FAIL(error, "%s: the frame is %s; end the name in .%s", path,
                grey ? "grey" : "in colour", grey ? "pgm" : "ppm");
}

bool writer_holds_several(const char *path) {
    return type_of(path)->holds_several;
}

bool writer_check_path_is_free(const char *path, bool force, struct error *error) {
    struct stat status;
    if (is_standard_output(path) || lstat(path, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        return FAIL(error, "%s exists and is not a file; choose another name", path);
    return force ||
           FAIL(error, "%s exists; choose another name, or pass --force to replace it", path);
}

char *writer_temporary_name(const char *path) {
    return text_format("%.*s.rimlight-%08x%08x", (int)(basename(path) - path), path, arc4random(),
                       arc4random());
}

struct writer *writer_create_through(const char *path, const char *temporary, bool force,
                                     struct error *error) {
    if (!writer_check_name(path, false, error) || !writer_check_path_is_free(path, force, error))
        return NULL;
    bool prints = is_standard_output(path);
    int fd = prints ? STDOUT_FILENO : open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        error_set(error, "%s: cannot create it: %s; choose a folder that you can write to", path,
                  strerror(errno));
        return NULL;
    }
    struct writer *writer = must(malloc(sizeof *writer));
    *writer = (struct writer){.path = path,
                              .temporary = prints ? NULL : must(strdup(temporary)),
                              .force = force,
                              .type = type_of(path),
                              .output.file = prints ? stdout : must(fdopen(fd, "w+b")),
                              .output.large = has_extension(path, "btf")};
    return writer;
}

struct writer *writer_create(const char *path, bool force, struct error *error) {
    char *temporary = writer_temporary_name(path);
    struct writer *writer = writer_create_through(path, temporary, force, error);
    free(temporary);
    return writer;
}

void writer_destroy(struct writer *writer) {
    if (!writer)
        return;
    if (writer->output.state)
        writer->type->end_write(&writer->output);
    if (writer->output.file != stdout)
        fclose(writer->output.file);
    if (writer->temporary)
        unlink(writer->temporary);
    free(writer->temporary);
    free(writer);
}

const char *writer_temporary_path(const struct writer *writer) {
    return writer->temporary;
}

void writer_expect_large(struct writer *writer) {
    writer->output.large = true;
}

static bool is_like_first(const struct writer *writer, const struct geometry *geometry) {
    const struct geometry *first = &writer->first;
    return !writer->output.frames ||
           (!*writer->columns && geometry->width == first->width &&
            geometry->height == first->height &&
            geometry->encoding.pixel.sample == first->encoding.pixel.sample &&
            geometry->encoding.pixel.channels == first->encoding.pixel.channels);
}

bool writer_can_append(const struct writer *writer, const struct geometry *geometry) {
    return writer->type->holds_mixed || !writer->type->write || is_like_first(writer, geometry);
}

static bool check_fit(const struct writer *writer, const struct geometry *geometry,
                      struct error *error) {
    const char *path = writer->path;
    if (!writer_check_name(path, writer->output.frames > 0, error))
        return false;
    if (!writer_can_append(writer, geometry))
        return FAIL(error,
                    "%s: a %s file holds frames of one size and type, but a frame of %dx%d %s "
                    "follows others that differ; end the name in .tif",
                    path, writer->type->name, geometry->width, geometry->height,
                    encoding_name(&geometry->encoding));
    return writer_check_pixel(path, &geometry->encoding.pixel, error);
}

static bool finish_write(struct writer *writer, bool written, struct error *error) {
    if (written && fflush(writer->output.file) == 0) {
        writer->output.frames++;
        return true;
    }
    if (writer->output.file == stdout)
        return FAIL(error, "cannot write to standard output: %s", strerror(errno));
    if (errno) /* the libraries say only that a write failed */
        error_set(error, "cannot write it: %s; free some space, or choose another disk",
                  strerror(errno));
    error_prefix(error, "%s", writer->path);
    return false;
}

bool writer_write(struct writer *writer, const struct geometry *geometry, const void *pixels,
                  const char *description, struct error *error) {
    if (!check_fit(writer, geometry, error))
        return false;
    if (!writer->output.frames)
        writer->first = *geometry;
    writer->alike += writer->alike == writer->output.frames && is_like_first(writer, geometry);
    writer->output.description = description;
    errno = 0;
    return finish_write(writer, writer->type->write(&writer->output, geometry, pixels, error),
                        error);
}

/* The file does not store the unit, so a column in another unit counts as another column. */
static bool has_other_columns(const struct writer *writer, const struct table_record *table) {
    return writer->output.frames && (strcmp(writer->columns, table->annotations.columns) != 0 ||
                                     strcmp(writer->unit, table->annotations.unit) != 0);
}

bool writer_can_append_table(const struct writer *writer, const struct table_record *table) {
    return !writer->type->write_table || writer->output.file == stdout ||
           !has_other_columns(writer, table);
}

bool writer_write_table(struct writer *writer, const struct table_record *table,
                        struct error *error) {
    if (!writer->type->write_table)
        return FAIL(error,
                    "%s: a %s file holds only images, but the result is a table; end the name in "
                    ".csv or .npy",
                    writer->path, writer->type->name);
    if (!writer_can_append_table(writer, table))
        return FAIL(error,
                    "%s: the columns have changed; write each kind of table to a file of its own",
                    writer->path);
    if (has_other_columns(writer, table)) {
        putchar('\n');
        writer->output.frames = 0;
    }
    memcpy(writer->columns, table->annotations.columns, sizeof writer->columns);
    memcpy(writer->unit, table->annotations.unit, sizeof writer->unit);
    return finish_write(writer, writer->type->write_table(&writer->output, table), error);
}

uint64_t writer_size(const struct writer *writer) {
    struct stat status;
    return fstat(fileno(writer->output.file), &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool writer_became_mixed(const struct writer *writer) {
    return writer->output.frames == writer->alike + 1;
}

bool writer_give_name(int descriptor, char **temporary, const char *path, bool force,
                      struct error *error) {
    struct stat status;
    if (fstat(descriptor, &status) == 0 && !status.st_nlink)
        return FAIL(error,
                    "%s was deleted or replaced while it was being written, so its frames are "
                    "lost; leave the file in place until it is complete",
                    path);
    if (!*temporary)
        return true;
    if (force) /* otherwise a power cut could lose both the old file and the new */
        fsync(descriptor);
    /* renameat2 also fails on network file systems, which do not support the flag. */
    if (renameat2(AT_FDCWD, *temporary, AT_FDCWD, path, force ? 0 : RENAME_NOREPLACE) != 0) {
        if (!writer_check_path_is_free(path, force, error))
            return false;
        if (rename(*temporary, path) != 0)
            return FAIL(error, "%s: cannot create it: %s; choose another name", path,
                        strerror(errno));
    }
    free(*temporary);
    *temporary = NULL;
    return true;
}

bool writer_publish(struct writer *writer, struct error *error) {
    return writer->output.file == stdout ||
           writer_give_name(fileno(writer->output.file), &writer->temporary, writer->path,
                            writer->force, error);
}
