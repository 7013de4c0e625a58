#include "daemon/calibration.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/clock.h"
#include "proto/file.h"
#include "proto/files/image.h"
#include "proto/files/writer.h"
#include "proto/json.h"
#include "proto/quantity.h"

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
    char *twin = text_format("%s/%s.tiff", state, request->name.text);
    bool alone = access(twin, F_OK) != 0 ||
                 FAIL(error, "%s has that name; remove it, or choose another --name", twin);
    free(twin);
    if (!alone)
        return false;
    return (request->frames >= 1 && request->frames <= CALIBRATION_FRAMES_MAX) ||
           FAIL(error, "a calibration of %s frames is past the limit; take 1 to %s",
                grouped(request->frames).text, grouped(CALIBRATION_FRAMES_MAX).text);
}

struct calibrator *calibrator_create(uint64_t client, const struct message *request,
                                     const char *state, struct error *error) {
    if (!check(request, state, error))
        return NULL;
    struct calibrator *calibrator = must(malloc(sizeof *calibrator));
    *calibrator = (struct calibrator){client, request->stream, request->name, request->frames,
                                      clock_unix_ns()};
    return calibrator;
}

void calibrator_destroy(struct calibrator *calibrator) {
    if (calibrator)
        free(calibrator->sums);
    free(calibrator);
}

/* Once the clock has been set back, the times say nothing. */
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
        if (!(calibrator->sums = calloc(count, sizeof *calibrator->sums)))
            return FAIL(error, "there is no memory for the sums");
    }
    if (geometry->width != calibrator->width || geometry->height != calibrator->height)
        return FAIL(error,
                    "the frames changed from %dx%d to %dx%d; keep one size while calibrating",
                    calibrator->width, calibrator->height, geometry->width, geometry->height);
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

/* The means take the place of the first half of the sums. */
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

bool calibrator_save(struct calibrator *calibrator, const char *state, struct error *error) {
    if (!state)
        return FAIL(error, NO_FOLDER);
    char *path = text_format("%s/%s.tif", state, calibrator->name.text),
         *description = describe(calibrator);
    struct geometry geometry = {calibrator->width, calibrator->height, {{SAMPLE_F32, 1}}};
    struct writer *writer = average(calibrator, error) ? writer_create(path, true, error) : NULL;
    bool ok = writer && writer_write(writer, &geometry, calibrator->sums, description, error) &&
              writer_publish(writer, error);
    writer_destroy(writer);
    free(description);
    free(path);
    return ok;
}
