/* rimlight-camera streams a GenICam camera's frames into a daemon. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "client/camera/acquisition.h"
#include "client/common/interrupt.h"
#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

/* Takes ownership of the camera, and opens it again whenever the connection is lost. */
static bool acquire(struct acquisition *acquisition, ArvCamera *camera, const char *name,
                    const struct arguments *arguments, struct error *error) {
    enum acquisition_end ending = ENDED_AS_ASKED;
    while (camera) {
        say("streaming from %s %s", arv_camera_get_vendor_name(camera, NULL),
            arv_camera_get_model_name(camera, NULL));
        ending = acquisition_run(acquisition, camera, error);
        g_clear_object(&camera);
        if (ending == ENDED_BY_CAMERA)
            say("%s; waiting for it to return", error->text);
        while (ending == ENDED_BY_CAMERA && !camera && !acquisition_is_over(acquisition)) {
            clock_sleep(0.5);
            camera = camera_open(name, arguments, error);
        }
    }
    return ending == ENDED_AS_ASKED;
}

static bool stream(rim_producer *producer, const char *name, const struct arguments *arguments,
                   struct error *error) {
    /* This must exist before Aravis starts the thread that writes to it. */
    struct acquisition acquisition = {producer, arguments->count};
    ArvCamera *camera = camera_open(name, arguments, error);
    if (!camera)
        return false;
    acquisition.deadline = arguments->duration ? clock_seconds() + arguments->duration : INFINITY;
    uint64_t lost = 0;
    rim_error cause;
    interrupt_catch();
    rim_producer_on_ack(producer, remote_count_loss, &lost);
    bool ok = acquire(&acquisition, camera, name, arguments, error);
    if (rim_producer_flush(producer, arguments->timeout_ms, &cause) && ok)
        ok = FAIL(error, "the last frames may be lost: %s", cause.text);
    say("sent %s; %s lost by the daemon; %s missing between them, and %s incomplete",
        counted(acquisition.sent, "frame").text, grouped(lost).text,
        grouped(acquisition.numbering.skipped).text, grouped(acquisition.incomplete).text);
    return ok && (!(lost + acquisition.numbering.skipped + acquisition.incomplete) ||
                  FAIL(error, "frames were lost"));
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    camera_choose_interfaces(arguments->given[OPTION_FAKE]);
    rim_producer *producer = NULL;
    enum exit_status status = STATUS_OK;
    if (arguments->given[OPTION_LIST])
        camera_list();
    else
        status = remote_open_producer(arguments, &producer, error);
    char *name = producer ? camera_choose(arguments) : NULL;
    if (producer && !stream(producer, name, arguments, error))
        status = STATUS_FAILED;
    free(name);
    rim_producer_close(producer);
    arv_shutdown();
    return status;
}

static const struct command command = {
    .name = "camera",
    .operands = "[FEATURE=VALUE]...",
    .details = "Streams a GigE Vision or USB3 Vision camera into a running daemon, until Ctrl-C.\n"
               "You can set any GenICam feature by its name. If the camera or the daemon\n"
               "disconnects, the command waits for it to return.",
    .options =
        (const struct option_use[]){
            {OPTION_LIST},
            {OPTION_CAMERA},
            {OPTION_FAKE},
            {OPTION_FORMAT, "the camera's pixel format, such as Mono12p"},
            {OPTION_ROI},
            {OPTION_EXPOSURE},
            {OPTION_GAIN},
            {OPTION_FPS, "frames per second; this turns the camera's triggers off"},
            {OPTION_STREAM},
            {OPTION_COUNT},
            {OPTION_DURATION},
            {OPTION_AT},
            {OPTION_TIMEOUT,
             "how long to wait for the daemon at the start and the end (default: 5s)"},
            {0}},
    .operands_max = INT_MAX,
    .run = run,
};

int main(int argc, char **argv) {
    return command_main(&command, argc, argv);
}
