/* librimlight: sends frames to rimlightd and receives its results.
 *
 *     rim_producer *producer;
 *     rim_frame frame = {.width = 640, .height = 480, .dtype = "uint16"};
 *     rim_producer_open(NULL, "cam1", 5000, &producer, NULL);
 *     rim_producer_send(producer, &frame, pixels, 640 * 480 * 2, RIM_FOREVER, NULL);
 *     rim_producer_flush(producer, RIM_FOREVER, NULL);
 *
 * Addresses  `at` is the daemon's serve address. NULL means the variable RIMLIGHT_AT, or without
 *            that tcp://127.0.0.1:5557.
 * Timeouts   are in milliseconds: 0 never waits, and RIM_FOREVER has no limit. Signals do not
 *            shorten them.
 * Errors     A call that does not return RIM_OK fills in `error`, which may be NULL.
 * Threads    One thread at a time may use a handle. Handles are independent of each other.
 */
#ifndef RIMLIGHT_H
#define RIMLIGHT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RIM_API __attribute__((visibility("default")))
#define RIM_FOREVER (-1)

typedef enum rim_code {
    RIM_OK,
    RIM_TIMEOUT,      /* nothing was lost, and the call may be repeated */
    RIM_INVALID,      /* an argument is wrong; the handle is still good */
    RIM_FAILED,       /* the daemon refused, or memory ran out */
    RIM_DISCONNECTED, /* the daemon has gone or has cut us off; close the handle */
} rim_code;

/* What was wrong, and the cure, in printable UTF-8. */
typedef struct rim_error {
    char text[1024];
} rim_error;

/* Describes a frame's pixels, which go row by row. Leave what you do not need zero. */
typedef struct rim_frame {
    uint32_t width, height;
    uint32_t channels;  /* 0 means 1, or as many as the format has */
    const char *dtype;  /* numpy's name or code, such as "uint16"; needed without a format */
    const char *format; /* GenICam name, such as "BayerRG8" */
    size_t stride;      /* bytes from one row to the next, where rows are padded */
    bool has_number;    /* else the daemon counts the frames */
    uint64_t number;
    uint64_t time_ns; /* Unix time of capture; else that of arrival is used */
    const char *meta; /* one JSON value, returned with the result */
} rim_frame;

/* ---- Sending frames ---- */

typedef struct rim_producer rim_producer;

typedef enum rim_outcome { RIM_PROCESSED, RIM_REJECTED, RIM_DROPPED } rim_outcome;

/* What became of a frame. A rejection can overtake earlier frames. */
typedef struct rim_ack {
    uint64_t index; /* how many frames this producer committed before it */
    rim_outcome outcome;
    const char *reason; /* empty if it was processed */
} rim_ack;

/* Called from within the producer's functions, and must not call them. `ack` lasts for the call. */
typedef void rim_ack_handler(const rim_ack *ack, void *user);

/* `stream` NULL means "default". On failure `*producer` is NULL. */
RIM_API rim_code rim_producer_open(const char *at, const char *stream, int timeout_ms,
                                   rim_producer **producer, rim_error *error);

/* Does not wait: flush first, or frames may be lost. Takes NULL too. */
RIM_API void rim_producer_close(rim_producer *producer);

RIM_API void rim_producer_on_ack(rim_producer *producer, rim_ack_handler *handler, void *user);

/* The most bytes that the daemon takes in a frame. */
RIM_API size_t rim_producer_max_frame(const rim_producer *producer);

/* Waits until the daemon has room, and lends a buffer of `size` bytes to fill. It is yours until
 * the next commit, acquire or close. */
RIM_API rim_code rim_producer_acquire(rim_producer *producer, size_t size, int timeout_ms,
                                      void **pixels, rim_error *error);

/* Sends the acquired buffer, without waiting. After RIM_INVALID the buffer is still yours. */
RIM_API rim_code rim_producer_commit(rim_producer *producer, const rim_frame *frame,
                                     rim_error *error);

/* Acquires, copies and commits. */
RIM_API rim_code rim_producer_send(rim_producer *producer, const rim_frame *frame,
                                   const void *pixels, size_t size, int timeout_ms,
                                   rim_error *error);

/* Waits until every frame has its ack, whatever the outcome. */
RIM_API rim_code rim_producer_flush(rim_producer *producer, int timeout_ms, rim_error *error);

/* ---- Receiving results ---- */

typedef struct rim_subscriber rim_subscriber;

typedef enum rim_mode {
    RIM_ALL,    /* every result, in order; reading slowly slows the stream */
    RIM_LATEST, /* the newest result; slows nobody */
} rim_mode;

/* Everything that it points to lasts until it is released. */
typedef struct rim_result {
    rim_frame frame;
    const void *pixels; /* tight and little-endian; they may not be aligned */
    size_t size;
    uint64_t seq;         /* results of this topic before it */
    uint64_t lost_before; /* frames since the last one read, wherever they were lost */
    uint64_t revision;    /* of the chain that made it */
    const char *header;   /* all that the daemon says of it, as a JSON object */
} rim_result;

/* `topic` is STREAM or STREAM/OUTPUT; NULL means "default/main". Once this returns, no result is
 * missed. On failure `*subscriber` is NULL. */
RIM_API rim_code rim_subscriber_open(const char *at, const char *topic, rim_mode mode,
                                     int timeout_ms, rim_subscriber **subscriber, rim_error *error);

/* Release every result first. Takes NULL too. */
RIM_API void rim_subscriber_close(rim_subscriber *subscriber);

/* Lends the next result. Several may be held at once. */
RIM_API rim_code rim_subscriber_read(rim_subscriber *subscriber, int timeout_ms,
                                     const rim_result **result, rim_error *error);

/* Takes a NULL result too. */
RIM_API void rim_subscriber_release(rim_subscriber *subscriber, const rim_result *result);

/* ---- Asking the daemon ---- */

/* The daemon's status as a JSON object, which the caller frees with free(). */
RIM_API rim_code rim_status(const char *at, int timeout_ms, char **json, rim_error *error);

#ifdef __cplusplus
}
#endif

#endif
