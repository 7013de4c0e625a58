/* rimlight camera runs rimlight-camera, which is the only program that links Aravis. */
#include "client/common/command.h"

const struct command command_camera = {
    .name = "camera",
    .summary = "stream a GenICam camera",
    .program = "rimlight-camera",
};
