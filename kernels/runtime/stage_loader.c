#include "kernels/runtime/stage_loader.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "kernels/graph/user_stage.h"
#include "proto/base/file.h"
#include "proto/files/reader.h"
#include "proto/files/windows_file.h"

#define CALIBRATION_BYTES_MAX ((size_t)1 << 30)

/* Whether a file is called NAME.ENDING, in any letter case, with one of these endings. */
static bool ends_in(const char *file, const char *ending, const char *other) {
    const char *dot = strrchr(file, '.');
    return *file != '.' && dot && (strcasecmp(dot, ending) == 0 || strcasecmp(dot, other) == 0);
}

/* Visits the files in alphabetical order, until a visit fails. */
static bool visit_folder(const char *folder,
                         bool (*visit)(void *context, const char *path, const char *file,
                                       struct error *error),
                         void *context, struct error *error) {
    struct dirent **files = NULL;
    int count = scandir(folder, &files, NULL, alphasort);
    bool ok = count >= 0 || FAIL(error, "cannot read the folder %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        char *path = text_format("%s/%s", folder, files[i]->d_name);
        ok = ok && visit(context, path, files[i]->d_name, error);
        free(path);
        free(files[i]);
    }
    free(files);
    return ok;
}

/* Hashes */

/* All zeros if the file cannot be found, which loading it then reports. */
static struct stat file_facts(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 ? facts : (struct stat){0};
}

/* Hashes a file that has just been loaded. `before` is from before it was loaded, so that the hash
 * is never that of other bytes than the loaded ones. */
static bool hash_file(const char *path, const struct stat *before, struct file_hash *hash,
                      struct error *error) {
    snprintf(hash->file, sizeof hash->file, "%s", strrchr(path, '/') + 1);
    if (!SHA256File(path, hash->sha256))
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    struct stat after = file_facts(path);
    return (after.st_ino == before->st_ino && after.st_size == before->st_size &&
            after.st_ctim.tv_sec == before->st_ctim.tv_sec &&
            after.st_ctim.tv_nsec == before->st_ctim.tv_nsec) ||
           FAIL(error, "%s was changed while it was being read; try again", path);
}

/* Calibrations */

static struct calibration *to_floats(const struct image *image, struct error *error) {
    const struct geometry *geometry = &image->geometry;
    if (geometry->encoding.pixel.channels != 1) {
        error_set(error, "it is in colour; a calibration has one channel");
        return NULL;
    }
    struct calibration *calibration = calibration_create(geometry->width, geometry->height);
    bool ok = calibration || FAIL(error, "there is no memory for it");
    for (size_t i = 0; ok && i < (size_t)geometry->width * geometry->height; i++) {
        calibration->pixels[i] =
            (float)sample_get(image->pixels, geometry->encoding.pixel.sample, i);
        ok = isfinite(calibration->pixels[i]) ||
             FAIL(error, "the pixel at x=%zu y=%zu is not a finite number; replace it",
                  i % geometry->width, i / geometry->width);
    }
    if (ok)
        return calibration;
    calibration_release(calibration);
    return NULL;
}

static struct calibration *read_image(const char *path, struct error *error) {
    struct reader *reader = reader_create(path, error);
    struct image image = {.limit = CALIBRATION_BYTES_MAX};
    bool ok =
        reader && reader_read(reader, &image, error) &&
        (!reader_has_more(reader) || FAIL(error, "it has several pages; average them into one"));
    struct calibration *calibration = ok ? to_floats(&image, error) : NULL;
    if (!calibration)
        error_prefix(error, "%s", path);
    image_clear(&image);
    if (reader)
        reader_destroy(reader);
    return calibration;
}

static struct calibration *join_pages(const struct image pages[2], struct error *error) {
    const struct geometry *geometry = &pages[0].geometry;
    if (!geometry_equal(geometry, &pages[1].geometry) || geometry->encoding.pixel.channels != 1) {
        error_set(error, "its two pages must have the same size and type, and one channel");
        return NULL;
    }
    size_t count = (size_t)geometry->width * geometry->height;
    struct calibration *map = calibration_create(geometry->width, 2 * geometry->height);
    if (!map)
        error_set(error, "there is no memory for it");
    for (size_t page = 0; map && page < 2; page++)
        for (size_t i = 0; i < count; i++)
            map->pixels[page * count + i] =
                (float)sample_get(pages[page].pixels, geometry->encoding.pixel.sample, i);
    return map;
}

static struct calibration *read_positions(const char *path, struct error *error) {
    struct reader *reader = reader_create(path, error);
    struct image pages[2] = {{.limit = CALIBRATION_BYTES_MAX}, {.limit = CALIBRATION_BYTES_MAX}};
    bool ok = reader;
    for (size_t i = 0; ok && i < COUNT(pages); i++)
        ok = reader_read(reader, &pages[i], error) &&
             (reader_has_more(reader) == (i == 0) ||
              FAIL(error, "it has %s; a map has two, the first with x and the second with y",
                   i ? "more than two pages" : "one page"));
    struct calibration *map = ok ? join_pages(pages, error) : NULL;
    if (!map)
        error_prefix(error, "%s", path);
    for (size_t i = 0; i < COUNT(pages); i++)
        image_clear(&pages[i]);
    if (reader)
        reader_destroy(reader);
    return map;
}

static struct calibration *read_windows(const char *path, struct error *error) {
    struct window *windows = must(calloc(WINDOWS_MAX, sizeof *windows));
    size_t count = windows_file_read(path, windows, error);
    struct calibration *calibration = count ? calibration_of_windows(windows, count) : NULL;
    free(windows);
    return calibration;
}

struct calibration_search {
    const char *name;
    const char *what, *format, *ending, *other_ending;
    struct calibration *(*read)(const char *path, struct error *error);
    struct calibration *found;
};

static bool read_if_wanted(void *context, const char *path, const char *file, struct error *error) {
    struct calibration_search *wanted = context;
    size_t length = strlen(wanted->name);
    if (!ends_in(file, wanted->ending, wanted->other_ending) ||
        strrchr(file, '.') != file + length || strncmp(file, wanted->name, length) != 0)
        return true;
    if (wanted->found)
        return FAIL(error, "%s is a second %s called %s; remove one", path, wanted->format,
                    wanted->name);
    struct stat before = file_facts(path);
    wanted->found = wanted->read(path, error);
    return wanted->found && hash_file(path, &before, &wanted->found->hash, error);
}

static bool find_calibration(const char *folder, struct calibration_search *wanted,
                             struct error *error) {
    if (!folder)
        return FAIL(error, "there is no state folder; give the one with %s%s as --state",
                    wanted->name, wanted->ending);
    if (ends_in(wanted->name, wanted->ending, wanted->other_ending))
        return FAIL(error, "%s is named without its file's ending; leave out \"%s\"", wanted->what,
                    strrchr(wanted->name, '.'));
    return visit_folder(folder, read_if_wanted, wanted, error) &&
           (wanted->found ||
            FAIL(error, "there is no %s%s in %s; save it there as a %s%s, or change --state",
                 wanted->name, wanted->ending, folder, wanted->format,
                 wanted->read == read_image ? ", take it with `rimlight calibrate`" : ""));
}

static struct calibration *load(const struct library *library, struct calibration_search wanted,
                                struct error *error) {
    if (find_calibration(library->state, &wanted, error))
        return wanted.found;
    calibration_release(wanted.found);
    return NULL;
}

static struct calibration *load_calibration(const struct library *library, const struct name *name,
                                            struct error *error) {
    struct calibration_search wanted = {name->text, "a calibration", "TIFF",
                                        ".tif",     ".tiff",         read_image};
    return load(library, wanted, error);
}

static struct calibration *load_windows(const struct library *library, const struct name *name,
                                        struct error *error) {
    struct calibration_search wanted = {name->text, "a set of windows", "CSV file", ".csv",
                                        ".csv",     read_windows};
    return load(library, wanted, error);
}

static struct calibration *load_positions(const struct library *library, const struct name *name,
                                          struct error *error) {
    struct calibration_search wanted = {name->text, "a map", "TIFF",
                                        ".tif",     ".tiff", read_positions};
    return load(library, wanted, error);
}

/* Stages */

static bool add_stage(struct library *library, const char *path, const char *name,
                      struct error *error) {
    struct stat before = file_facts(path);
    struct file_hash hash;
    char *text = text_read(path, USER_STAGE_BYTES_MAX, error);
    struct stage *stage = text && hash_file(path, &before, &hash, error)
                              ? user_stage_create(name, path, text, error)
                              : NULL;
    free(text);
    if (!stage)
        return false;
    stage->hash = hash;
    bool added = library_add(library, stage, error);
    if (!added)
        error_prefix(error, "%s", path);
    return added;
}

static bool read_stage(void *context, const char *path, const char *file, struct error *error) {
    if (!ends_in(file, ".cl", ".cl"))
        return true;
    char *name = must(strndup(file, (size_t)(strrchr(file, '.') - file)));
    if (!add_stage(context, path, name, error))
        library_add_broken(context, name, error);
    free(name);
    return true;
}

struct library *stage_loader_scan(const char *stages, const char *state, struct error *error) {
    struct library *library = library_create(state);
    library->load_calibration = load_calibration;
    library->load_windows = load_windows;
    library->load_positions = load_positions;
    if (!stages || visit_folder(stages, read_stage, library, error))
        return library;
    library_release(library);
    return NULL;
}

struct library *stage_loader_load(const char *stages, const char *state, struct error *error) {
    struct library *library = stage_loader_scan(stages, state, error);
    if (!library || !library->broken_count)
        return library;
    *error = library->broken->error;
    library_release(library);
    return NULL;
}
