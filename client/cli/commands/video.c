/* rimlight video runs rimlight-video, which is the only program that links GStreamer. */
#include "client/common/command.h"

const struct command command_video = {
    .name = "video",
    .summary = "stream a webcam, a video file, RTSP or a pipeline",
    .program = "rimlight-video",
};
