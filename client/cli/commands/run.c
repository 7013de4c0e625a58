/* rimlight run processes files with the engine library, in this process. */
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

#include "client/cli/outcome_counts.h"
#include "client/cli/run_output.h"
#include "client/cli/run_settings.h"
#include "client/common/interrupt.h"
#include "client/common/terminal.h"
#include "proto/base/quantity.h"
#include "proto/files/writer.h"

enum { FRAME_BYTES_MAX = 256 << 20 }; /* the daemon's default limit */

struct file_run {
    struct source *source;
    rim_chain *chain;
    struct run_output *output;
    struct outcome_counts counts;
    /* The origins of the chain's pending frames. Frame n that was submitted has place n modulo the
     * array's length. */
    struct frame_origin pending[RIM_CHAIN_PENDING_MAX];
    size_t submitted, collected;
    /* Frames that `average` has absorbed since the last result, and earlier ones that no result
     * rests on, because the frames changed their size within a group. */
    uint64_t absorbed, left_over;
    /* The last geometry that the chain refused, and why. A frame with the same geometry is not
     * submitted, because a kernel that does not compile would be compiled again for each frame. */
    struct geometry refused;
    rim_error refusal;
};

static void count_outcome(struct file_run *run, const struct frame_origin *origin, rim_code code,
                          const rim_error *cause) {
    rim_outcome outcome = !code ? RIM_PROCESSED : code == RIM_INVALID ? RIM_REJECTED : RIM_DROPPED;
    outcome_counts_add(&run->counts, run->source,
                       &(rim_ack){origin->position, outcome, code ? cause->text : ""});
    progress_show(outcome_counts_finished(&run->counts), source_expected(run->source));
}

static void submit_frame(struct file_run *run) {
    struct frame_origin origin = source_origin(run->source);
    rim_frame frame = source_describe(run->source, true);
    const struct geometry *geometry = source_geometry(run->source);
    rim_error cause;
    rim_code code = RIM_INVALID;
    if (geometry_equal(geometry, &run->refused))
        cause = run->refusal;
    else
        code = rim_chain_submit(run->chain, &frame, source_pixels(run->source),
                                geometry_bytes(geometry), &cause);
    if (code == RIM_INVALID) {
        run->refused = *geometry;
        run->refusal = cause;
    }
    run->counts.sent++;
    if (code)
        count_outcome(run, &origin, code, &cause);
    else
        run->pending[run->submitted++ % COUNT(run->pending)] = origin;
}

static enum exit_status collect_result(struct file_run *run, struct error *error) {
    const struct frame_origin *origin = &run->pending[run->collected++ % COUNT(run->pending)];
    const rim_result *result = NULL;
    rim_error cause;
    rim_code code = rim_chain_collect(run->chain, &result, &cause);
    count_outcome(run, origin, code, &cause);
    run->absorbed += !code;
    if (result) {
        run->left_over += result->frames ? run->absorbed - MIN(result->frames, run->absorbed) : 0;
        run->absorbed = 0;
    }
    enum exit_status status =
        result ? run_output_write(run->output, origin, result, error) : STATUS_OK;
    rim_chain_result_release(result);
    return status;
}

/* Keeps several frames pending, so that the device works while files are read and written. The
 * results are kept even if some frames fail, so that one bad file does not waste a long run. */
static enum exit_status process_frames(struct file_run *run, struct error *error) {
    enum exit_status status = STATUS_OK;
    for (bool more = true; !status && (more || run->collected < run->submitted);) {
        if (interrupt_count()) {
            error_set(error, "interrupted");
            return STATUS_FAILED;
        }
        if (!more || run->submitted - run->collected == COUNT(run->pending))
            status = collect_result(run, error);
        else if ((more = source_next(run->source, FRAME_BYTES_MAX)))
            submit_frame(run);
    }
    progress_end();
    uint64_t left_over = run->left_over + run->absorbed;
    if (!status && left_over)
        fprintf(stderr, "%s %s left over, too few for another result of average\n",
                grouped(left_over).text, left_over == 1 ? "frame was" : "frames were");
    if (!status && !(run_output_finish(run->output, error) &&
                     outcome_counts_check_complete(&run->counts, run->source, error)))
        status = STATUS_FAILED;
    return status;
}

static bool check_usage(const struct arguments *arguments, const char *path, struct error *error) {
    if (arguments->output && !arguments->config)
        return FAIL(error, "give the file to write as the last argument, without -o; here -o and "
                           "--output name an output of the settings file in --config");
    if (arguments->output && arguments->chain)
        return FAIL(error, "--output and --chain both choose the chain; give only one of them");
    return run_output_is_folder(path) ||
           writer_check_name(path, arguments->operand_count > 2, error) ||
           FAIL(error, "%s, or in / for a folder", error->text);
}

static enum exit_status run_command(const struct arguments *arguments, struct error *error) {
    int inputs = arguments->operand_count - 1;
    const char *path = arguments->operands[inputs];
    if (!check_usage(arguments, path, error))
        return STATUS_USAGE;
    struct file_run run = {source_create(arguments, inputs, false, error)};
    if (!run.source)
        return STATUS_FAILED;
    if (is_standard_output(path))
        progress_disable_on_terminal();
    interrupt_catch();
    interrupt_exit_on_second(); /* a call into the OpenCL driver cannot be cancelled */
    enum exit_status status = run_output_create(path, source_files(run.source),
                                                arguments->given[OPTION_FORCE], &run.output, error);
    if (!status)
        status = run_settings_open_chain(arguments, &run.chain, error);
    if (!status)
        status = process_frames(&run, error);
    rim_chain_close(run.chain);
    run_output_destroy(run.output);
    source_destroy(run.source);
    return status;
}

const struct command command_run = {
    .name = "run",
    .summary = "process files into a file or a folder, without a daemon",
    .operands = "IN... OUT",
    .details =
        "Runs the chain on each frame of the files and folders IN. OUT is a .tif or .npy file for\n"
        "any number of frames, or a .png, .pgm or .ppm file for one. If OUT is a folder or ends\n"
        "in /, each input gets a file there with the same name. If the chain ends in a\n"
        "measuring stage, OUT is a .csv or .npy file, a folder, or - to print CSV.",
    .options =
        (const struct option_use[]){
            {OPTION_CHAIN},
            {OPTION_CONFIG},
            {OPTION_OUTPUT, "the output in --config whose chain to run (default: main)", "NAME"},
            {OPTION_FORMAT},
            {OPTION_DATASET},
            {OPTION_DEVICE},
            {OPTION_STAGES},
            {OPTION_STATE},
            {OPTION_FORCE, "replace output files that exist"},
            {0}},
    .operands_min = 2,
    .operands_max = INT_MAX,
    .run = run_command,
};
