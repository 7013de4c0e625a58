#include "proto/files/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/files/filetype.h"

struct reader {
    const struct filetype *type;
    struct input input;
};

/* Leaves `input->file` to be closed, whatever it returns. */
static bool open_input(const char *path, struct input *input, uint8_t magic[MAGIC_BYTES],
                       struct error *error) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0)
        return FAIL(error, "cannot open it: %s; check its name and permissions", strerror(errno));
    input->file = must(fdopen(fd, "rb"));
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return FAIL(error, "it is not a regular file; save the image to a file first");
    input->size = (uint64_t)status.st_size;
    return pread(fd, magic, MAGIC_BYTES, 0) >= 0 ||
           FAIL(error, "cannot read it: %s; check the disk", strerror(errno));
}

static bool find_type(const char *path, struct reader *reader, struct error *error) {
    uint8_t magic[MAGIC_BYTES] = {0};
    if (!open_input(path, &reader->input, magic, error))
        return false;
    if (!reader->input.size)
        return FAIL(error, "it is empty; copy or save it again");
    reader->type = filetype_by_content(magic);
    const struct filetype *named = filetype_by_name(path);
    if (!reader->type && named &&
        named->may_hold_no_images) /* HDF5 may begin with a user's block */
        reader->type = named;
    return reader->type || FAIL(error, "it is not a " READABLE_TYPES " image; save it as one");
}

struct reader *reader_create(const char *path, struct error *error) {
    struct reader *reader = must(calloc(1, sizeof *reader));
    reader->input.more = true;
    reader->input.path = must(strdup(path));
    if (find_type(path, reader, error))
        return reader;
    reader_destroy(reader);
    return NULL;
}

void reader_destroy(struct reader *reader) {
    if (!reader)
        return;
    if (reader->input.state)
        reader->type->end_read(&reader->input);
    if (reader->input.file)
        fclose(reader->input.file);
    free(reader->input.path);
    free(reader);
}

bool reader_choose_dataset(struct reader *reader, const char *dataset, struct error *error) {
    reader->input.dataset = dataset;
    return !dataset || reader->type->may_hold_no_images ||
           FAIL(error, "a %s file has no datasets; leave out --dataset", reader->type->name);
}

bool reader_has_more(const struct reader *reader) {
    return reader->input.more;
}

bool reader_read(struct reader *reader, struct image *image, struct error *error) {
    struct input *input = &reader->input;
    input->more = false;
    free(image->description);
    image->description = NULL;
    bool ok = reader->type->read(input, image, error);
    input->more = input->more && ok;
    input->index += ok;
    return ok;
}

size_t reader_expected(const struct reader *reader) {
    const struct input *input = &reader->input;
    return input->more ? MAX(input->expected, input->index + 1) : input->index;
}

enum image_evidence reader_find_evidence(const char *path) {
    const struct filetype *type = filetype_by_name(path);
    bool opens = true;
    if (!type || !type->read) {
        struct input input = {0};
        struct error unreadable; /* reader_create will report it */
        uint8_t magic[MAGIC_BYTES] = {0};
        opens = open_input(path, &input, magic, &unreadable);
        type = filetype_by_content(magic);
        if (input.file)
            fclose(input.file);
    }
    if (!type)
        return opens ? IS_NO_IMAGE : MAY_BE_IMAGE;
    return type->may_hold_no_images ? MAY_HOLD_IMAGES : MAY_BE_IMAGE;
}
