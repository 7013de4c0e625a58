/* rimlight-recorder records a scan for Python's rimlight.Recorder. It is a process of its own, so
 * that its libhdf5 never meets the one of h5py, and so that it completes the file if Python is
 * killed.
 *
 * It takes the topics and the file options of `rimlight recv`, and prints a line of JSON for each
 * step: once it is ready, when a point has begun, when that point has ended, and when the file is
 * closed. A step that failed has the key "error". A line on standard input, `COUNT POINT`, begins a
 * point, an empty line ends it early, and the end of the input closes the file. */
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/common/interrupt.h"
#include "client/common/terminal.h"
#include "client/record/scan.h"
#include "proto/base/clock.h"
#include "proto/base/json.h"

enum { PARENT_CHECK_MS = 200 };

static json_object *begin_answer(enum exit_status status, const struct error *error) {
    json_object *answer = must(json_object_new_object());
    if (status) {
        json_add_text(answer, "error", error->text);
        json_object_object_add(answer, "invalid", json_object_new_boolean(status == STATUS_USAGE));
    }
    return answer;
}

static void send_answer(json_object *answer) {
    print_json(json_text(answer));
    fflush(stdout);
    json_object_put(answer);
}

static bool has_input(int timeout_ms) {
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, timeout_ms) > 0;
}

/* The input does not end with Python if a child of Python shares the pipe. */
static bool must_exit(void) {
    static pid_t parent;
    parent = parent ? parent : getppid();
    return interrupt_count() || getppid() != parent;
}

/* It looks only once a millisecond, because results can come much faster. */
static int check_stop(void *context, uint64_t results) {
    (void)results;
    uint64_t *next_look_ns = context;
    if (clock_ns() < *next_look_ns)
        return 0;
    bool stops = must_exit() || has_input(0);
    *next_look_ns = stops ? 0 : clock_ns() + NS_PER_MS;
    return stops;
}

/* Returns false if nothing more can be written. */
static bool record_point(struct scan *scan) {
    struct point_outcome outcome;
    struct error error;
    bool ok = scan_record_point(scan, check_stop, &(uint64_t){0}, &outcome, &error);
    json_object *answer = begin_answer(ok && !*outcome.failure.text ? STATUS_OK : STATUS_FAILED,
                                       ok ? &outcome.failure : &error);
    json_object *results = json_add_object(answer, "results"),
                *lost = json_add_object(answer, "lost");
    const struct nexus_settings *settings = scan_settings(scan);
    for (size_t i = 0; i < settings->topic_count; i++) {
        char *topic =
            text_format("%s/%s", settings->topics[i].stream.text, settings->topics[i].output.text);
        json_add_count(results, topic, outcome.counts[i].results);
        json_add_count(lost, topic, outcome.counts[i].lost);
        free(topic);
    }
    json_add_text(answer, "path", scan_path(scan));
    json_object_object_add(answer, "uncertain", json_object_new_boolean(outcome.losses_uncertain));
    json_object_object_add(answer, "closed", json_object_new_boolean(!ok));
    send_answer(answer);
    return ok;
}

static bool take_point(struct scan *scan, const char *line) {
    struct error error;
    char *rest = NULL;
    uint64_t count = strtoumax(line, &rest, 10);
    char *point = scan_parse_point(rest, &error);
    enum exit_status status = point ? scan_begin_point(scan, count, point, &error) : STATUS_USAGE;
    send_answer(begin_answer(status, &error));
    bool ok = status || record_point(scan);
    free(point);
    return ok;
}

static void take_points(struct scan *scan) {
    setvbuf(stdin, NULL, _IONBF, 0); /* or poll would not see a line that stdio has read */
    char *line = NULL;
    size_t capacity = 0;
    for (bool more = true; more && !must_exit();)
        if (has_input(PARENT_CHECK_MS))
            more =
                getline(&line, &capacity, stdin) > 0 && (*line == '\n' || take_point(scan, line));
    free(line);
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    if (!arguments->output || arguments->unknown || isatty(STDIN_FILENO))
        return FAIL_USAGE(error, "this program serves Python's rimlight.Recorder of the same "
                                 "release; on the command line, use `rimlight recv`");
    interrupt_catch();
    struct scan *scan = NULL;
    enum exit_status status = scan_create(arguments, &scan, error);
    send_answer(begin_answer(status, error));
    if (!status)
        take_points(scan);
    send_answer(begin_answer(scan_close(scan, error) ? STATUS_OK : STATUS_FAILED, error));
    return STATUS_OK;
}

int main(int argc, char **argv) {
    return command_main(&(struct command){.run = run}, argc, argv);
}
