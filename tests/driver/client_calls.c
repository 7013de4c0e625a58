/* Lets tests call librimlight one function at a time. tests/client_calls.py is the other end.
 *
 * Each line of input is a JSON list with the name of a call and its arguments. Each line of output
 * is a JSON object with the call's "value", or with its "error" and "text". The daemon is at
 * RIMLIGHT_AT. Bytes are written in hexadecimal, and timeouts are in milliseconds. */
#include <math.h>
#include <poll.h>
#include <rimlight.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/json.h"

enum { TIMEOUT_MS = 60000 };

static rim_producer *producer;
static rim_subscriber *subscriber;
static rim_error error;
static json_object *request, *answer;

static json_object *argument(size_t index) {
    return json_object_array_get_idx(request, index + 1);
}

static const char *text_at(size_t index) {
    return json_object_get_string(argument(index));
}

static int number_at(size_t index) {
    return json_object_get_int(argument(index));
}

static uint64_t count_of(json_object *object, const char *key) {
    return json_object_get_uint64(json_object_object_get(object, key));
}

static const char *text_of(json_object *object, const char *key) {
    return json_object_get_string(json_object_object_get(object, key));
}

static void answer_json(char *json) {
    if (json)
        json_add_verbatim(answer, "value", json);
    free(json);
}

static void answer_text(char *text) {
    json_add_text(answer, "value", text);
    free(text);
}

/* Producers */

static rim_code call_produce(void) {
    rim_producer_close(producer);
    return rim_producer_open(NULL, text_at(0), number_at(1), &producer, &error);
}

static rim_code call_send(void) {
    json_object *keys = argument(1), *shape = json_object_object_get(keys, "shape");
    json_object *meta = json_object_object_get(keys, "meta");
    rim_frame frame = {.height = json_object_get_int(json_object_array_get_idx(shape, 0)),
                       .width = json_object_get_int(json_object_array_get_idx(shape, 1)),
                       .channels = json_object_get_int(json_object_array_get_idx(shape, 2)),
                       .stride = count_of(keys, "stride"),
                       .dtype = text_of(keys, "dtype"),
                       .format = text_of(keys, "format"),
                       .meta = meta ? json_text(meta) : NULL,
                       .time_ns = count_of(keys, "time_ns"),
                       .number = count_of(keys, "frame"),
                       .has_number = text_of(keys, "frame")};
    size_t size = strlen(text_at(0)) / 2;
    unsigned char *pixels = must(malloc(size + 1));
    for (size_t i = 0; i < size; i++)
        pixels[i] = strtoul((char[]){text_at(0)[2 * i], text_at(0)[2 * i + 1], 0}, NULL, 16);
    rim_code code = rim_producer_send(producer, &frame, pixels, size, TIMEOUT_MS, &error);
    free(pixels);
    return code;
}

static rim_code call_flush(void) {
    return rim_producer_flush(producer, number_at(0), &error);
}

static rim_code call_producer(void) {
    json_object *value = json_add_object(answer, "value");
    rim_counts counts = rim_producer_counts(producer);
    json_add_count(value, "sent", counts.sent);
    json_add_count(value, "processed", counts.processed);
    json_add_count(value, "rejected", counts.rejected);
    json_add_count(value, "dropped", counts.dropped);
    json_add_count(value, "max_frame", rim_producer_max_frame(producer));
    json_add_count(value, "slots", rim_producer_slots(producer));
    json_object_object_add(value, "warning",
                           json_object_new_string(rim_producer_warning(producer)));
    return RIM_OK;
}

/* Subscribers */

static rim_code call_subscribe(void) {
    rim_mode mode = *text_at(1) == 'a'     ? RIM_ALL
                    : *text_at(1) == 'l'   ? RIM_LATEST
                    : text_at(1)[1] == 'k' ? RIM_SKIP
                                           : RIM_SAMPLED;
    rim_subscriber_close(subscriber);
    return rim_subscriber_open(NULL, text_at(0), mode, number_at(2), &subscriber, &error);
}

/* Adds each column under its name, as a list of its cells. */
static void add_table(json_object *value, const rim_result *result) {
    json_object *table = json_add_object(value, "table");
    for (size_t i = 0; result->columns && i < result->frame.width; i++) {
        json_object *cells = json_add_list(table, result->columns[i]);
        int column = rim_result_column(result, result->columns[i]);
        for (size_t row = 0; row < result->frame.height; row++)
            json_object_array_add(cells,
                                  json_object_new_double(rim_result_value(result, row, column)));
    }
    if (!isnan(rim_result_value(result, result->frame.height, 0)) ||
        !isnan(rim_result_value(result, 0, rim_result_column(result, "no such column"))))
        json_add_text(table, "error", "a cell that does not exist is not NaN");
    json_add_text(value, "unit", result->unit);
    json_add_number(value, "level", result->level);
    if (result->truncated)
        json_add_count(value, "truncated", result->truncated);
}

static rim_code call_read(void) {
    const rim_result *result = NULL;
    rim_code code = rim_subscriber_read(subscriber, number_at(0), &result, &error);
    if (code)
        return code;
    const rim_frame *frame = &result->frame;
    json_object *value = json_add_object(answer, "value");
    char *hex = must(calloc(2 * result->size + 1, 1));
    for (size_t i = 0; i < result->size; i++)
        snprintf(hex + 2 * i, 3, "%02x", ((const unsigned char *)result->pixels)[i]);
    json_object_object_add(value, "data", json_object_new_string(hex));
    free(hex);
    json_add_count(value, "height", frame->height);
    json_add_count(value, "width", frame->width);
    json_add_text(value, "dtype", frame->dtype);
    json_add_count(value, "frame", frame->number);
    json_add_count(value, "time_ns", frame->time_ns);
    json_add_unchecked(value, "meta", frame->meta ? frame->meta : "null");
    json_add_count(value, "seq", result->seq);
    json_add_count(value, "revision", result->revision);
    json_add_count(value, "lost_before", result->lost_before);
    json_add_count(value, "restarted", result->restarted);
    json_add_count(value, "is_local", rim_subscriber_is_local(subscriber));
    json_add_text(value, "chain", result->chain);
    json_add_verbatim(value, "header", rim_result_header(result));
    json_object *mapping = json_add_list(value, "mapping");
    for (size_t i = 0; i < COUNT(result->mapping); i++)
        json_object_array_add(mapping, json_object_new_double(result->mapping[i]));
    add_table(value, result);
    rim_subscriber_release(subscriber, result);
    return RIM_OK;
}

static rim_code call_behind(void) {
    uint64_t results = 0, missing = 0;
    rim_code code = rim_subscriber_behind(subscriber, TIMEOUT_MS, &results, &missing, &error);
    answer_json(text_format("[%ju,%ju]", (uintmax_t)results, (uintmax_t)missing));
    return code;
}

/* Waits for the descriptor of the "producer" or the "subscriber". */
static rim_code call_wait(void) {
    int descriptor = *text_at(0) == 'p' ? rim_producer_descriptor(producer)
                                        : rim_subscriber_descriptor(subscriber);
    int ready = poll(&(struct pollfd){descriptor, POLLIN}, 1, number_at(1));
    answer_json(text_format("[%d,%d]", descriptor, ready));
    return RIM_OK;
}

/* Queries and changes */

static rim_code call_query(void) {
    char *text = NULL;
    bool is_config = strcmp(text_at(0), "config") == 0;
    rim_code code =
        (is_config                           ? rim_config
         : strcmp(text_at(0), "stages") == 0 ? rim_stages
                                             : rim_status)(NULL, TIMEOUT_MS, &text, &error);
    (is_config ? answer_text : answer_json)(text);
    return code;
}

static rim_code call_set(void) {
    uint64_t revision = 0;
    rim_code code = rim_set(NULL, text_at(0), text_at(1), TIMEOUT_MS, &revision, &error);
    json_add_count(answer, "value", revision);
    return code;
}

static rim_code call_add(void) {
    const char *streams[32] = {0};
    for (size_t i = 0; argument(2) && i + 1 < COUNT(streams); i++)
        streams[i] = json_object_get_string(json_object_array_get_idx(argument(2), i));
    uint64_t revision = 0;
    rim_code code = rim_add(NULL, text_at(0), text_at(1), argument(2) ? streams : NULL, TIMEOUT_MS,
                            &revision, &error);
    json_add_count(answer, "value", revision);
    return code;
}

static rim_code call_remove(void) {
    return rim_remove(NULL, text_at(0), TIMEOUT_MS, &error);
}

static rim_code call_reset(void) {
    char *report = NULL;
    rim_code code = rim_reset(NULL, text_at(0), text_at(1), TIMEOUT_MS, &report, &error);
    answer_text(report);
    return code;
}

static rim_code call_reload(void) {
    char *report = NULL;
    rim_code code = rim_reload(NULL, TIMEOUT_MS, &report, &error);
    answer_text(report);
    return code;
}

static rim_code call_history(void) {
    char *json = NULL;
    rim_code code = rim_history(NULL, text_at(0), TIMEOUT_MS, &json, &error);
    answer_json(json);
    return code;
}

static rim_code call_calibrate(void) {
    char *report = NULL;
    rim_code code = rim_calibrate_as(NULL, text_at(3), text_at(0), text_at(1), number_at(2),
                                     TIMEOUT_MS, &report, &error);
    answer_text(report);
    return code;
}

int main(void) {
    static const char *const errors[] = {NULL,     "timeout",      "invalid",
                                         "failed", "disconnected", "cut_off"};
    static const struct {
        const char *name;
        rim_code (*call)(void);
    } calls[] = {
        {"produce", call_produce},   {"send", call_send},           {"flush", call_flush},
        {"producer", call_producer}, {"subscribe", call_subscribe}, {"read", call_read},
        {"behind", call_behind},     {"wait", call_wait},           {"query", call_query},
        {"set", call_set},           {"calibrate", call_calibrate}, {"add", call_add},
        {"remove", call_remove},     {"reset", call_reset},         {"reload", call_reload},
        {"history", call_history}};
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0; json_object_put(request)) {
        request = json_tokener_parse(line);
        answer = json_object_new_object();
        const char *name = json_object_get_string(json_object_array_get_idx(request, 0));
        rim_code code = RIM_INVALID;
        for (size_t i = 0; i < COUNT(calls); i++)
            if (strcmp(name, calls[i].name) == 0)
                code = calls[i].call();
        json_add_text(answer, "error", errors[code]);
        json_add_text(answer, "text", code ? error.text : NULL);
        puts(json_text(answer));
        fflush(stdout);
        json_object_put(answer);
    }
    free(line);
    rim_producer_close(producer);
    rim_subscriber_close(subscriber);
    return EXIT_SUCCESS;
}
