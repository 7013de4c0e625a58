/* Decides what kind of source the command's operand names. Any thread may call. */
#pragma once

#include "client/common/command.h"

enum operand_kind { OPERAND_FILE, OPERAND_DEVICE, OPERAND_ADDRESS, OPERAND_PIPELINE };

struct video_operand {
    enum operand_kind kind;
    const char *text; /* points into argv */
    char shown[512];  /* for messages: "the pipeline", or the text without its password */
};

/* GStreamer must have been initialised. */
enum exit_status operand_parse(const char *text, struct video_operand *operand,
                               struct error *error);

/* Returns a copy for messages, in which passwords are replaced by "***". The caller frees it with
 * g_free. */
char *without_passwords(const char *text);
