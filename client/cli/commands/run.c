/* rimlight run: files in, a file out, through a private daemon. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/batch_run.h"
#include "client/common/interrupt.h"
#include "client/common/temporary_path.h"
#include "client/common/terminal.h"
#include "client/record/recorder.h"
#include "proto/files/recording.h"

/* More programs open a classic TIFF than a BigTIFF, but it ends at 4 GiB. The input may be
 * compressed, so the line is drawn well below that. */
enum { LARGE_INPUT_BYTES = 128 << 20 };

/* The meta of each frame that is not from a recording. Its number and time are made up by this
 * command, so its page gets no header. */
static const char NOT_RECORDED[] = "\"rimlight run: not from a recording\"";

static bool write_page(const rim_result *result, void *writer, struct error *error) {
    bool recorded = !result->frame.meta || strcmp(result->frame.meta, NOT_RECORDED) != 0;
    char *description =
        recorded ? recording_describe(rim_result_header(result), result->chain) : NULL;
    bool ok = write_result(writer, result, description, error);
    free(description);
    return ok;
}

/* What could be made is kept, so that one bad file does not cost a night's work. */
static bool filter(struct batch_run *batch, struct writer *writer, const char *path,
                   struct error *error) {
    if (!batch_run_execute(batch, &(struct send_options){.replays = true, .meta = NOT_RECORDED},
                           write_page, writer, error))
        return false;
    uint64_t written = frame_sender_counts(batch_run_sender(batch))->processed;
    if (!written)
        return FAIL(error, "%s was not written, as no frame gave a result", path);
    if (!writer_publish(writer, error))
        return false;
    say("wrote %s to %s", counted(written, "frame").text, path);
    return frame_sender_check_complete(batch_run_sender(batch), error);
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    int inputs = arguments->operand_count - 1;
    const char *path = arguments->operands[inputs];
    if (!writer_check_name(path, inputs > 1, error))
        return STATUS_USAGE;
    struct source *source = source_create(arguments, inputs, false, error);
    if (!source)
        return STATUS_FAILED;
    if (source_has_file(source, path)) {
        source_destroy(source);
        return FAIL_USAGE(error, "%s is one of the inputs; write the result elsewhere", path);
    }
    interrupt_catch();
    struct batch_run *batch = NULL;
    struct writer *writer = writer_create(path, arguments->given[OPTION_FORCE], error);
    if (writer && source_file_bytes(source) > LARGE_INPUT_BYTES)
        writer_expect_large(writer);
    struct temporary_path *temporary =
        writer ? temporary_path_create(writer_temporary_path(writer), error) : NULL;
    enum exit_status status =
        temporary ? batch_run_open(arguments, source, &batch, error) : STATUS_FAILED;
    if (!status && !filter(batch, writer, path, error))
        status = STATUS_FAILED;
    batch_run_destroy(batch);
    writer_destroy(writer);
    temporary_path_destroy(temporary);
    source_destroy(source);
    return status;
}

const struct command command_run = {
    .name = "run",
    .summary = "filter files into a file; needs no running daemon",
    .operands = "IN... OUT",
    .details = "Puts each frame of the files and folders IN through a private rimlightd. OUT is a\n"
               ".tif, with a page for each frame, or for one frame a .png, .pgm or .ppm.",
    .options = (const struct option_use[]){{OPTION_CHAIN},
                                           {OPTION_FORMAT},
                                           {OPTION_DEVICE},
                                           {OPTION_STAGES},
                                           {OPTION_STATE},
                                           {OPTION_FORCE},
                                           {0}},
    .operands_min = 2,
    .operands_max = INT_MAX,
    .run = run,
};
