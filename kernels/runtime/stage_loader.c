#include "kernels/runtime/stage_loader.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/graph/user_stage.h"
#include "proto/base/file.h"
#include "proto/files/reader.h"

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

struct calibration_search {
    const char *name;
    struct calibration *found;
};

static bool read_calibration(void *context, const char *path, const char *file,
                             struct error *error) {
    struct calibration_search *wanted = context;
    size_t length = strlen(wanted->name);
    if (!ends_in(file, ".tif", ".tiff") || strrchr(file, '.') != file + length ||
        strncmp(file, wanted->name, length) != 0)
        return true;
    if (wanted->found)
        return FAIL(error, "%s is a second TIFF called %s; remove one", path, wanted->name);
    struct reader *reader = reader_create(path, error);
    struct image image = {.limit = CALIBRATION_BYTES_MAX};
    bool ok =
        reader && reader_read(reader, &image, error) &&
        (!reader_has_more(reader) || FAIL(error, "it has several pages; average them into one")) &&
        (wanted->found = to_floats(&image, error));
    if (!ok)
        error_prefix(error, "%s", path);
    image_clear(&image);
    if (reader)
        reader_destroy(reader);
    return ok;
}

static bool find_calibration(const char *folder, struct calibration_search *wanted,
                             struct error *error) {
    if (!folder)
        return FAIL(error,
                    "there is no folder of calibrations; give the one with %s.tif as --state",
                    wanted->name);
    if (ends_in(wanted->name, ".tif", ".tiff"))
        return FAIL(error, "a calibration is named without its file's ending; leave out \"%s\"",
                    strrchr(wanted->name, '.'));
    return visit_folder(folder, read_calibration, wanted, error) &&
           (wanted->found ||
            FAIL(error, "there is no %s.tif in %s; save it there, or change --state", wanted->name,
                 folder));
}

static struct calibration *load_calibration(const struct library *library, const struct name *name,
                                            struct error *error) {
    struct calibration_search wanted = {name->text};
    if (find_calibration(library->state, &wanted, error))
        return wanted.found;
    calibration_release(wanted.found);
    return NULL;
}

/* Stages */

static bool read_stage(void *context, const char *path, const char *file, struct error *error) {
    if (!ends_in(file, ".cl", ".cl"))
        return true;
    char *text = text_read(path, USER_STAGE_BYTES_MAX, error);
    if (!text)
        return false;
    char *name = must(strndup(file, (size_t)(strrchr(file, '.') - file)));
    struct stage *stage = user_stage_create(name, path, text, error);
    free(name);
    free(text);
    bool added = stage && library_add(context, stage, error);
    if (stage && !added)
        error_prefix(error, "%s", path);
    return added;
}

struct library *stage_loader_load(const char *stages, const char *state, struct error *error) {
    struct library *library = library_create(load_calibration, state);
    if (!stages || visit_folder(stages, read_stage, library, error))
        return library;
    library_release(library);
    return NULL;
}
