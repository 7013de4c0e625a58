#include "client/record/recorder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/common/result_layout.h"
#include "client/common/terminal.h"
#include "client/record/file_series.h"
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
    struct file_series series;
    size_t split;
    uint64_t remaining; /* the maximum number of results that are still to come */
    struct writer *writer;
    size_t pages, bytes, bytes_max; /* of this part */
};

static bool begin_part(struct recorder *recorder, struct error *error) {
    writer_destroy(recorder->writer);
    recorder->pages = recorder->bytes = 0;
    recorder->bytes_max = recorder->split ? recorder->split : SIZE_MAX;
    recorder->writer =
        writer_create(file_series_next(&recorder->series), recorder->series.force, error);
    return recorder->writer;
}

/* Chooses a classic TIFF, which ImageJ opens, if the part is expected to fit in one. If later
 * frames are larger, the recording continues in another part. */
static void choose_tiff_variant(struct recorder *recorder, size_t page_bytes) {
    size_t pages = MIN(recorder->remaining, PAGES_MAX);
    bool small_split = recorder->split && recorder->split <= UINT64_C(1) << 32;
    bool small_count = pages == recorder->remaining &&
                       pages * (page_bytes + HEADER_GROWTH) <= CLASSIC_TIFF_BYTES_MAX;
    if ((small_split || small_count) && !has_extension(recorder->series.path, "btf"))
        recorder->bytes_max = MIN(recorder->bytes_max, CLASSIC_TIFF_BYTES_MAX);
    else
        writer_expect_large(recorder->writer);
}

struct recorder *recorder_create(const char *path, size_t split, uint64_t count, bool force,
                                 struct error *error) {
    struct recorder *recorder = must(malloc(sizeof *recorder));
    bool replaces = force && !is_standard_output(path);
    *recorder = (struct recorder){{path, split, replaces}, split, count ? count : UINT64_MAX};
    if (file_series_check(&recorder->series, error) && begin_part(recorder, error))
        return recorder;
    recorder_destroy(recorder);
    return NULL;
}

void recorder_destroy(struct recorder *recorder) {
    if (!recorder)
        return;
    writer_destroy(recorder->writer);
    file_series_clear(&recorder->series);
    free(recorder);
}

/* Begins the next part, unless this part can take a result of `bytes` bytes. */
static bool choose_part(struct recorder *recorder, bool can_append, size_t bytes,
                        struct error *error) {
    if (can_append && (!recorder->pages || recorder->bytes + bytes <= recorder->bytes_max))
        return true;
    if (!recorder_finish(recorder, error) || !begin_part(recorder, error))
        return false;
    say("continuing in %s", recorder->series.current);
    return true;
}

static bool record_image(struct recorder *recorder, const rim_result *result, struct error *error) {
    char *description = recording_describe(rim_result_header(result), result->chain);
    size_t bytes = result->size + result->size / PIXEL_BYTES_PER_INDEX_BYTE + strlen(description) +
                   PAGE_OVERHEAD;
    struct geometry geometry = result_geometry(result);
    bool is_tiff = filetype_by_name(recorder->series.path) == &filetype_tiff;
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
    if (!recorder->pages && !file_series_remove_old(&recorder->series, error))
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
