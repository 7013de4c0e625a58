#include "client/record/recorder.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "proto/base/quantity.h"
#include "proto/files/filetype.h"
#include "proto/files/recording.h"

enum {
    PAGES_MAX = 1000 * 1000, /* this is close to libtiff's limit */
    PAGE_OVERHEAD = 512,
    PIXEL_BYTES_PER_INDEX_BYTE = 1 << 16, /* a page lists its strips: 16 bytes for each MiB */
    HEADER_GROWTH = 64,                   /* the counts in a header gain digits as they rise */
    CELL_BYTES_MAX = 25,                  /* a number in a CSV file, with its comma */
    ROW_OVERHEAD = 80,                    /* the columns that describe the frame */
};

struct recorder {
    const char *path;
    size_t split;
    uint64_t remaining; /* the maximum number of results that are still to come */
    bool force;
    unsigned part;
    char *part_path;
    struct writer *writer;
    size_t pages, bytes, bytes_max; /* of this part */
};

static char *name_part(const struct recorder *recorder, unsigned part) {
    const char *path = recorder->path, *dot = strrchr(path, '.');
    if (!recorder->split && part == 1)
        return must(strdup(path));
    return text_format("%.*s-%04u%s", (int)(dot - path), path, part, dot);
}

static bool begin_part(struct recorder *recorder, struct error *error) {
    writer_destroy(recorder->writer);
    free(recorder->part_path);
    recorder->part_path = name_part(recorder, ++recorder->part);
    /* A running recording must not stop because an old file has the next name. */
    while (recorder->part > 1 && !recorder->force && access(recorder->part_path, F_OK) == 0) {
        free(recorder->part_path);
        recorder->part_path = name_part(recorder, ++recorder->part);
    }
    recorder->pages = recorder->bytes = 0;
    recorder->bytes_max = recorder->split ? recorder->split : SIZE_MAX;
    recorder->writer = writer_create(recorder->part_path, recorder->force, error);
    return recorder->writer;
}

/* Chooses a classic TIFF, which ImageJ opens, if the part is expected to fit in one. If later
 * frames are larger, the recording continues in another part. */
static void choose_tiff_variant(struct recorder *recorder, size_t page_bytes) {
    size_t pages = MIN(recorder->remaining, PAGES_MAX);
    bool small_split = recorder->split && recorder->split <= UINT64_C(1) << 32;
    bool small_count = pages == recorder->remaining &&
                       pages * (page_bytes + HEADER_GROWTH) <= CLASSIC_TIFF_BYTES_MAX;
    if ((small_split || small_count) && !has_extension(recorder->path, "btf"))
        recorder->bytes_max = MIN(recorder->bytes_max, CLASSIC_TIFF_BYTES_MAX);
    else
        writer_expect_large(recorder->writer);
}

/* Refuses the parts of an earlier recording with this name, or with `force` deletes them. Otherwise
 * a long recording could stop at an old part, or be mixed with old parts. */
static bool check_earlier_parts(const char *path, bool force, struct error *error) {
    char *copy = must(strdup(path));
    DIR *folder = opendir(dirname(copy));
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path,
               *dot = strrchr(name, '.');
    size_t stem = (size_t)(dot - name);
    bool is_free = true;
    for (const struct dirent *file = NULL; is_free && folder && (file = readdir(folder));) {
        if (strncmp(file->d_name, name, stem) != 0 || file->d_name[stem] != '-')
            continue;
        const char *number = file->d_name + stem + 1;
        size_t digits = strspn(number, "0123456789");
        is_free = digits < 4 || strcmp(number + digits, dot) != 0 ||
                  (force && unlinkat(dirfd(folder), file->d_name, 0) == 0) ||
                  FAIL(error, "%s exists; choose another name, or pass --force to replace it",
                       file->d_name);
    }
    if (folder)
        closedir(folder);
    free(copy);
    return is_free;
}

struct recorder *recorder_create(const char *path, size_t split, uint64_t count, bool force,
                                 struct error *error) {
    struct recorder *recorder = must(malloc(sizeof *recorder));
    *recorder = (struct recorder){path, split, count ? count : UINT64_MAX, force};
    if ((!split || force || check_earlier_parts(path, false, error)) && begin_part(recorder, error))
        return recorder;
    recorder_destroy(recorder);
    return NULL;
}

void recorder_destroy(struct recorder *recorder) {
    if (!recorder)
        return;
    writer_destroy(recorder->writer);
    free(recorder->part_path);
    free(recorder);
}

/* Begins the next part, unless this part can take a result of `bytes` bytes. */
static bool choose_part(struct recorder *recorder, bool can_append, size_t bytes,
                        struct error *error) {
    if (can_append && (!recorder->pages || recorder->bytes + bytes <= recorder->bytes_max))
        return true;
    if (!recorder_finish(recorder, error) || !begin_part(recorder, error))
        return false;
    say("continuing in %s", recorder->part_path);
    return true;
}

static bool record_image(struct recorder *recorder, const rim_result *result, struct error *error) {
    char *description = recording_describe(rim_result_header(result), result->chain);
    size_t bytes = result->size + result->size / PIXEL_BYTES_PER_INDEX_BYTE + strlen(description) +
                   PAGE_OVERHEAD;
    struct geometry geometry = result_geometry(result);
    bool is_tiff = filetype_by_name(recorder->path) == &filetype_tiff;
    bool can_append =
        is_tiff ? recorder->pages < PAGES_MAX : writer_can_append(recorder->writer, &geometry);
    bool ok = choose_part(recorder, can_append, bytes, error);
    if (ok && is_tiff && !recorder->pages)
        choose_tiff_variant(recorder, bytes);
    ok = ok && write_image(recorder->writer, result, description, error);
    recorder->bytes += bytes;
    free(description);
    return ok;
}

static bool record_table(struct recorder *recorder, const struct table_record *table,
                         struct error *error) {
    size_t row_bytes_max = ROW_OVERHEAD + (size_t)table->geometry.width * CELL_BYTES_MAX;
    if (!choose_part(recorder, writer_can_append_table(recorder->writer, table),
                     MAX(table->geometry.height, 1) * row_bytes_max, error) ||
        !writer_write_table(recorder->writer, table, error))
        return false;
    if (recorder->split)
        recorder->bytes = writer_size(recorder->writer);
    return true;
}

bool recorder_write(struct recorder *recorder, const rim_result *result, struct error *error) {
    if (recorder->split && recorder->force && recorder->part == 1 && !recorder->pages &&
        !check_earlier_parts(recorder->path, true, error))
        return false;
    struct table_record table;
    if (!(result_table(result, &table) ? record_table(recorder, &table, error)
                                       : record_image(recorder, result, error)))
        return false;
    recorder->remaining--;
    recorder->pages++;
    return writer_publish(recorder->writer, error);
}

bool recorder_finish(struct recorder *recorder, struct error *error) {
    return !recorder->pages || writer_publish(recorder->writer, error);
}

bool write_image(struct writer *writer, const rim_result *result, const char *description,
                 struct error *error) {
    struct geometry geometry = result_geometry(result);
    if (!writer_write(writer, &geometry, result->pixels, description, error))
        return false;
    if (writer_became_mixed(writer))
        say("warning: frame %s is %dx%d %s, unlike the frames before it; all are written, but "
            "tifffile.imread and ImageJ expect one size and type, so read the file page by page",
            grouped(result->frame.number).text, geometry.width, geometry.height,
            encoding_name(&geometry.encoding));
    return true;
}
