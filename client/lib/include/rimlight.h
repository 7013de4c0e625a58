/* librimlight: sends frames to rimlightd and receives its results. On the daemon's machine the
 * pixels are in shared memory. On other machines they travel over ZeroMQ.
 *
 *     rim_producer *producer;
 *     rim_frame frame = {.width = 640, .height = 480, .dtype = "uint16"};
 *     rim_producer_open(NULL, "cam1", 5000, &producer, NULL);
 *     rim_producer_send(producer, &frame, pixels, 640 * 480 * 2, RIM_FOREVER, NULL);
 *     rim_producer_flush(producer, RIM_FOREVER, NULL);
 *
 * Addresses  `at` is the daemon's serve address. NULL means the variable RIMLIGHT_AT, or if that is
 *            not set, tcp://127.0.0.1:5557. RIMLIGHT_TRANSPORT=zeromq turns shared memory off.
 *            For CURVE, add ?key=MINE.key&server=DAEMON.pub, the files of `rimlight keygen`.
 * Timeouts   are in milliseconds: 0 does not wait, and RIM_FOREVER has no limit. Signals do not
 *            shorten them.
 * Errors     A call that does not return RIM_OK fills in `error`, which may be NULL. The handle can
 *            still be used after any error.
 * Restarts   A handle reconnects to a restarted daemon during any call that takes a timeout.
 * Threads    Only one thread at a time may use a handle and its buffers or results. Handles are
 *            independent of each other, and cannot be used in a child process after fork().
 * Copies     of more than 1 MiB start threads, whose number RIMLIGHT_COPY_THREADS can set.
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
    RIM_DISCONNECTED, /* like RIM_TIMEOUT, but no daemon is answering */
    RIM_CUT_OFF,      /* it read too slowly or the network failed; the next read resubscribes */
} rim_code;

/* What was wrong, and how to fix it, in printable UTF-8. */
typedef struct rim_error {
    char text[1024];
} rim_error;

/* Describes a frame's pixels, which are stored row by row. Set unused fields to zero. */
typedef struct rim_frame {
    uint32_t width, height;
    uint32_t channels;  /* 0 means 1, or as many as the format has */
    uint32_t stride;    /* bytes from one row to the next, where rows are padded */
    const char *dtype;  /* numpy's name or code, such as "uint16"; needed without a format */
    const char *format; /* GenICam name, such as "BayerRG8" */
    const char *meta;   /* one JSON value of up to 63 KiB, returned with the result */
    uint64_t time_ns;   /* Unix time of capture; 0 means the time of arrival */
    uint64_t number;
    bool has_number; /* if false, the number is the previous frame's plus 1, starting at 0 */
    size_t size;     /* the frame's size in bytes, if it is smaller than its buffer */
    uint64_t reserved[4];
} rim_frame;

/* ---- Sending frames ---- */

typedef struct rim_producer rim_producer;

typedef enum rim_outcome { RIM_PROCESSED, RIM_REJECTED, RIM_DROPPED } rim_outcome;

/* The daemon's acknowledgement of a frame. A rejection can arrive before earlier frames' acks. */
typedef struct rim_ack {
    uint64_t index; /* how many frames this producer committed before it */
    rim_outcome outcome;
    const char *reason; /* empty if it was processed */
} rim_ack;

/* Called from within the producer's functions, and must not call them. `ack` is valid only during
 * the call. */
typedef void rim_ack_handler(const rim_ack *ack, void *user);

/* `stream` NULL means "default". On failure `*opened` is NULL. */
RIM_API rim_code rim_producer_open(const char *at, const char *stream, int timeout_ms,
                                   rim_producer **opened, rim_error *error);

/* Does not wait, so call rim_producer_flush first or frames may be lost. Accepts NULL. */
RIM_API void rim_producer_close(rim_producer *producer);

/* Every frame gets one ack. Unacknowledged frames are sent again to a restarted daemon. */
RIM_API void rim_producer_on_ack(rim_producer *producer, rim_ack_handler *handler, void *user);

/* How many frames the producer has committed, and how many were acknowledged with each outcome. */
typedef struct rim_counts {
    uint64_t sent, processed, rejected, dropped;
} rim_counts;

RIM_API rim_counts rim_producer_counts(const rim_producer *producer);

/* The daemon's warning that the stream already had a producer when this one connected, or "". */
RIM_API const char *rim_producer_warning(const rim_producer *producer);

/* The size of the largest frame that the daemon accepts, in bytes. */
RIM_API size_t rim_producer_max_frame(const rim_producer *producer);

/* Waits until the daemon can accept a frame, and returns a buffer of `size` bytes to fill. The
 * buffer is yours until you commit or discard it. You may hold several buffers, but leave half of
 * the slots for the frames that are being processed. */
RIM_API rim_code rim_producer_acquire(rim_producer *producer, size_t size, int timeout_ms,
                                      void **pixels, rim_error *error);

/* After an acquire: how many slots are shared with the daemon, or 0 over ZeroMQ. The number rises
 * when the producer needs more, and can fall when other producers do. */
RIM_API size_t rim_producer_slots(const rim_producer *producer);

/* Sends an acquired buffer, without waiting. After RIM_INVALID the buffer is still yours. */
RIM_API rim_code rim_producer_commit(rim_producer *producer, void *pixels, const rim_frame *frame,
                                     rim_error *error);

/* Returns an acquired buffer without sending it. */
RIM_API void rim_producer_discard(rim_producer *producer, void *pixels);

/* Acquires, copies and commits. */
RIM_API rim_code rim_producer_send(rim_producer *producer, const rim_frame *frame,
                                   const void *pixels, size_t size, int timeout_ms,
                                   rim_error *error);

/* Waits until every frame has its ack, whatever the outcome. */
RIM_API rim_code rim_producer_flush(rim_producer *producer, int timeout_ms, rim_error *error);

/* A file descriptor for your own event loop, which stays the same across restarts. Each time before
 * you wait for it to become readable, call rim_producer_flush with a timeout of 0. */
RIM_API int rim_producer_descriptor(const rim_producer *producer);

/* Whether calls wait without sleeping, which takes a core. RIMLIGHT_SPIN=1 sets it at first. */
RIM_API void rim_producer_spin(rim_producer *producer, bool spins);

/* ---- Receiving results ---- */

typedef struct rim_subscriber rim_subscriber;

typedef enum rim_mode {
    RIM_ALL,     /* every result, in order; reading slowly slows the stream */
    RIM_LATEST,  /* the newest result; never slows the stream. Each read asks the daemon for it,
                    and waits up to 100 ms for the answer even with a timeout of 0. */
    RIM_SAMPLED, /* for viewers: like RIM_LATEST, but from about 30 frames a second, which are the
                    same frames for every output of the stream */
    RIM_SKIP,    /* like RIM_ALL, but never slows the stream: while too many results wait for the
                    subscriber, it loses the new ones, which `lost_before` counts */
} rim_mode;

/* A result's pointers are valid until it is released. Later releases may append fields. */
typedef struct rim_result {
    rim_frame frame;
    const void *pixels; /* read-only, unpadded, little-endian; may be unaligned over ZeroMQ */
    size_t size;
    uint64_t received_ns; /* Unix time at which the daemon got the frame */
    uint64_t seq;         /* the number of earlier results of this topic */
    uint64_t lost_before; /* frames lost, at any point, since the previous result that was read */
    uint64_t revision;    /* of the chain that made it */
    const char *chain;
    bool restarted; /* first result of a new daemon; it and the next few may be repeats */

    /* A chain that ends in a measuring stage gives a table. Then `frame.height` is the number of
     * rows, which may be 0, `frame.width` is the number of columns, and `frame.dtype` is "float64"
     * or "float32". `pixels` holds the cells row by row. A value that does not exist is NaN. */
    const char *const *columns; /* the `frame.width` names of the columns; NULL for an image */
    const char *unit;           /* of positions and lengths, such as "um", or "" */
    uint64_t truncated; /* the number of rows without the stage's limit; 0 if none were left out */
    double level;       /* the threshold that a stage used, also for an image, or NaN */

    /* After average, smooth or background: how many frames the result rests on, which is 0
     * otherwise, and the number of the first. */
    uint64_t frames, first_frame;

    /* An image's pixel in column i and row j lies at x = m[0] i + m[1] j + m[2] and
     * y = m[3] i + m[4] j + m[5] in the frame as it came. After remap, or a rotation that is not a
     * quarter turn, x and y are in the result of that stage. */
    double mapping[6];
} rim_result;

/* `topic` is STREAM or STREAM/OUTPUT; NULL means "default/main". Once this returns, no result is
 * missed. On failure `*opened` is NULL. */
RIM_API rim_code rim_subscriber_open(const char *at, const char *topic, rim_mode mode,
                                     int timeout_ms, rim_subscriber **opened, rim_error *error);

/* Programs that were compiled before tables existed call the function above, and get an error in
 * place of a table. Programs that are compiled with this header call the one below. */
RIM_API rim_code rim_subscriber_open_v2(const char *at, const char *topic, rim_mode mode,
                                        int timeout_ms, rim_subscriber **opened, rim_error *error);
#define rim_subscriber_open rim_subscriber_open_v2

/* Release every result first. Accepts NULL. */
RIM_API void rim_subscriber_close(rim_subscriber *subscriber);

/* Returns the next result, which you must release. You can hold three results and still read the
 * next one, or more than three if they are small. */
RIM_API rim_code rim_subscriber_read(rim_subscriber *subscriber, int timeout_ms,
                                     const rim_result **result, rim_error *error);

/* Accepts a NULL result. */
RIM_API void rim_subscriber_release(rim_subscriber *subscriber, const rim_result *result);

/* The result's complete header, as a JSON object that is valid until the result is released. */
RIM_API const char *rim_result_header(const rim_result *result);

/* Copies the `size` bytes of the pixels. For a large result it is several times as fast as memcpy.
 */
RIM_API void rim_result_copy(const rim_result *result, void *target);

/* The index of a table's column, or -1 if it has no column of this name. Find columns by name,
 * because later releases may append columns. */
RIM_API int rim_result_column(const rim_result *result, const char *name);

/* One cell of a table, whatever its dtype, or NaN if there is no such row or column. */
RIM_API double rim_result_value(const rim_result *result, size_t row, int column);

/* Reports how many results the daemon has made since the last one that was read, and how many
 * frames since then gave no result. Use it to count the losses at the end of a run. */
RIM_API rim_code rim_subscriber_behind(rim_subscriber *subscriber, int timeout_ms,
                                       uint64_t *results, uint64_t *missing, rim_error *error);

/* Whether reads wait without sleeping, which gives the lowest latency and takes a core.
 * RIMLIGHT_SPIN=1 sets it at first. */
RIM_API void rim_subscriber_spin(rim_subscriber *subscriber, bool spins);

/* Whether results come through shared memory. */
RIM_API bool rim_subscriber_is_local(const rim_subscriber *subscriber);

/* A file descriptor for your own event loop, which stays the same across restarts. Each time before
 * you wait for it to become readable, call rim_subscriber_read with a timeout of 0 until it returns
 * RIM_TIMEOUT or RIM_DISCONNECTED. */
RIM_API int rim_subscriber_descriptor(const rim_subscriber *subscriber);

/* ---- Querying the daemon ---- */

/* These return the status as a JSON object, the stages and their options as a JSON list, and the
 * current settings as a settings file. The caller frees the text with free(). */
RIM_API rim_code rim_status(const char *at, int timeout_ms, char **json, rim_error *error);
RIM_API rim_code rim_stages(const char *at, int timeout_ms, char **json, rim_error *error);
RIM_API rim_code rim_config(const char *at, int timeout_ms, char **text, rim_error *error);

/* The revisions of an output since the daemon started, or of all outputs if `output` is NULL. The
 * caller frees the JSON. */
RIM_API rim_code rim_history(const char *at, const char *output, int timeout_ms, char **json,
                             rim_error *error);

/* ---- Changing the daemon, through its local socket or with an admin key ---- */

/* `text` is a chain, or words of the form STAGE.OPTION=VALUE. Frames sent after this has returned
 * have that revision or a later one; `revision` may be NULL. After RIM_TIMEOUT the change may still
 * be made. */
RIM_API rim_code rim_set(const char *at, const char *output, const char *text, int timeout_ms,
                         uint64_t *revision, rim_error *error);

/* Like rim_set, but adds a new output. `streams` lists the streams that it takes, and ends with
 * NULL. If the list is NULL or empty, the output takes all streams. */
RIM_API rim_code rim_add(const char *at, const char *output, const char *chain,
                         const char *const *streams, int timeout_ms, uint64_t *revision,
                         rim_error *error);

/* The output's subscribers get its last results, and then RIM_FAILED with the reason. */
RIM_API rim_code rim_remove(const char *at, const char *output, int timeout_ms, rim_error *error);

/* Makes the output's stages forget the earlier frames of a stream, or of all streams if `stream` is
 * NULL. The caller frees the report, which is one line of text. */
RIM_API rim_code rim_reset(const char *at, const char *output, const char *stream, int timeout_ms,
                           char **report, rim_error *error);

/* Makes the daemon read its settings again. The caller frees the report. After its first line, it
 * has one for each live change that was undone, and one if any settings need a restart. */
RIM_API rim_code rim_reload(const char *at, int timeout_ms, char **report, rim_error *error);

/* Averages the stream's next frames into the calibration `name`. The caller frees the report, which
 * is one line of text. */
RIM_API rim_code rim_calibrate(const char *at, const char *stream, const char *name,
                               uint64_t frames, int timeout_ms, char **report, rim_error *error);

/* Like rim_calibrate, but `kind` says what the image is for: "dark", "flat", or "any" for no check.
 * The daemon refuses a flat that is saturated or has no light, and leaves the old calibration in
 * place.
 */
RIM_API rim_code rim_calibrate_as(const char *at, const char *kind, const char *stream,
                                  const char *name, uint64_t frames, int timeout_ms, char **report,
                                  rim_error *error);

#ifdef __cplusplus
}
#endif

#endif
