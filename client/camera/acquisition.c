#include "client/camera/acquisition.h"

#include <limits.h>
#include <sys/param.h>

#include "client/camera/frame.h"
#include "client/common/interrupt.h"
#include "client/common/terminal.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

enum { BUFFERS_MAX = 16, SILENCE_S = 1, RECEIVE_BUFFER_MIN = 4 << 20 };

/* One connection to the camera. */
struct acquisition_run {
    struct acquisition *acquisition;
    ArvCamera *camera;
    ArvStream *stream;
    size_t payload;
    struct frame_settings settings;
    void *queued[BUFFERS_MAX]; /* slots that the camera may be writing to */
    size_t queued_count;
    bool daemon_is_disconnected;
};

bool acquisition_is_over(const struct acquisition *acquisition) {
    return interrupt_count() || clock_seconds() >= acquisition->deadline ||
           (acquisition->wanted && acquisition->sent >= acquisition->wanted);
}

/* Half of the slots are left for the frames that are being processed. Over ZeroMQ, and before the
 * first acquire, there are no slots. */
static size_t buffers_wanted(const rim_producer *producer) {
    size_t slots = rim_producer_slots(producer);
    return slots ? MIN(divide_up(slots, 2), BUFFERS_MAX) : BUFFERS_MAX / 2;
}

/* Gives free slots to the camera as buffers. While the daemon has no free slot, the camera loses
 * frames, and the gaps in its ids count them. */
static bool queue_slots(struct acquisition_run *run, struct error *error) {
    rim_producer *producer = run->acquisition->producer;
    while (run->queued_count < buffers_wanted(producer)) {
        rim_error cause;
        void **slot = &run->queued[run->queued_count];
        rim_code code = rim_producer_acquire(
            producer, run->payload, run->queued_count ? 0 : INTERRUPT_POLL_MS, slot, &cause);
        if (run->daemon_is_disconnected != (code == RIM_DISCONNECTED))
            say("%s", (run->daemon_is_disconnected = !run->daemon_is_disconnected)
                          ? cause.text
                          : "the daemon is back");
        if (code)
            return code == RIM_TIMEOUT || code == RIM_DISCONNECTED || FAIL(error, "%s", cause.text);
        arv_stream_push_buffer(run->stream, arv_buffer_new_full(run->payload, *slot, *slot, NULL));
        run->queued_count++;
    }
    return true;
}

static bool commit(struct acquisition_run *run, ArvBuffer *buffer, void *slot,
                   struct error *error) {
    struct acquisition *acquisition = run->acquisition;
    rim_frame frame;
    struct frame_meta meta;
    if (!frame_of_buffer(&run->settings, buffer, slot, &frame, &meta, error))
        return false;
    frame.number = numbering_next(&acquisition->numbering, arv_buffer_get_frame_id(buffer));
    frame.has_number = true;
    rim_error cause;
    if (rim_producer_commit(acquisition->producer, slot, &frame, &cause))
        return FAIL(error, "%s; choose another --format", cause.text);
    size_t index = 0;
    while (run->queued[index] != slot)
        index++;
    run->queued[index] = run->queued[--run->queued_count];
    acquisition->sent++;
    return true;
}

static bool handle_buffer(struct acquisition_run *run, ArvBuffer *buffer, struct error *error) {
    if (arv_buffer_get_status(buffer) != ARV_BUFFER_STATUS_SUCCESS) {
        uint64_t count = ++run->acquisition->incomplete;
        if (!(count & (count - 1)))
            say("%s so far; check the cable and the network's buffers, or lower --fps",
                counted(count, "incomplete frame").text);
        arv_stream_push_buffer(run->stream, buffer);
        return true;
    }
    bool ok = commit(run, buffer, (void *)arv_buffer_get_user_data(buffer), error);
    g_object_unref(buffer);
    return ok;
}

/* Runs on one of Aravis's threads, which exists as long as the camera does. */
static void on_control_lost(ArvDevice *device, struct acquisition *acquisition) {
    (void)device;
    acquisition->control_lost = true;
}

/* A camera that waits for a trigger also sends no frames, but it still answers and is still under
 * our control. */
static bool check_silent_camera(const struct acquisition_run *run, struct error *error) {
    GError *failure = NULL;
    arv_camera_get_payload(run->camera, &failure);
    return camera_check(&failure, "reach the camera", error) &&
           (!run->acquisition->control_lost ||
            FAIL(error, "the camera has restarted, or its heartbeat has timed out"));
}

static enum acquisition_end stream_frames(struct acquisition_run *run, struct error *error) {
    for (double last_contact = clock_seconds(); !acquisition_is_over(run->acquisition);) {
        if (!queue_slots(run, error))
            return ENDED_BY_FAULT;
        ArvBuffer *buffer =
            run->queued_count ? arv_stream_timeout_pop_buffer(run->stream, 1000 * INTERRUPT_POLL_MS)
                              : NULL;
        if (buffer && !handle_buffer(run, buffer, error))
            return ENDED_BY_FAULT;
        if (!buffer && clock_seconds() < last_contact + SILENCE_S)
            continue;
        if (!buffer && !check_silent_camera(run, error))
            return ENDED_BY_CAMERA;
        last_contact = clock_seconds();
    }
    return ENDED_AS_ASKED;
}

/* A GigE camera sends each frame in one burst, which overflows a socket of the default size. Linux
 * silently grants no more than net.core.rmem_max. */
static void size_receive_buffer(const struct acquisition_run *run) {
    int wanted = (int)MIN(MAX(2 * run->payload, RECEIVE_BUFFER_MIN), INT_MAX / 2);
    g_object_set(run->stream, "socket-buffer", ARV_GV_STREAM_SOCKET_BUFFER_FIXED,
                 "socket-buffer-size", wanted, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/sys/net/core/rmem_max", &text, NULL, NULL))
        return;
    size_t limit = g_ascii_strtoull(text, NULL, 10);
    if (limit < run->payload)
        say("the system limits a socket's receive buffer to %s, less than a frame of %s, so frames "
            "may be incomplete; raise the limit with `sudo sysctl net.core.rmem_max=%d`",
            size_text(limit).text, size_text(run->payload).text, wanted);
}

static bool prepare(struct acquisition_run *run, struct error *error) {
    GError *failure = NULL;
    frame_settings_read(&run->settings, run->camera, &failure);
    if (!failure)
        run->payload = arv_camera_get_payload(run->camera, &failure);
    if (!failure)
        run->stream = arv_camera_create_stream(run->camera, NULL, NULL, &failure);
    if (ARV_IS_GV_STREAM(run->stream))
        size_receive_buffer(run);
    return camera_check(&failure, "open the camera's stream", error);
}

enum acquisition_end acquisition_run(struct acquisition *acquisition, ArvCamera *camera,
                                     struct error *error) {
    struct acquisition_run run = {acquisition, camera};
    GError *failure = NULL;
    acquisition->control_lost = false;
    g_signal_connect(arv_camera_get_device(camera), "control-lost", G_CALLBACK(on_control_lost),
                     acquisition);
    enum acquisition_end ending = prepare(&run, error) ? ENDED_AS_ASKED : ENDED_BY_CAMERA;
    while (!ending && !run.queued_count && !acquisition_is_over(acquisition))
        ending = queue_slots(&run, error) ? ENDED_AS_ASKED : ENDED_BY_FAULT;
    if (!ending) {
        arv_camera_start_acquisition(camera, &failure);
        ending = camera_check(&failure, "start the camera", error) ? stream_frames(&run, error)
                                                                   : ENDED_BY_CAMERA;
    }
    if (ending != ENDED_BY_CAMERA)
        arv_camera_stop_acquisition(camera, NULL);
    g_clear_object(&run.stream);
    frame_settings_clear(&run.settings);
    while (run.queued_count)
        rim_producer_discard(acquisition->producer, run.queued[--run.queued_count]);
    acquisition->numbering.interrupted = true;
    return ending;
}
