/* rimlight camera runs rimlight-camera, which is the only program that links Aravis. */
#include <stdlib.h>
#include <string.h>

#include "client/common/command.h"
#include "client/common/program.h"

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    const char **words =
                   must(calloc(2 * OPTIONS + 2 + (size_t)arguments->operand_count, sizeof *words)),
               **end = words;
    *end++ = "rimlight-camera";
    for (enum option_id id = 1; id < OPTIONS; id++)
        end = arguments_forward(arguments, (struct option_use[]){{id}, {0}}, end);
    *end++ = "--";
    memcpy(end, arguments->operands, sizeof *words * arguments->operand_count);
    program_exec(words, error);
    free(words);
    return STATUS_FAILED;
}

const struct command command_camera = {
    .name = "camera",
    .summary = "stream a GenICam camera; needs the package rimlight-camera",
    .run = run,
};
