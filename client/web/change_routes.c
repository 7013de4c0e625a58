#include "client/web/change_routes.h"

#include <stdlib.h>

#include "proto/base/words.h"

enum { CHANGE_MS = 120 * 1000, CALIBRATION_FRAMES = 32 };

static const char *output_of(const struct http_request *request) {
    return parameter_text(request, "output", DEFAULT_OUTPUT);
}

/* Takes ownership of the report, which may be NULL. A revision of 0 is left out. */
static struct reply reply_outcome(rim_code code, const rim_error *cause, uint64_t revision,
                                  char *report) {
    json_object *outcome = must(json_object_new_object());
    if (revision)
        json_add_count(outcome, "revision", revision);
    json_add_text(outcome, "report", report);
    free(report);
    char *text = json_finish(outcome);
    if (!code)
        return reply_text(MHD_HTTP_OK, JSON_TEXT, text);
    free(text);
    return reply_failure(code, cause);
}

struct reply post_set(const struct http_request *request) {
    uint64_t revision = 0;
    rim_error cause;
    rim_code code =
        rim_set(request->at, output_of(request), request->body, CHANGE_MS, &revision, &cause);
    return reply_outcome(code, &cause, revision, NULL);
}

struct reply post_add(const struct http_request *request) {
    const char *streams[] = {parameter_text(request, "stream", NULL), NULL};
    uint64_t revision = 0;
    rim_error cause;
    rim_code code = rim_add(request->at, output_of(request), request->body, streams, CHANGE_MS,
                            &revision, &cause);
    return reply_outcome(code, &cause, revision, NULL);
}

struct reply post_remove(const struct http_request *request) {
    const char *output = parameter_text(request, "output", NULL);
    if (!output)
        return reply_refusal(MHD_HTTP_BAD_REQUEST, "name the output, as in /remove?output=beam");
    rim_error cause;
    return reply_outcome(rim_remove(request->at, output, CHANGE_MS, &cause), &cause, 0, NULL);
}

struct reply post_reset(const struct http_request *request) {
    char *report = NULL;
    rim_error cause;
    rim_code code = rim_reset(request->at, output_of(request),
                              parameter_text(request, "stream", NULL), CHANGE_MS, &report, &cause);
    return reply_outcome(code, &cause, 0, report);
}

struct reply post_calibrate(const struct http_request *request) {
    static const char *const kinds[] = {"dark", "flat", NULL};
    const char *stream = parameter_text(request, "stream", DEFAULT_STREAM);
    uint64_t frames = CALIBRATION_FRAMES;
    struct error error;
    int kind = word_find(parameter_text(request, "kind", ""), kinds, "kind", &error);
    if (kind < 0 || !parameter_count(request, "frames", &frames, &error))
        return reply_refusal(MHD_HTTP_BAD_REQUEST, error.text);
    char *name = text_format("%s-%s", stream, kinds[kind]), *report = NULL;
    rim_error cause;
    rim_code code = rim_calibrate_as(request->at, kinds[kind], stream, name, frames, CHANGE_MS,
                                     &report, &cause);
    free(name);
    if (code == RIM_TIMEOUT)
        return reply_refusal(MHD_HTTP_SERVICE_UNAVAILABLE,
                             "the frames did not come within two minutes; check the camera, or ask "
                             "for fewer frames");
    return reply_outcome(code, &cause, 0, report);
}
