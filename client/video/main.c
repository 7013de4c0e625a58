/* rimlight-video streams a V4L2 device, a video file, an RTSP address or a GStreamer pipeline into
 * a daemon. */
#include <limits.h>

#include "client/common/interrupt.h"
#include "client/common/remote.h"
#include "client/video/device.h"
#include "client/video/sender.h"

static bool check_options(const struct video_operand *operand, const struct arguments *arguments,
                          struct error *error) {
    const bool *given = arguments->given;
    bool is_device = operand->kind == OPERAND_DEVICE;
    if (!is_device && (given[OPTION_LIST] || given[OPTION_SIZE] || given[OPTION_FORMAT]))
        return FAIL(error,
                    "--list, --size and --format are only for a device, such as /dev/video0; "
                    "to scale or convert another source, give a pipeline");
    if (operand->kind == OPERAND_ADDRESS && given[OPTION_FPS])
        return FAIL(error, "--fps is not for an address; set the rate in the camera");
    return true;
}

static enum exit_status stream(const struct video_operand *operand,
                               const struct arguments *arguments, struct error *error) {
    rim_producer *producer = NULL;
    enum exit_status status = remote_open_producer(arguments, &producer, error);
    if (status)
        return status;
    interrupt_catch();
    interrupt_exit_on_second();
    status = sender_run(producer, operand, arguments, error);
    rim_producer_close(producer);
    return status;
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    bool lists = arguments->given[OPTION_LIST];
    /* The usual message for too many operands would repeat one, and it may hold a password. */
    if (arguments->operand_count > 1 || (!arguments->operand_count && !lists))
        return FAIL_USAGE(error, "name one source, and put it in quotes if it has spaces; see "
                                 "`rimlight video --help`");
    gst_init(NULL, NULL);
    if (!arguments->operand_count) {
        device_list_all();
        return STATUS_OK;
    }
    struct video_operand operand;
    enum exit_status status = operand_parse(*arguments->operands, &operand, error);
    if (status)
        return status;
    if (!check_options(&operand, arguments, error))
        return STATUS_USAGE;
    if (lists)
        return device_list_modes(operand.text, error) ? STATUS_OK : STATUS_FAILED;
    return stream(&operand, arguments, error);
}

static const struct command command = {
    .name = "video",
    .operands = "/dev/videoN|FILE|rtsp://...|'PIPELINE'",
    .details =
        "Streams a V4L2 device, a video file, an RTSP address or a GStreamer pipeline into a\n"
        "running daemon. A file is sent whole. A live source runs until Ctrl-C, and the\n"
        "command waits for it if it is absent or goes away.",
    .options =
        (const struct option_use[]){
            {OPTION_LIST, "list the V4L2 devices, or the modes of the device that is named"},
            {OPTION_FORMAT, "the device's format, such as Mono8 or YUV422_8"},
            {OPTION_SIZE, "the size of the device's frames (default: the largest)"},
            {OPTION_FPS, "a device's frames per second, or the most that a file may send"},
            {OPTION_LOOP, "start the file or the pipeline again when it ends"},
            {OPTION_STREAM},
            {OPTION_COUNT},
            {OPTION_DURATION},
            {OPTION_AT},
            {OPTION_TIMEOUT, "how long to wait for the daemon, and for a frame from an address"},
            {0}},
    .operands_max = INT_MAX,
    .run = run,
};

int main(int argc, char **argv) {
    return command_main(&command, argc, argv);
}
