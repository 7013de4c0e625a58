/* librimlight: sends frames to rimlightd and receives its results. On the daemon's machine the
 * pixels lie in memory that is shared with it; elsewhere they travel over ZeroMQ.
 *
 *     rim_producer *producer;
 *     rim_frame frame = {.width = 640, .height = 480, .dtype = "uint16"};
 *     rim_producer_open(NULL, "cam1", 5000, &producer, NULL);
 *     rim_producer_send(producer, &frame, pixels, 640 * 480 * 2, RIM_FOREVER, NULL);
 *     rim_producer_flush(producer, RIM_FOREVER, NULL);
 *
 * Addresses  `at` is the daemon's serve address. NULL means the variable RIMLIGHT_AT, or without
 *            that tcp://127.0.0.1:5557. RIMLIGHT_TRANSPORT=zeromq turns shared memory off.
 *            For CURVE, add ?key=MINE.key&server=DAEMON.pub, the files of `rimlight keygen`.
 * Timeouts   are in milliseconds: 0 does not wait, and RIM_FOREVER has no limit. Signals do not
 *            shorten them.
 * Errors     A call that does not return RIM_OK fills in `error`, which may be NULL. No error
 *            spoils a handle.
 * Restarts   A handle finds a restarted daemon by itself, within the calls that take a timeout.
 * Threads    One thread at a time may use a handle and what it has lent. Handles are independent
 *            of each other, and do not survive fork().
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
    RIM_INVALID,      /* an argument is wrong */
    RIM_FAILED,       /* the daemon refused, or memory ran out */
    RIM_DISCONNECTED, /* as RIM_TIMEOUT, and no daemon answers for now */
    RIM_CUT_OFF, /* for reading too slowly, or by the network; the next read subscribes again */
} rim_code;

/* What was wrong, and the cure, in printable UTF-8. */
typedef struct rim_error {
    char text[1024];
} rim_error;

/* Describes a frame's pixels, which go row by row. Leave what you do not need zero. */
typedef struct rim_frame {
    uint32_t width, height;
    uint32_t channels;  /* 0 means 1, or as many as the format has */
    uint32_t stride;    /* bytes from one row to the next, where rows are padded */
    const char *dtype;  /* numpy's name or code, such as "uint16"; needed without a format */
    const char *format; /* GenICam name, such as "BayerRG8" */
    const char *meta;   /* one JSON value of up to 63 KiB, returned with the result */
    uint64_t time_ns;   /* Unix time of capture; else that of arrival is used */
    uint64_t number;
    bool has_number; /* else it gets the number after the last frame's, from 0 */
    size_t size;     /* the bytes that it takes, if they are fewer than its buffer has */
    uint64_t reserved[4];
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

/* `stream` NULL means "default". On failure `*opened` is NULL. */
RIM_API rim_code rim_producer_open(const char *at, const char *stream, int timeout_ms,
                                   rim_producer **opened, rim_error *error);

/* Does not wait: flush first, or frames may be lost. Takes NULL too. */
RIM_API void rim_producer_close(rim_producer *producer);

/* Every frame gets one ack. Those without one are sent again to a restarted daemon. */
RIM_API void rim_producer_on_ack(rim_producer *producer, rim_ack_handler *handler, void *user);

/* Empty, or what the daemon said when we connected: that the stream has a producer already. */
RIM_API const char *rim_producer_warning(const rim_producer *producer);

/* The most bytes that the daemon takes in a frame. */
RIM_API size_t rim_producer_max_frame(const rim_producer *producer);

/* Waits until the daemon has room, and lends a buffer of `size` bytes to fill. It is yours until
 * you commit or discard it. You may hold several, but leave half of the slots for frames under
 * way. */
RIM_API rim_code rim_producer_acquire(rim_producer *producer, size_t size, int timeout_ms,
                                      void **pixels, rim_error *error);

/* After an acquire: how many slots are shared with the daemon, or 0 over ZeroMQ. */
RIM_API size_t rim_producer_slots(const rim_producer *producer);

/* Sends an acquired buffer, without waiting. After RIM_INVALID it is still yours. */
RIM_API rim_code rim_producer_commit(rim_producer *producer, void *pixels, const rim_frame *frame,
                                     rim_error *error);

/* Gives an acquired buffer back unsent. */
RIM_API void rim_producer_discard(rim_producer *producer, void *pixels);

/* Acquires, copies and commits. */
RIM_API rim_code rim_producer_send(rim_producer *producer, const rim_frame *frame,
                                   const void *pixels, size_t size, int timeout_ms,
                                   rim_error *error);

/* Waits until every frame has its ack, whatever the outcome. */
RIM_API rim_code rim_producer_flush(rim_producer *producer, int timeout_ms, rim_error *error);

/* For your own event loop; it stays the same across restarts. Each time before you wait for it to
 * be readable, flush with a timeout of 0. */
RIM_API int rim_producer_descriptor(const rim_producer *producer);

/* ---- Receiving results ---- */

typedef struct rim_subscriber rim_subscriber;

typedef enum rim_mode {
    RIM_ALL,     /* every result, in order; reading slowly slows the stream */
    RIM_LATEST,  /* the newest result; slows nobody. A read asks the daemon for it, and gives that
                    100 ms even with a timeout of 0. */
    RIM_SAMPLED, /* for viewers: as RIM_LATEST, among some 30 frames a second, which are the same
                    for every output of the stream */
} rim_mode;

/* Everything that it points to lasts until it is released. Fields may be added at its end. */
typedef struct rim_result {
    rim_frame frame;
    const void
        *pixels; /* read-only, tight and little-endian; over ZeroMQ they may not be aligned */
    size_t size;
    uint64_t received_ns; /* Unix time at which the daemon got the frame */
    uint64_t seq;         /* results of this topic before it */
    uint64_t lost_before; /* frames since the last one read, wherever they were lost */
    uint64_t revision;    /* of the chain that made it */
    const char *chain;
    bool restarted; /* it is the first from a new daemon; this and the next few may be repeats */
} rim_result;

/* `topic` is STREAM or STREAM/OUTPUT; NULL means "default/main". Once this returns, no result is
 * missed. On failure `*opened` is NULL. */
RIM_API rim_code rim_subscriber_open(const char *at, const char *topic, rim_mode mode,
                                     int timeout_ms, rim_subscriber **opened, rim_error *error);

/* Release every result first. Takes NULL too. */
RIM_API void rim_subscriber_close(rim_subscriber *subscriber);

/* Lends the next result. You may hold three and still read; more only while they are small. */
RIM_API rim_code rim_subscriber_read(rim_subscriber *subscriber, int timeout_ms,
                                     const rim_result **result, rim_error *error);

/* Takes a NULL result too. */
RIM_API void rim_subscriber_release(rim_subscriber *subscriber, const rim_result *result);

/* All that the daemon says of a result, as a JSON object that lasts as long as the result. */
RIM_API const char *rim_result_header(const rim_result *result);

/* For the end of a run: how many results have been made since the last one that was read, and how
 * many frames since then gave none. */
RIM_API rim_code rim_subscriber_behind(rim_subscriber *subscriber, int timeout_ms,
                                       uint64_t *results, uint64_t *missing, rim_error *error);

/* Whether results come through shared memory. */
RIM_API bool rim_subscriber_is_local(const rim_subscriber *subscriber);

/* For your own event loop; it stays the same across restarts. Each time before you wait for it to
 * be readable, read with a timeout of 0 until that gives RIM_TIMEOUT or RIM_DISCONNECTED. */
RIM_API int rim_subscriber_descriptor(const rim_subscriber *subscriber);

/* ---- Asking the daemon ---- */

/* The caller frees the text of these with free(): the status as a JSON object, the stages and their
 * options as a JSON list, and the running settings as a settings file. */
RIM_API rim_code rim_status(const char *at, int timeout_ms, char **json, rim_error *error);
RIM_API rim_code rim_stages(const char *at, int timeout_ms, char **json, rim_error *error);
RIM_API rim_code rim_config(const char *at, int timeout_ms, char **text, rim_error *error);

/* ---- Changing it, through its local socket or with an admin key ---- */

/* `text` is a chain, or words of the form STAGE.OPTION=VALUE. Frames sent after this has returned
 * have that revision or a later one; `revision` may be NULL. After RIM_TIMEOUT the change may still
 * be made. */
RIM_API rim_code rim_set(const char *at, const char *output, const char *text, int timeout_ms,
                         uint64_t *revision, rim_error *error);

/* Averages the stream's next frames into the calibration `name`. The caller frees the report, a
 * line for people. */
RIM_API rim_code rim_calibrate(const char *at, const char *stream, const char *name,
                               uint64_t frames, int timeout_ms, char **report, rim_error *error);

/* The same, but `kind` says what the image is for: "dark", "flat", or "any" for no check. The
 * daemon refuses a flat that is saturated or has no light, and leaves the old calibration in place.
 */
RIM_API rim_code rim_calibrate_as(const char *at, const char *kind, const char *stream,
                                  const char *name, uint64_t frames, int timeout_ms, char **report,
                                  rim_error *error);

#ifdef __cplusplus
}
#endif

#endif
