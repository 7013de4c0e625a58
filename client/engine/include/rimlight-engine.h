/* librimlight-engine: runs a chain inside your own process, without a daemon. It is the daemon's
 * runtime, so it gives the same results and uses the same cache of compiled kernels.
 *
 *     rim_chain *chain;
 *     const rim_result *result;
 *     rim_frame frame = {.width = 640, .height = 480, .dtype = "uint16"};
 *     rim_chain_open("median | sobel", NULL, &chain, NULL);
 *     rim_chain_run(chain, &frame, pixels, 640 * 480 * 2, &result, NULL);
 *     rim_chain_result_release(result);
 *     rim_chain_close(chain);
 *
 * It takes its types from <rimlight.h>, but does not need librimlight or ZeroMQ. For results that
 * are tables, it has rim_result_column and rim_result_value too.
 *
 * Errors   A call that does not return RIM_OK fills in `error`, which may be NULL. RIM_INVALID
 *          means that the chain's text, a file that it names or the frame is wrong. RIM_FAILED
 *          means that the device is missing or has failed, or that memory ran out. After either,
 *          the chain can take another frame.
 * Threads  Any thread may call. Calls on one chain take turns, and separate chains run side by
 *          side. The chains of a process share each device, which stays open until the process
 *          exits. The first rim_chain_open sets an environment variable for the OpenCL drivers.
 * fork()   OpenCL does not survive fork(). Once a process has opened a chain, its children get
 *          RIM_FAILED from these calls until they call exec().
 */
#ifndef RIMLIGHT_ENGINE_H
#define RIMLIGHT_ENGINE_H

#include <rimlight.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The most frames that a chain holds between rim_chain_submit and rim_chain_collect. */
#define RIM_CHAIN_PENDING_MAX 4

typedef struct rim_chain rim_chain;

/* These have the meaning of the daemon's flags. Leave what you do not need zero. */
typedef struct rim_chain_options {
    const char *device; /* "auto" (the default), "gpu", "cpu", a number, or a part of a name */
    const char *state;  /* the folder of calibrations */
    const char *stages; /* the folder of your own stages */
    uint64_t reserved[4];
} rim_chain_options;

/* Checks the text, reads the files that it names and opens the device. Kernels are compiled for the
 * first frame of each pixel format, which can take seconds. `text` NULL means the daemon's default
 * chain, and `options` may be NULL. On failure `*opened` is NULL. */
RIM_API rim_code rim_chain_open(const char *text, const rim_chain_options *options,
                                rim_chain **opened, rim_error *error);

/* Drops the pending frames. Results that you hold stay valid. No other call on the chain may be
 * under way. Accepts NULL. */
RIM_API void rim_chain_close(rim_chain *chain);

/* The name of the device. It lasts until the process exits. */
RIM_API const char *rim_chain_device(const rim_chain *chain);

/* The chain's text with its spacing made regular. It lasts until the next rim_chain_set. */
RIM_API const char *rim_chain_text(const rim_chain *chain);

/* ---- Running frames ---- */

/* Processes one frame, and waits for its result. `*result` is NULL on failure, and also with RIM_OK
 * if the chain gives no result for this frame. No frame may be pending. */
RIM_API rim_code rim_chain_run(rim_chain *chain, const rim_frame *frame, const void *pixels,
                               size_t size, const rim_result **result, rim_error *error);

/* Copies the frame and starts it, so that its transfers overlap the work on other frames. The frame
 * is then pending until it is collected. After a failure it is not pending. */
RIM_API rim_code rim_chain_submit(rim_chain *chain, const rim_frame *frame, const void *pixels,
                                  size_t size, rim_error *error);

/* Waits for the oldest pending frame, which is no longer pending afterwards, even if it failed.
 * `*result` is as for rim_chain_run. */
RIM_API rim_code rim_chain_collect(rim_chain *chain, const rim_result **result, rim_error *error);

/* How many frames are pending. At RIM_CHAIN_PENDING_MAX, collect one before you submit another. */
RIM_API size_t rim_chain_pending(rim_chain *chain);

/* ---- Results ---- */

/* A result is yours until you release it, even after its chain is closed. You may hold any number,
 * and may write to the pixels, which are aligned. It has its frame's number, time and meta; `seq`
 * counts the chain's results and `revision` its changes. Accepts NULL. */
RIM_API void rim_chain_result_release(const rim_result *result);

/* All that is known of a result, as a JSON object that lasts as long as the result. It has the
 * fields of the daemon's result header, less those that name a stream, an output or a daemon. */
RIM_API const char *rim_chain_result_header(const rim_result *result);

/* ---- Changing a chain ---- */

/* `text` is a chain, or words of the form STAGE.OPTION=VALUE. The change applies to the frames that
 * are submitted afterwards. After a failure the chain is as it was. */
RIM_API rim_code rim_chain_set(rim_chain *chain, const char *text, rim_error *error);

/* Drops the pending frames, and forgets whatever the chain has kept from earlier frames. */
RIM_API rim_code rim_chain_reset(rim_chain *chain, rim_error *error);

#ifdef __cplusplus
}
#endif

#endif
