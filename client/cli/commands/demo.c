/* rimlight demo streams frames through a private daemon, measures the speed, and saves a
 * picture. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/batch_run.h"
#include "client/cli/picture.h"
#include "client/cli/scene_report.h"
#include "client/common/interrupt.h"
#include "client/common/json_lookup.h"
#include "client/common/remote.h"
#include "client/common/result_layout.h"
#include "client/common/temporary_path.h"
#include "client/common/terminal.h"
#include "client/web/http_server.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"
#include "proto/files/filetype.h"
#include "proto/files/writer.h"

#define DEFAULT_PICTURE "rimlight-demo.png"

enum {
    STREAM_SECONDS = 3,
    LATENCY_SECONDS = 1,
    LATENCY_FRAMES = 200,
    STATUS_MS = 30000,
    WEB_FPS = 30,
    COMPARISONS_PRINTED = 8,
    VALUES_PER_LINE = 5,
};

struct demo {
    struct source *source;
    struct writer *writer;
    struct batch_run *batch;
    struct image before, after; /* `after` stays empty if the result is a table */
    struct scene_report report;
    double next_comparison; /* when the live view prints a measurement again */
    uint64_t results;
    double last_result; /* when the last result arrived */
    double latencies_ms[LATENCY_FRAMES];
    size_t latency_count;
};

static bool print_setup(const struct demo *demo, struct error *error) {
    json_object *status = NULL;
    if (remote_status(batch_run_address(demo->batch), STATUS_MS, &status, error))
        return false;
    print_line("device    %s (%s)", text_at(status, "/device/name"),
               text_at(status, "/device/kind"));
    print_line("chain     %s", text_at(status, "/outputs/0/chain"));
    json_object_put(status);
    return flush_output(error);
}

static bool allocate_image(struct image *image, const struct geometry *geometry,
                           struct error *error) {
    size_t bytes = geometry_bytes(geometry);
    *image = (struct image){*geometry, malloc(bytes), bytes};
    return image->pixels || FAIL(error, "no memory for a frame of %s", size_text(bytes).text);
}

static void print_first_row(const rim_result *table) {
    struct error line = {""};
    int columns = table->frame.height ? (int)table->frame.width : 0;
    for (int column = 0; column < columns; column++) {
        error_set(&line, "%s  %s %.7g", line.text, table->columns[column],
                  rim_result_value(table, 0, column));
        if ((column + 1) % VALUES_PER_LINE == 0 || column + 1 == columns) {
            print_line("%-8s%s", column < VALUES_PER_LINE ? "values" : "", line.text);
            *line.text = '\0';
        }
    }
}

static bool keep_result(const rim_result *result, void *user, struct error *error) {
    struct demo *demo = user;
    demo->results++;
    if (result->columns) {
        print_line("result    a table of %s", counted(result->frame.height, "row").text);
        print_first_row(result);
        return true;
    }
    struct geometry geometry = result_geometry(result);
    if (!allocate_image(&demo->after, &geometry, error))
        return false;
    memcpy(demo->after.pixels, result->pixels, geometry_bytes(&geometry));
    return true;
}

/* The first frame is not timed, because the daemon compiles its kernels for it. */
static bool write_first_picture(struct demo *demo, struct error *error) {
    const struct outcome_counts *counts = batch_run_counts(demo->batch);
    for (uint64_t sent = 0; !demo->results; sent++) { /* an average needs several frames */
        if (counts->processed < sent)
            return FAIL(error, "the first frame gave no result");
        if (!batch_run_execute(demo->batch, &(struct send_options){.count = 1}, keep_result, demo,
                               error))
            return false;
    }
    const struct image *after = demo->after.pixels ? &demo->after : NULL;
    const struct geometry *in = source_geometry(demo->source), *out = &demo->after.geometry;
    if (!allocate_image(&demo->before, in, error))
        return false;
    source_fill(demo->source, demo->before.pixels);
    if (after)
        print_line("frame     %dx%d %s in, %dx%d %s out", in->width, in->height,
                   encoding_name(&in->encoding), out->width, out->height,
                   encoding_name(&out->encoding));
    else
        print_line("frame     %dx%d %s", in->width, in->height, encoding_name(&in->encoding));
    struct image picture = {0};
    bool ok = picture_compose(&demo->before, after, &picture, error) &&
              writer_write(demo->writer, &picture.geometry, picture.pixels, NULL, error) &&
              writer_publish(demo->writer, error);
    image_clear(&picture);
    return ok && flush_output(error);
}

static bool count_result(const rim_result *result, void *user, struct error *error) {
    (void)error;
    struct demo *demo = user;
    scene_report_add(&demo->report, result, demo->results < COMPARISONS_PRINTED);
    demo->results++;
    demo->last_result = clock_seconds();
    return true;
}

static bool measure_rate(struct demo *demo, const struct arguments *arguments,
                         struct error *error) {
    struct send_options options = {arguments->count, arguments->duration, arguments->fps};
    if (!options.count && !options.seconds)
        options.seconds = STREAM_SECONDS;
    const struct outcome_counts *counts = batch_run_counts(demo->batch);
    uint64_t bytes_before = counts->bytes, frames_before = counts->processed;
    demo->results = 0;
    double began = clock_seconds();
    if (!batch_run_execute(demo->batch, &options, count_result, demo, error))
        return false;
    double seconds = (demo->results ? demo->last_result : clock_seconds()) - began;
    uint64_t frames = counts->processed - frames_before;
    scene_report_print_summary(&demo->report);
    print_line("rate      %.1f frames/s, %.1f MB/s in (%s in %.2f s, process to process)",
               (double)frames / seconds, 1e-6 * (double)(counts->bytes - bytes_before) / seconds,
               counted(frames, "frame").text, seconds);
    return flush_output(error);
}

static bool time_result(const rim_result *result, void *user, struct error *error) {
    (void)error;
    struct demo *demo = user;
    int64_t nanoseconds = (int64_t)(clock_unix_ns() - result->frame.time_ns);
    if (demo->latency_count < LATENCY_FRAMES)
        demo->latencies_ms[demo->latency_count++] = 1e-6 * (double)nanoseconds;
    return true;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sends one frame at a time. At the full rate, the latency would only show the length of the
 * queue. */
static bool measure_latency(struct demo *demo, const struct arguments *arguments,
                            struct error *error) {
    struct send_options options = {LATENCY_FRAMES, LATENCY_SECONDS, .lockstep = true};
    if (arguments->count && arguments->count < options.count)
        options.count = arguments->count;
    if (!batch_run_execute(demo->batch, &options, time_result, demo, error))
        return false;
    size_t count = demo->latency_count;
    qsort(demo->latencies_ms, count, sizeof *demo->latencies_ms, compare_doubles);
    if (count)
        print_line("latency   %.2f ms median, %.2f ms at worst (%s, one at a time)",
                   demo->latencies_ms[count / 2], demo->latencies_ms[count - 1],
                   counted(count, "frame").text);
    return true;
}

static bool show(struct demo *demo, const struct arguments *arguments, const char *path,
                 struct error *error) {
    if (!print_setup(demo, error) || !write_first_picture(demo, error) ||
        !measure_rate(demo, arguments, error) || !measure_latency(demo, arguments, error))
        return false;
    const struct outcome_counts *counts = batch_run_counts(demo->batch);
    print_line("losses    %s of %s", grouped(counts->sent - counts->processed).text,
               counted(counts->sent, "frame").text);
    print_line("picture   %s (%s)", path,
               demo->after.pixels ? "before on the left, after on the right" : "the first frame");
    if (!arguments->given[OPTION_WEB])
        print_line("live view run this again with --web");
    return flush_output(error) && outcome_counts_check_complete(counts, demo->source, error);
}

/* Prints the scene's measurement once a second. */
static bool follow_scene(const rim_result *result, void *user, struct error *error) {
    struct demo *demo = user;
    if (clock_seconds() < demo->next_comparison)
        return true;
    demo->next_comparison = clock_seconds() + 1;
    scene_report_add(&demo->report, result, true);
    return flush_output(error);
}

static enum exit_status serve(struct demo *demo, const struct arguments *arguments,
                              struct error *error) {
    struct http_server *server = NULL;
    enum exit_status status =
        http_server_create(batch_run_address(demo->batch), arguments, &server, error);
    struct send_options options = {.fps = arguments->fps ? arguments->fps : WEB_FPS};
    if (!status)
        print_line("live view %s (until Ctrl-C)", http_server_url(server));
    if (!status &&
        !(flush_output(error) &&
          batch_run_execute(demo->batch, &options, follow_scene, demo, error)) &&
        !interrupt_count())
        status = STATUS_FAILED;
    http_server_destroy(server);
    return status;
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    const char *path = arguments->output ? arguments->output : DEFAULT_PICTURE;
    if (!source_check(arguments, arguments->operand_count, error) ||
        !writer_check_name(path, false, error))
        return STATUS_USAGE;
    if (is_standard_output(path) || has_extension(path, "csv"))
        return FAIL_USAGE(error, "--output names the picture; end the name in .png");
    struct demo demo = {source_create(arguments, arguments->operand_count, true, error)};
    if (!demo.source)
        return STATUS_FAILED;
    struct arguments for_daemon = *arguments;
    demo.report = (struct scene_report){scene_choice_find(arguments), arguments->size};
    char chain[SCENE_TEXT_SIZE];
    if (demo.report.choice && !arguments->chain) {
        demo.report.choice->write_chain(arguments->size, chain);
        for_daemon.given[OPTION_CHAIN] = true;
        for_daemon.typed[OPTION_CHAIN] = chain;
    }
    interrupt_catch();
    demo.writer = writer_create(path, arguments->given[OPTION_FORCE] || !arguments->output, error);
    struct temporary_path *temporary =
        demo.writer ? temporary_path_create(writer_temporary_path(demo.writer), error) : NULL;
    enum exit_status status =
        temporary ? batch_run_open(&for_daemon, demo.source, &demo.batch, error) : STATUS_FAILED;
    if (!status && !show(&demo, arguments, path, error))
        status = STATUS_FAILED;
    if (!status && arguments->given[OPTION_WEB])
        status = serve(&demo, arguments, error);
    batch_run_destroy(demo.batch);
    writer_destroy(demo.writer);
    temporary_path_destroy(temporary);
    source_destroy(demo.source);
    image_clear(&demo.before);
    image_clear(&demo.after);
    return status;
}

const struct command command_demo = {
    .name = "demo",
    .summary = "stream a test pattern or files, measure the speed, and save a picture",
    .operands = "[FILE...]",
    .details =
        "Starts a private rimlightd and streams the test pattern, or the files in a loop, through\n"
        "it. Prints the rate, latency and losses, and saves a picture of the first frame and its\n"
        "result. With --beam, --part or --spots, it prints the measured value beside the true one.",
    .options =
        (const struct option_use[]){
            {OPTION_CHAIN},
            {OPTION_DEVICE},
            {OPTION_STAGES},
            {OPTION_STATE},
            {OPTION_PATTERN, "stream the test pattern, which is the default without files"},
            {OPTION_BEAM, "measure the position of a moving beam (default chain: beam)"},
            {OPTION_PART, "gauge a back-lit pin in millimetres (default chain: a caliper)"},
            {OPTION_SPOTS, "count faint moving spots (default chain: a blur, then spots)"},
            {OPTION_SIZE},
            {OPTION_FORMAT},
            {OPTION_DATASET},
            {OPTION_DURATION, "how long to measure the rate; each file is sent (default: 3s)"},
            {OPTION_COUNT, "measure the rate on this many frames"},
            {OPTION_FPS},
            {OPTION_OUTPUT, "the picture (default: " DEFAULT_PICTURE ", replaced each time)"},
            {OPTION_FORCE},
            {OPTION_WEB},
            {OPTION_LISTEN},
            {OPTION_TOKEN_FILE},
            {0}},
    .operands_max = INT_MAX,
    .run = run,
};
