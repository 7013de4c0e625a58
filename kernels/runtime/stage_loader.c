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

static bool to_floats(const struct image *image, struct calibration *calibration,
                      struct error *error) {
    const struct geometry *geometry = &image->geometry;
    size_t count = (size_t)geometry->width * geometry->height;
    if (geometry->encoding.pixel.channels != 1)
        return FAIL(error, "it is in colour; a calibration has one channel");
    *calibration =
        (struct calibration){geometry->width, geometry->height, malloc(count * sizeof(float))};
    if (!calibration->pixels)
        return FAIL(error, "there is no memory for it");
    for (size_t i = 0; i < count; i++) {
        calibration->pixels[i] =
            (float)sample_get(image->pixels, geometry->encoding.pixel.sample, i);
        if (!isfinite(calibration->pixels[i]))
            return FAIL(error, "the pixel at x=%zu y=%zu is not a finite number; replace it",
                        i % geometry->width, i / geometry->width);
    }
    return true;
}

struct wanted {
    const char *name;
    struct calibration *calibration;
};

static bool read_calibration(void *context, const char *path, const char *file,
                             struct error *error) {
    const struct wanted *wanted = context;
    size_t length = strlen(wanted->name);
    if (!ends_in(file, ".tif", ".tiff") || strrchr(file, '.') != file + length ||
        strncmp(file, wanted->name, length) != 0)
        return true;
    if (wanted->calibration->pixels)
        return FAIL(error, "%s is a second TIFF called %s; remove one", path, wanted->name);
    struct reader *reader = reader_create(path, error);
    struct image image = {.limit = CALIBRATION_BYTES_MAX};
    bool ok =
        reader && reader_read(reader, &image, error) &&
        (!reader_has_more(reader) || FAIL(error, "it has several pages; average them into one")) &&
        to_floats(&image, wanted->calibration, error);
    if (!ok)
        error_prefix(error, "%s", path);
    image_clear(&image);
    if (reader)
        reader_destroy(reader);
    return ok;
}

static bool load_calibration(const struct library *library, const struct name *name,
                             struct calibration *image, struct error *error) {
    if (!library->state)
        return FAIL(error,
                    "there is no folder of calibrations; give the one with %s.tif as --state",
                    name->text);
    *image = (struct calibration){0};
    if (ends_in(name->text, ".tif", ".tiff"))
        return FAIL(error, "a calibration is named without its file's ending; leave out \"%s\"",
                    strrchr(name->text, '.'));
    if (visit_folder(library->state, read_calibration, &(struct wanted){name->text, image},
                     error) &&
        (image->pixels || FAIL(error, "there is no %s.tif in %s; save it there, or change --state",
                               name->text, library->state)))
        return true;
    free(image->pixels);
    image->pixels = NULL;
    return false;
}

/* Stages */

static bool add_stage(struct library *library, struct stage *stage, const char *path,
                      struct error *error) {
    if (library_add(library, stage, error))
        return true;
    error_prefix(error, "%s", path);
    user_stage_destroy(stage);
    return false;
}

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
    return stage && add_stage(context, stage, path, error);
}

bool stage_loader_load(struct library *library, const char *stages, const char *state,
                       struct error *error) {
    *library = (struct library){.load_calibration = load_calibration, .state = state};
    return !stages || visit_folder(stages, read_stage, library, error);
}

void stage_loader_clear(struct library *library) {
    while (library->count)
        user_stage_destroy(library->stages[--library->count]);
    free(library->stages);
}
