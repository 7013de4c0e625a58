#include "proto/wire/message.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "proto/base/json.h"
#include "proto/base/quantity.h"
#include "proto/base/words.h"
#include "proto/wire/fields.h"

const char *const message_type_names[] = {
    "hello",    "welcome", "frame",   "ack",       "subscribe", "subscribed", "result",
    "credit",   "status",  "ping",    "bye",       "error",     "chain",      "reserve",
    "reserved", "config",  "stages",  "set",       "calibrate", "add",        "remove",
    "reset",    "reload",  "history", "unreserve", NULL};
const char *const outcome_names[] = {"processed", "rejected", "dropped", NULL};
const char *const delivery_names[] = {"all", "latest", "skip", NULL};
const char *const calibration_kind_names[] = {"any", "dark", "flat", NULL};

#define IN(type) (1U << MESSAGE_##type)

bool message_is_change(enum message_type type) {
    return (IN(SET) | IN(CALIBRATE) | IN(ADD) | IN(REMOVE) | IN(RESET) | IN(RELOAD)) >> type & 1;
}

/* The keys that are numbers, and the types that have them. */
static const struct {
    const char *key;
    size_t offset;
    unsigned types;
} numbers[] = {
    {"id", offsetof(struct message, id),
     IN(FRAME) | IN(ACK) | IN(PING) | IN(RESERVED) | IN(UNRESERVE)},
    {"credit", offsetof(struct message, credit), IN(WELCOME) | IN(SUBSCRIBE) | IN(CREDIT)},
    {"max_frame", offsetof(struct message, max_frame), IN(WELCOME)},
    {"seq", offsetof(struct message, seq), IN(SUBSCRIBED) | IN(PING)},
    {"missing", offsetof(struct message, missing), IN(SUBSCRIBED) | IN(PING)},
    {"frame_step", offsetof(struct message, frame_step), IN(SUBSCRIBED)},
    {"revision", offsetof(struct message, revision), IN(CHAIN) | IN(SET) | IN(ADD)},
    {"frames", offsetof(struct message, frames), IN(CALIBRATE)},
    {"size", offsetof(struct message, size), IN(RESERVE) | IN(RESERVED)},
    {"slots", offsetof(struct message, slots), IN(RESERVED)},
    {"pitch", offsetof(struct message, pitch), IN(RESERVED)},
};

static uint64_t *number_of(const struct message *message, size_t index) {
    return (uint64_t *)((const char *)message + numbers[index].offset);
}

/* The keys that are written only where they are true. */
static const struct {
    const char *key;
    size_t offset;
} flags[] = {
    {"again", offsetof(struct message, again)},
    {"cut_off", offsetof(struct message, cut_off)},
    {"flexible", offsetof(struct message, flexible)},
    {"more", offsetof(struct message, more)},
    {"queue", offsetof(struct message, queue)},
    {"sampled", offsetof(struct message, sampled)},
    {"tables", offsetof(struct message, tables)},
};

static bool *flag_of(const struct message *message, size_t index) {
    return (bool *)((const char *)message + flags[index].offset);
}

static bool get_choice(json_object *object, const char *key, const char *const *names, int *choice,
                       struct error *error) {
    const char *text = names[0];
    return json_get_text(object, key, &text, error) &&
           (*choice = word_find(text, names, key, error)) >= 0;
}

static bool get_streams(json_object *object, struct stream_list *streams, struct error *error) {
    json_object *list = json_object_object_get(object, "streams");
    bool is_valid = !list || json_object_is_type(list, json_type_array);
    for (size_t i = 0; list && is_valid && i < json_object_array_length(list); i++) {
        json_object *name = json_object_array_get_idx(list, i);
        is_valid = json_object_is_type(name, json_type_string);
        if (is_valid && !stream_list_add(streams, json_object_get_string(name),
                                         (size_t)json_object_get_string_len(name), error))
            return false;
    }
    return is_valid || FAIL(error, "\"streams\" must be a list of names, such as [\"cam1\"]");
}

static bool read_message(json_object *object, struct message *message, struct error *error) {
    uint64_t version = 0;
    if (!json_get_count(object, "rimlight", &version, error))
        return false;
    if (!version || !json_object_object_get(object, "type"))
        return FAIL(error,
                    "a message here needs \"rimlight\": %d and a \"type\"; plain frames go to "
                    "the ingest endpoint",
                    PROTOCOL_VERSION);
    if (version != PROTOCOL_VERSION)
        return FAIL(error,
                    "protocol version %" PRIu64 " is not supported, only %d; upgrade the "
                    "older of client and daemon",
                    version, PROTOCOL_VERSION);
    int type = 0, outcome = 0, mode = 0, kind = 0;
    const char *topic = DEFAULT_STREAM, *reason = "", *local = "";
    if (!get_choice(object, "type", message_type_names, &type, error) ||
        !get_choice(object, "outcome", outcome_names, &outcome, error) ||
        !get_choice(object, "mode", delivery_names, &mode, error) ||
        (type == MESSAGE_CALIBRATE &&
         !get_choice(object, "kind", calibration_kind_names, &kind, error)) ||
        (type == MESSAGE_CHAIN &&
         !fields_read_chain_fields(object, &message->annotations, error)) ||
        (type == MESSAGE_ADD && !get_streams(object, &message->streams, error)) ||
        !json_get_name(object, "stream", &message->stream, error) ||
        !json_get_name(object, "name", &message->name, error) ||
        !json_get_text(object, "local", &local, error) ||
        !json_get_name(object, "instance", &message->instance, error) ||
        !json_get_text(object, "reason", &reason, error) ||
        !json_get_text(object, "topic", &topic, error))
        return false;
    for (size_t i = 0; i < COUNT(numbers); i++)
        if (!json_get_count(object, numbers[i].key, number_of(message, i), error))
            return false;
    snprintf(message->local, sizeof message->local, "%s", local);
    for (size_t i = 0; i < COUNT(flags); i++)
        *flag_of(message, i) =
            json_object_get_boolean(json_object_object_get(object, flags[i].key));
    message->type = (enum message_type)type;
    message->outcome = (enum outcome)outcome;
    message->mode = (enum delivery)mode;
    message->kind = (enum calibration_kind)kind;
    error_set(&message->reason, "%s", reason);
    return topic_parse(topic, strlen(topic), &message->topic, error);
}

bool message_parse(const void *text, size_t size, struct message *message, struct error *error) {
    *message = (struct message){.frame_step = 1};
    if (size > HEADER_BYTES_MAX)
        return FAIL(error, "a message of %s bytes exceeds the limit of %s", grouped(size).text,
                    size_text(HEADER_BYTES_MAX).text);
    json_object *object = json_parse_object(text, size, "message", error);
    bool ok = object && read_message(object, message, error);
    json_object_put(object);
    return ok;
}

char *message_write(const struct message *message) {
    enum message_type type = message->type;
    json_object *object = must(json_object_new_object());
    json_add_count(object, "rimlight", PROTOCOL_VERSION);
    json_add_text(object, "type", message_type_names[type]);
    /* Keep pings short. They pile up in an idle client, where libzmq allocates 8 KiB for each
     * message of more than 32 bytes. */
    bool is_bare = type == MESSAGE_PING && !message->id && !*message->instance.text;
    for (size_t i = 0; !is_bare && i < COUNT(numbers); i++)
        if (numbers[i].types >> type & 1)
            json_add_count(object, numbers[i].key, *number_of(message, i));
    if (type == MESSAGE_ACK)
        json_add_text(object, "outcome", outcome_names[message->outcome]);
    if (type == MESSAGE_SUBSCRIBE || type == MESSAGE_SUBSCRIBED) {
        char topic[sizeof message->topic];
        snprintf(topic, sizeof topic, "%s/%s", message->topic.stream.text,
                 message->topic.output.text);
        json_add_text(object, "topic", topic);
    }
    if (type == MESSAGE_SUBSCRIBE)
        json_add_text(object, "mode", delivery_names[message->mode]);
    if (type == MESSAGE_CHAIN)
        fields_write_chain_fields(&message->annotations, object);
    if (type == MESSAGE_ADD)
        json_add_streams(object, &message->streams);
    if (message->kind)
        json_add_text(object, "kind", calibration_kind_names[message->kind]);
    for (size_t i = 0; i < COUNT(flags); i++)
        if (*flag_of(message, i))
            json_object_object_add(object, flags[i].key, must(json_object_new_boolean(true)));
    json_add_text(object, "stream", message->stream.text);
    json_add_text(object, "name", message->name.text);
    json_add_text(object, "local", message->local);
    json_add_text(object, "instance", message->instance.text);
    json_add_text(object, "reason", message->reason.text);
    return json_finish(object);
}
