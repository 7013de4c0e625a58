#include "daemon/control/calibration.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/control/flat_check.h"
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/quantity.h"
#include "proto/files/image.h"
#include "proto/files/writer.h"

#define NO_FOLDER "there is no folder for calibrations; start the daemon with --state"

static bool check(const struct message *request, const char *state, struct error *error) {
    if (!state)
        return FAIL(error, NO_FOLDER);
    if (!*request->stream.text || !*request->name.text)
        return FAIL(error, "a calibration needs a \"stream\" and a \"name\"");
    if (*request->name.text == '.')
        return FAIL(error, "the name %s would be a hidden file; begin it with a letter",
                    request->name.text);
    const char *ending = strrchr(request->name.text, '.');
    if (ending && (strcasecmp(ending, ".tif") == 0 || strcasecmp(ending, ".tiff") == 0))
        return FAIL(error, "give the name without its %s, as a chain does", ending);
    char *other_file = text_format("%s/%s.tiff", state, request->name.text);
    bool is_unique =
        access(other_file, F_OK) != 0 ||
        FAIL(error, "%s has that name; remove it, or choose another --name", other_file);
    free(other_file);
    if (!is_unique)
        return false;
    return (request->frames >= 1 && request->frames <= CALIBRATION_FRAMES_MAX) ||
           FAIL(error, "a calibration of %s frames is past the limit; take 1 to %s",
                grouped(request->frames).text, grouped(CALIBRATION_FRAMES_MAX).text);
}

static bool make_state_folder(const char *state, struct error *error) {
    return mkdir(state, ACCESSPERMS) == 0 || errno == EEXIST ||
           FAIL(error, "cannot create the state folder %s: %s; create it, or change --state", state,
                strerror(errno));
}

struct calibrator *calibrator_create(uint64_t client, const struct message *request,
                                     const char *state, struct error *error) {
    if (!check(request, state, error) || !make_state_folder(state, error))
        return NULL;
    struct calibrator *calibrator = must(malloc(sizeof *calibrator));
    *calibrator = (struct calibrator){client,          request->stream, request->name,
                                      request->frames, clock_unix_ns(), .kind = request->kind};
    return calibrator;
}

void calibrator_destroy(struct calibrator *calibrator) {
    if (calibrator)
        free(calibrator->sums);
    free(calibrator);
}

/* If the clock has been set back since the request, the times cannot be compared. */
bool calibrator_finds_stale(const struct calibrator *calibrator, uint64_t received_ns) {
    return received_ns < calibrator->asked_ns && calibrator->asked_ns <= clock_unix_ns();
}

bool calibrator_add(struct calibrator *calibrator, const struct geometry *geometry,
                    const void *pixels, struct error *error) {
    size_t count = (size_t)geometry->width * geometry->height;
    if (geometry->encoding.pixel.channels != 1)
        return FAIL(error, "%s is in colour; flatfield takes mono and Bayer frames",
                    calibrator->stream.text);
    if (!calibrator->sums) {
        calibrator->width = geometry->width;
        calibrator->height = geometry->height;
        calibrator->encoding = geometry->encoding;
        if (!(calibrator->sums = calloc(count, sizeof *calibrator->sums)))
            return FAIL(error, "there is no memory for the sums");
    }
    if (geometry->width != calibrator->width || geometry->height != calibrator->height)
        return FAIL(error,
                    "the frames changed from %dx%d to %dx%d; keep one size while calibrating",
                    calibrator->width, calibrator->height, geometry->width, geometry->height);
    if (!encoding_equal(&geometry->encoding, &calibrator->encoding))
        return FAIL(error, "the frames changed from %s to %s; keep one format while calibrating",
                    encoding_name(&calibrator->encoding), encoding_name(&geometry->encoding));
    for (size_t i = 0; i < count; i++)
        calibrator->sums[i] += sample_get(pixels, geometry->encoding.pixel.sample, i);
    calibrator->taken++;
    return true;
}

static char *describe(const struct calibrator *calibrator) {
    json_object *facts = must(json_object_new_object());
    json_add_text(facts, "stream", calibrator->stream.text);
    json_add_count(facts, "time_ns", clock_unix_ns());
    json_add_count(facts, "frames", calibrator->taken);
    char *text = text_format("rimlight calibration 1\n%s", json_text(facts));
    json_object_put(facts);
    return text;
}

/* Converts the sums to float means in place, so the means fill the first half of the array. */
static bool average(struct calibrator *calibrator, struct error *error) {
    for (size_t i = 0; i < (size_t)calibrator->width * calibrator->height; i++) {
        float mean = (float)(calibrator->sums[i] / (double)calibrator->taken);
        if (!isfinite(mean))
            return FAIL(error, "the pixel at x=%zu y=%zu is not a finite number",
                        i % calibrator->width, i / calibrator->width);
        memcpy((char *)calibrator->sums + i * sizeof mean, &mean, sizeof mean);
    }
    return true;
}

/* Checking against the other image of the pair */

/* Finds the value of the option `wanted` in a stage that has the word `own`, such as "flat=a". */
static bool find_in_chain(const struct chain *chain, const char *own, const char *wanted,
                          struct name *found) {
    char *text = must(strdup(chain_text(chain))), *stages = text;
    size_t length = strlen(wanted);
    bool ok = false;
    for (char *words = NULL; !ok && (words = strsep(&stages, "|"));) {
        const char *value = NULL;
        bool has_own = false;
        for (const char *word = NULL; (word = strsep(&words, " "));) {
            has_own |= strcasecmp(word, own) == 0;
            if (strncasecmp(word, wanted, length) == 0 && word[length] == '=')
                value = word + length + 1;
        }
        ok =
            has_own && value && name_parse(value, strlen(value), wanted, found, &(struct error){0});
    }
    free(text);
    return ok;
}

/* Finds the name of the dark that belongs to a flat, or the reverse. It is the one that a running
 * chain uses in the same stage, or else STREAM-dark or STREAM-flat. */
static bool find_partner(const struct calibrator *calibrator, const struct outputs *outputs,
                         struct name *partner) {
    const char *wanted = calibrator->kind == CALIBRATION_FLAT ? "dark" : "flat";
    char *own =
             text_format("%s=%s", calibration_kind_names[calibrator->kind], calibrator->name.text),
         *usual = text_format("%s-%s", calibrator->stream.text, wanted);
    bool found = false;
    for (size_t i = 0; !found && i < outputs->count; i++)
        found = find_in_chain(outputs->items[i].chain, own, wanted, partner);
    found = found || name_parse(usual, strlen(usual), wanted, partner, &(struct error){0});
    free(own);
    free(usual);
    return found && !name_equal(partner, &calibrator->name);
}

/* Returns NULL unless the calibration can be read and has the size of the new one. */
static struct calibration *load_same_size(const struct calibrator *calibrator,
                                          const struct library *library, const struct name *name) {
    struct calibration *image = library->load_calibration(library, name, &(struct error){0});
    if (image && image->width == calibrator->width && image->height == calibrator->height)
        return image;
    calibration_release(image);
    return NULL;
}

static bool is_brighter_than_old_dark(const struct calibrator *calibrator, const float *means,
                                      const struct library *library) {
    struct calibration *old = load_same_size(calibrator, library, &calibrator->name);
    bool is_brighter =
        old && dark_is_much_brighter(means, old->pixels, (size_t)old->width * old->height);
    calibration_release(old);
    return is_brighter;
}

/* A dark that does not suit the old flat only causes a warning, because after a change of exposure
 * or offset the dark is taken first. */
static bool check_means(struct calibrator *calibrator, const struct live_settings *live,
                        struct error *error) {
    if (calibrator->kind == CALIBRATION_ANY)
        return true;
    struct name name;
    struct calibration *partner = NULL, *old = NULL;
    bool is_flat = calibrator->kind == CALIBRATION_FLAT;
    bool paired = find_partner(calibrator, &live->outputs, &name) &&
                  (partner = load_same_size(calibrator, live->library, &name));
    if (is_flat && !paired)
        old = load_same_size(calibrator, live->library, &calibrator->name);
    const float *means = (const void *)calibrator->sums, *other = paired ? partner->pixels : NULL;
    struct flat_images images = {calibrator->width,        calibrator->height,
                                 is_flat ? means : other,  is_flat ? other : means,
                                 old ? old->pixels : NULL, calibrator->encoding.pixel};
    struct error cause;
    bool usable = !images.flat || flat_check(&images, &cause);
    calibration_release(partner);
    calibration_release(old);
    if (!usable && is_flat)
        return FAIL(error, "%s%s%s%s", cause.text, paired ? " (the dark is " : "",
                    paired ? name.text : "", paired ? ".tif)" : "");
    if (!usable)
        error_set(&calibrator->remarks,
                  "; warning: %s.tif is no usable flat with this dark, so take the dark again "
                  "without light, or take a new flat",
                  name.text);
    else if (!is_flat && is_brighter_than_old_dark(calibrator, means, live->library))
        error_set(&calibrator->remarks,
                  "; warning: it is more than twice as bright as the old dark, so check that no "
                  "light reached the sensor");
    else if (is_flat && !paired)
        error_set(&calibrator->remarks, "; there is no dark of this size to compare it with");
    return true;
}

/* Saving */

/* Copies the file instead of renaming it, so that NAME.tif exists at every moment. */
static bool keep_previous(struct calibrator *calibrator, const char *state, const char *path,
                          struct error *error) {
    if (access(path, F_OK) != 0)
        return true;
    char *previous = text_format("%s/%s.previous.tif", state, calibrator->name.text);
    uv_fs_t request;
    unlink(previous); /* it may be read-only */
    int status = uv_fs_copyfile(NULL, &request, path, previous, 0, NULL);
    uv_fs_req_cleanup(&request);
    if (status)
        error_set(error,
                  "cannot keep the old calibration as %s: %s; check the folder's free space and "
                  "permissions",
                  previous, uv_strerror(status));
    error_set(&calibrator->remarks, "%s; the old one is kept as %s.previous.tif",
              calibrator->remarks.text, calibrator->name.text);
    free(previous);
    return !status;
}

bool calibrator_save(struct calibrator *calibrator, const struct live_settings *live,
                     struct error *error) {
    if (!live->state)
        return FAIL(error, NO_FOLDER);
    if (!average(calibrator, error) || !check_means(calibrator, live, error))
        return false;
    char *path = text_format("%s/%s.tif", live->state, calibrator->name.text),
         *description = describe(calibrator);
    struct geometry geometry = {calibrator->width, calibrator->height, {{SAMPLE_F32, 1}}};
    struct writer *writer = writer_create(path, true, error);
    bool ok = writer && writer_write(writer, &geometry, calibrator->sums, description, error) &&
              keep_previous(calibrator, live->state, path, error) && writer_publish(writer, error);
    writer_destroy(writer);
    free(description);
    free(path);
    return ok;
}
