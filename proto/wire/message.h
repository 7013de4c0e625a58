/* The messages of the `serve` endpoint (docs/protocol.md). Any thread may call. */
#pragma once

#include "proto/base/name.h"
#include "proto/value/annotations.h"

#define DEFAULT_SERVE "tcp://127.0.0.1:5557"

enum { PROTOCOL_VERSION = 1 };

/* The frame step of a stream in which no gap between frame numbers counts as a loss. */
enum { FRAME_STEP_ANY = 0 };

enum message_type {
    MESSAGE_HELLO,      /* client: it will send frames, by default of `stream` */
    MESSAGE_WELCOME,    /* daemon: instance, credit, max_frame; a reason is a warning */
    MESSAGE_FRAME,      /* client: id; a header and pixels follow */
    MESSAGE_ACK,        /* daemon: id, outcome, and a reason unless the frame was processed */
    MESSAGE_SUBSCRIBE,  /* client: topic, mode, sampled, tables, credit */
    MESSAGE_SUBSCRIBED, /* daemon: instance, topic, seq, missing, frame_step */
    MESSAGE_RESULT,     /* daemon: a header and pixels follow */
    MESSAGE_CREDIT,     /* either: the other side may send `credit` more frames or results */
    MESSAGE_STATUS,     /* client: a request; daemon: the status follows, as a JSON object */
    MESSAGE_PING,       /* client: id; daemon's answer: that id, instance, local, seq, missing */
    MESSAGE_BYE,        /* either: the client's session ends; the daemon gives a reason */
    MESSAGE_ERROR,      /* daemon: a message was refused, for this reason */
    MESSAGE_CHAIN,      /* daemon: the revision of the next results; the chain's text follows */
    MESSAGE_RESERVE,    /* local client: it needs slots of `size` bytes */
    MESSAGE_RESERVED,   /* daemon: the pool `id` has `slots` slots of `size` bytes, `pitch` apart */
    MESSAGE_CONFIG,     /* client: a request; daemon: the settings follow */
    MESSAGE_STAGES,     /* client: a request; daemon: the stages' descriptors follow, as JSON */
    MESSAGE_SET,        /* client: the output's `name`, then text; daemon: revision, then chain */
    MESSAGE_CALIBRATE,  /* client: stream, name, frames, kind; daemon: a report follows */
    MESSAGE_ADD,        /* as `set`, for a new output; the client also gives its `streams` */
    MESSAGE_REMOVE,     /* client: the output's `name`; daemon: a report follows */
    MESSAGE_RESET,      /* client: the output's `name`, stream; daemon: a report follows */
    MESSAGE_RELOAD,     /* client: a request; daemon: a report follows */
    MESSAGE_HISTORY,    /* client: an output's `name`, or none; daemon: JSON follows */
    MESSAGE_UNRESERVE,  /* daemon: it wants the pool `id` back; local client: it has left that pool
                         */
    MESSAGE_TYPES,
};

enum outcome { OUTCOME_PROCESSED, OUTCOME_REJECTED, OUTCOME_DROPPED };
enum delivery { DELIVERY_ALL, DELIVERY_LATEST, DELIVERY_SKIP };

/* What a calibration is for. The image is not checked for CALIBRATION_ANY. */
enum calibration_kind { CALIBRATION_ANY, CALIBRATION_DARK, CALIBRATION_FLAT };

/* The words on the wire, indexed by the enums, then NULL. */
extern const char *const message_type_names[], *const outcome_names[], *const delivery_names[];
extern const char *const calibration_kind_names[];

enum { LOCAL_PATH_SIZE = 108 }; /* of a Unix socket */

/* Only the fields that the type has are written; absent ones read as zero, except that
 * `frame_step` reads as 1. */
struct message {
    enum message_type type;
    uint64_t id, credit, max_frame, seq, missing, revision, size, slots, pitch, frames, frame_step;
    enum outcome outcome;
    enum delivery mode;
    enum calibration_kind kind;
    struct topic topic;
    struct name instance, stream, name;
    struct stream_list streams;
    char local[LOCAL_PATH_SIZE];
    bool sampled;  /* a subscription to only the frames that are sampled for viewers */
    bool again;    /* a hello from a client that is reconnecting */
    bool cut_off;  /* a bye that the client caused, for example by reading too slowly */
    bool tables;   /* a subscription from a client that can read tables and records' extensions */
    bool queue;    /* a local ping from a client that wants a shared queue */
    bool flexible; /* a reserve and its answer: the number of slots may rise and fall */
    bool more;     /* a reserve and its answer: for a further pool with slots of the same size */
    struct error reason;
    struct annotations annotations; /* of a `chain`: the fields that are not in the records */
};

/* Whether this type asks to change the daemon, which needs the local socket or an admin key. */
bool message_is_change(enum message_type type);

bool message_parse(const void *text, size_t size, struct message *message, struct error *error);

/* The caller frees the text. */
char *message_write(const struct message *message);
