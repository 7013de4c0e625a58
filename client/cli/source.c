#include "client/cli/source.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/scene_choice.h"
#include "client/common/terminal.h"
#include "client/hdf5/stack_reader.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"
#include "proto/files/pattern.h"
#include "proto/files/reader.h"
#include "proto/files/recording.h"

/* When looping, frames that fit in this much memory are decoded only once. */
enum { CACHE_BYTES_MAX = 256 << 20 };

/* What the first pass found out about a file. */
struct source_file {
    uint64_t first, frames;
    bool unreadable;
};

struct source {
    struct pattern *pattern; /* NULL if the frames come from files */
    struct listing listing;
    struct source_file *files;
    const struct encoding *format; /* or NULL */
    const char *dataset;           /* or NULL */
    bool loop;

    struct reader *reader; /* of the file before `next_file` */
    size_t next_file;
    struct image image;
    struct image *current;
    struct header recorded; /* of the current frame, if that is a page of a recording */
    uint64_t position, skipped, unreadable;
    uint64_t pass_frames; /* 0 until the first pass is over */
    uint64_t pass_start;  /* the position at which this pass began */

    struct image *cache; /* the frames of the first pass, if all of them fit */
    size_t cache_count, cache_bytes;
};

bool source_check(const struct arguments *arguments, int path_count, struct error *error) {
    if (!path_count && arguments->dataset)
        return FAIL(error, "--dataset applies only to HDF5 files; name one, or leave it out");
    if (!scene_choice_check(arguments, error))
        return false;
    if (!path_count)
        return !arguments->given[OPTION_FORMAT] || pattern_check_format(&arguments->format, error);
    const struct scene_choice *choice = scene_choice_find(arguments);
    if (choice || arguments->given[OPTION_PATTERN])
        return FAIL(error, "give files or %s, not both",
                    arguments_option_name(choice ? choice->option : OPTION_PATTERN));
    return !arguments->given[OPTION_SIZE] ||
           FAIL(error, "--size applies only to the pattern; leave it out when you give files");
}

static bool list_files(struct source *source, char **paths, int count, struct error *error) {
    for (int i = 0; i < count; i++)
        if (!listing_add(&source->listing, paths[i], error))
            return false;
    if (source->listing.ignored)
        say("skipping %s that rimlight does not recognise as images, beginning with %s",
            counted(source->listing.ignored, "file").text, source->listing.first_ignored);
    source->files = must(calloc(source->listing.count, sizeof *source->files));
    return true;
}

struct source *source_create(const struct arguments *arguments, int path_count, bool loop,
                             struct error *error) {
    struct source *source = must(calloc(1, sizeof *source));
    source->format = arguments->given[OPTION_FORMAT] ? &arguments->format : NULL;
    source->dataset = arguments->dataset;
    source->loop = loop;
    filetype_add(&filetype_hdf5);
    source->current = &source->image;
    if (!path_count) {
        struct encoding mono16 = {{SAMPLE_U16, 1}};
        source->image.geometry = (struct geometry){arguments->size.width, arguments->size.height,
                                                   source->format ? *source->format : mono16};
        const struct scene_choice *choice = scene_choice_find(arguments);
        source->pattern = choice ? pattern_create_scene(&source->image.geometry, choice->scene)
                                 : pattern_create(&source->image.geometry);
    } else if (!list_files(source, arguments->operands, path_count, error)) {
        source_destroy(source);
        return NULL;
    }
    return source;
}

static void clear_cache(struct source *source) {
    while (source->cache_count)
        image_clear(&source->cache[--source->cache_count]);
    free(source->cache);
    source->cache = NULL;
}

void source_destroy(struct source *source) {
    if (!source)
        return;
    clear_cache(source);
    header_clear(&source->recorded);
    image_clear(&source->image);
    reader_destroy(source->reader);
    listing_clear(&source->listing);
    pattern_destroy(source->pattern);
    free(source->files);
    free(source);
}

static void add_to_cache(struct source *source) {
    source->cache_bytes += source->image.capacity + sizeof source->image;
    if (source->recorded.has_frame) /* the cache holds no headers, so a recording is not cached */
        source->cache_bytes += CACHE_BYTES_MAX;
    if (source->cache_bytes > CACHE_BYTES_MAX) {
        clear_cache(source);
        return;
    }
    source->cache =
        must(reallocarray(source->cache, source->cache_count + 1, sizeof *source->cache));
    source->cache[source->cache_count] = source->image;
    source->current = &source->cache[source->cache_count++];
    source->image = (struct image){0};
}

static void note_unreadable(struct source *source, struct error *error) {
    struct source_file *file = &source->files[source->next_file - 1];
    source->skipped++;
    reader_destroy(source->reader);
    source->reader = NULL;
    if (file->unreadable)
        return;
    file->unreadable = true;
    source->unreadable++;
    if (file->frames && !source->pass_frames)
        error_prefix(error, "after %s", counted(file->frames, "page").text);
    say("%s: %s", source->listing.paths[source->next_file - 1], error->text);
}

static bool file_has_more(const struct source *source) {
    return source->reader && reader_has_more(source->reader);
}

static bool pass_has_more(const struct source *source) {
    return file_has_more(source) || source->next_file < source->listing.count;
}

/* Reads the next page of this file, or the first page of the next file. */
static bool read_page(struct source *source, struct error *error) {
    if (!file_has_more(source)) {
        if (!source->pass_frames)
            source->files[source->next_file].first = source->position;
        reader_destroy(source->reader);
        source->reader = reader_create(source->listing.paths[source->next_file++], error);
    }
    header_clear(&source->recorded);
    return source->reader && reader_choose_dataset(source->reader, source->dataset, error) &&
           reader_read(source->reader, &source->image, error) &&
           recording_read(&source->image, &source->recorded, error) &&
           (!source->format || image_set_format(&source->image, source->format, error));
}

static bool read_next_of_pass(struct source *source, size_t limit) {
    source->image.limit = limit;
    for (struct error error; pass_has_more(source); note_unreadable(source, &error)) {
        if (!read_page(source, &error))
            continue;
        source->current = &source->image;
        if (source->pass_frames)
            return true;
        source->files[source->next_file - 1].frames++;
        if (source->loop)
            add_to_cache(source);
        return true;
    }
    return false;
}

static bool next_of_files(struct source *source, size_t limit) {
    if (read_next_of_pass(source, limit))
        return true;
    if (!source->loop || source->position == source->pass_start)
        return false;
    if (!source->pass_frames)
        source->pass_frames = source->position;
    if (source->cache) {
        source->current = &source->cache[source->position % source->cache_count];
        return true;
    }
    source->pass_start = source->position;
    source->next_file = 0;
    return read_next_of_pass(source, limit);
}

const struct geometry *source_next(struct source *source, size_t limit) {
    if (!source->pattern && !next_of_files(source, limit))
        return NULL;
    source->position++;
    return source_geometry(source);
}

const struct geometry *source_geometry(const struct source *source) {
    return &source->current->geometry;
}

static uint64_t source_number(const struct source *source) {
    return source->position - 1 + source->skipped;
}

void source_fill(const struct source *source, void *pixels) {
    if (source->pattern)
        pattern_draw(source->pattern, source_number(source), pixels);
    else
        memcpy(pixels, source->current->pixels, geometry_bytes(source_geometry(source)));
}

const void *source_pixels(const struct source *source) {
    return source->current->pixels;
}

rim_frame source_describe(const struct source *source, bool replays) {
    const struct header *recorded =
        replays && source->recorded.has_frame ? &source->recorded : NULL;
    const struct geometry *geometry = source_geometry(source);
    const struct encoding *encoding = &geometry->encoding;
    return (rim_frame){.width = geometry->width,
                       .height = geometry->height,
                       .channels = encoding->pixel.channels > 1 ? encoding->pixel.channels : 0,
                       .dtype = sample_names[encoding->pixel.sample],
                       .format = format_name(encoding),
                       .stride = geometry->stride,
                       .has_number = true,
                       .number = recorded ? recorded->frame : source_number(source),
                       .meta = recorded ? recorded->meta : NULL,
                       .time_ns = recorded ? recorded->time_ns : clock_unix_ns()};
}

static bool has_several_frames(const struct source *source, size_t file) {
    return source->files[file].frames > 1 ||
           (file + 1 == source->next_file && file_has_more(source));
}

struct frame_origin source_origin(const struct source *source) {
    size_t file = source->next_file - 1;
    return (struct frame_origin){source->position - 1, file, has_several_frames(source, file),
                                 source->recorded.has_frame};
}

uint64_t source_expected(const struct source *source) {
    if (source->pattern || source->loop)
        return 0;
    if (!source->reader)
        return source->position + source->listing.count - source->next_file;
    /* Assume that the remaining files have as many frames as the earlier ones, on average. */
    uint64_t known = source->files[source->next_file - 1].first + reader_expected(source->reader);
    return divide_up(known * source->listing.count, source->next_file);
}

bool source_has_unread(const struct source *source) {
    return !source->pass_frames && pass_has_more(source);
}

uint64_t source_unreadable(const struct source *source) {
    return source->unreadable;
}

const struct listing *source_files(const struct source *source) {
    return &source->listing;
}

void source_prefix_error(const struct source *source, uint64_t position, struct error *error) {
    uint64_t index = source->pass_frames ? position % source->pass_frames : position;
    for (size_t i = 0; i < source->listing.count; i++) {
        const struct source_file *file = &source->files[i];
        if (index - file->first >= file->frames)
            continue;
        if (has_several_frames(source, i))
            error_prefix(error, "page %s", grouped(index - file->first + 1).text);
        error_prefix(error, "%s", source->listing.paths[i]);
        return;
    }
}
