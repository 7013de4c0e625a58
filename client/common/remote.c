#include "client/common/remote.h"

#include <stdlib.h>
#include <string.h>

#include "client/common/terminal.h"

enum exit_status remote_outcome(rim_code code, const rim_error *cause, struct error *error) {
    if (!code)
        return STATUS_OK;
    error_set(error, "%s", cause->text);
    return code == RIM_INVALID ? STATUS_USAGE : STATUS_FAILED;
}

enum exit_status remote_status(const char *at, int timeout_ms, json_object **status,
                               struct error *error) {
    char *text = NULL;
    rim_error cause;
    rim_code code = rim_status(at, timeout_ms, &text, &cause);
    if (code)
        return remote_outcome(code, &cause, error);
    *status = json_parse_object(text, strlen(text), "the daemon's status", error);
    free(text);
    return *status ? STATUS_OK : STATUS_FAILED;
}

enum exit_status remote_check_reachable(const struct arguments *arguments, struct error *error) {
    json_object *status = NULL;
    enum exit_status outcome = remote_status(arguments->at, arguments->timeout_ms, &status, error);
    json_object_put(status);
    return outcome;
}

json_object *remote_find(json_object *status, const char *list, const char *name) {
    json_object *item = NULL;
    for (size_t i = 0; (item = item_at(status, list, i)); i++)
        if (strcmp(text_at(item, "/name"), name) == 0)
            break;
    return item;
}

void remote_warn_of_unknown_stream(json_object *status, const char *stream) {
    json_object *other = item_at(status, "/streams", 0);
    if (remote_find(status, "/streams", stream))
        return;
    if (remote_find(status, "/outputs", stream))
        say("%s is an output, and no stream of that name has sent a frame; a topic is "
            "STREAM/OUTPUT, as in %s/%s",
            stream, other ? text_at(other, "/name") : DEFAULT_STREAM, stream);
    else if (other)
        say("the stream %s has sent no frame yet; `rimlight status` lists those that have, such as "
            "%s",
            stream, text_at(other, "/name"));
}

int remote_change_timeout_ms(const struct arguments *arguments) {
    enum { COMPILING_MS = 120 * 1000 };
    return arguments->given[OPTION_TIMEOUT] ? arguments->timeout_ms : COMPILING_MS;
}

json_object *value_at(json_object *object, const char *pointer) {
    json_object *value = NULL;
    return json_pointer_get(object, pointer, &value) == 0 ? value : NULL;
}

json_object *item_at(json_object *object, const char *pointer, size_t index) {
    json_object *list = value_at(object, pointer);
    return json_object_is_type(list, json_type_array) ? json_object_array_get_idx(list, index)
                                                      : NULL;
}

const char *text_at(json_object *object, const char *pointer) {
    json_object *value = value_at(object, pointer);
    return value ? json_object_get_string(value) : "?";
}

uint64_t count_at(json_object *object, const char *pointer) {
    return json_object_get_uint64(value_at(object, pointer));
}

struct geometry result_geometry(const rim_result *result) {
    const rim_frame *frame = &result->frame;
    struct geometry geometry = {(int)frame->width, (int)frame->height,
                                .encoding.pixel.channels = (int)frame->channels};
    struct encoding *encoding = &geometry.encoding;
    struct error impossible; /* the library has checked the header */
    dtype_parse(frame->dtype, &encoding->pixel.sample, &encoding->big_endian, &impossible);
    return geometry;
}

bool result_table(const rim_result *result, struct table_record *table) {
    if (!result->columns)
        return false;
    const rim_frame *frame = &result->frame;
    enum sample sample =
        strcmp(frame->dtype, sample_names[SAMPLE_F32]) == 0 ? SAMPLE_F32 : SAMPLE_F64;
    *table =
        (struct table_record){.frame = frame->number,
                              .time_ns = frame->time_ns,
                              .revision = result->revision,
                              .geometry = {(int)frame->width, (int)frame->height, {{sample, 1}}},
                              .annotations.truncated = result->truncated,
                              .cells = result->pixels};
    snprintf(table->annotations.unit, sizeof table->annotations.unit, "%s", result->unit);
    char *end = table->annotations.columns; /* the library has checked that the names fit */
    for (size_t i = 0; i < frame->width; i++)
        end = stpcpy(stpcpy(end, i ? " " : ""), result->columns[i]);
    return true;
}

double result_pixel_size(const rim_result *result) {
    static const char option[] = " pixel=";
    const char *last_stage = strrchr(result->chain, '|');
    const char *found = strcasestr(last_stage ? last_stage : result->chain, option);
    double size = found ? strtod(found + strlen(option), NULL) : 1;
    return size > 0 ? size : 1;
}
