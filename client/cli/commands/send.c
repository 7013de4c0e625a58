/* rimlight send sends files or the test pattern to a running daemon. */
#include <limits.h>

#include "client/cli/frame_sender.h"
#include "client/cli/scene_choice.h"
#include "client/common/interrupt.h"
#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

static bool send_all(const struct arguments *arguments, rim_producer *producer,
                     struct source *source, struct error *error) {
    interrupt_catch();
    struct frame_sender *sender = frame_sender_create(producer, source, outage_allowed(arguments));
    const struct outcome_counts *counts = frame_sender_counts(sender);
    double began = clock_seconds();
    bool ok = frame_sender_run(
        sender, &(struct send_options){arguments->count, .fps = arguments->fps, .replays = true},
        error);
    double seconds = clock_seconds() - began;
    say("sent %s (%s) in %.2f s, %.1f frames/s; %s processed", counted(counts->sent, "frame").text,
        size_text(counts->bytes).text, seconds, (double)counts->sent / seconds,
        grouped(counts->processed).text);
    ok = ok && outcome_counts_check_complete(counts, source, error);
    frame_sender_destroy(sender);
    /* An interrupt is the normal way to stop an endless stream, so it is not a failure there. */
    bool has_end = arguments->count || source_expected(source);
    return ok && (!has_end || !interrupt_count() || FAIL(error, "interrupted before the end"));
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    int paths = arguments->operand_count;
    if (!paths && !arguments->given[OPTION_PATTERN] && !scene_choice_find(arguments))
        return FAIL_USAGE(error, "there is nothing to send; name files or folders, or --pattern");
    if (!source_check(arguments, paths, error))
        return STATUS_USAGE;
    struct source *source = source_create(arguments, paths, arguments->given[OPTION_LOOP], error);
    if (!source)
        return STATUS_FAILED;
    rim_producer *producer = NULL;
    enum exit_status status = remote_open_producer(arguments, &producer, error);
    if (!status && !send_all(arguments, producer, source, error))
        status = STATUS_FAILED;
    rim_producer_close(producer);
    source_destroy(source);
    return status;
}

const struct command command_send = {
    .name = "send",
    .summary = "send files or a test pattern to a running daemon",
    .operands = "FILE...|--pattern|--beam|--part|--spots",
    .details =
        "Sends each frame of TIFF, PNG, JPEG, PGM, PPM, BMP, .npy and HDF5 files, and waits until\n"
        "the daemon has acknowledged them all. A folder's images are sent in natural order.",
    .options = (const struct option_use[]){{OPTION_PATTERN},
                                           {OPTION_BEAM},
                                           {OPTION_PART},
                                           {OPTION_SPOTS},
                                           {OPTION_SIZE},
                                           {OPTION_FORMAT},
                                           {OPTION_DATASET},
                                           {OPTION_STREAM},
                                           {OPTION_FPS},
                                           {OPTION_LOOP},
                                           {OPTION_COUNT},
                                           {OPTION_AT},
                                           {OPTION_TIMEOUT},
                                           {0}},
    .operands_max = INT_MAX,
    .run = run,
};
