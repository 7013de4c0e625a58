/* rimlight history prints the revisions that a running daemon's outputs have had. */
#include <stdlib.h>
#include <string.h>

#include "client/common/json_lookup.h"
#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "proto/base/clock.h"

/* A chain can be longer than a line of print_line. */
static void print_chain(const char *chain) {
    char *printable = must(strdup(chain));
    text_make_printable(printable, strlen(printable));
    printf("    %s\n", printable);
    free(printable);
}

static void print_revision(json_object *revision) {
    uint64_t time_ns = count_at(revision, "/time_ns");
    time_t seconds = (time_t)(time_ns / NS_PER_S);
    struct tm local = {0};
    char date[32], zone[8];
    localtime_r(&seconds, &local);
    strftime(date, sizeof date, "%F %T", &local);
    strftime(zone, sizeof zone, "%z", &local);
    print_line("%s revision %s, from %s at %s.%03d %s", text_at(revision, "/output"),
               text_at(revision, "/revision"), text_at(revision, "/cause"), date,
               (int)(time_ns % NS_PER_S / NS_PER_MS), zone);
    print_chain(text_at(revision, "/chain"));
    json_object *file = NULL;
    for (size_t i = 0; (file = item_at(revision, "/files", i)); i++)
        print_line("    %s  %s", text_at(file, "/sha256"), text_at(file, "/file"));
}

static bool print_history(const char *json, struct error *error) {
    json_object *history = json_parse_object(json, strlen(json), "the daemon's history", error);
    if (!history)
        return false;
    json_object *revision = NULL;
    for (size_t i = 0; (revision = item_at(history, "/revisions", i)); i++)
        print_revision(revision);
    uint64_t forgotten = count_at(history, "/forgotten");
    if (forgotten)
        say("the history has reached its limit, and the daemon has forgotten %s",
            counted(forgotten, "older revision").text);
    json_object_put(history);
    return true;
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    char *json = NULL;
    rim_error cause;
    const char *output = arguments->operand_count ? *arguments->operands : NULL;
    enum exit_status status = remote_outcome(
        rim_history(arguments->at, output, arguments->timeout_ms, &json, &cause), &cause, error);
    if (!status && arguments->given[OPTION_JSON])
        print_json(json);
    else if (!status && !print_history(json, error))
        status = STATUS_FAILED;
    free(json);
    return status;
}

const struct command command_history = {
    .name = "history",
    .summary = "list the chains that a running daemon's outputs have had",
    .operands = "[OUTPUT]",
    .details = "Prints each revision since the daemon started, oldest first: its cause, its time,\n"
               "its chain, and the SHA-256 of each file that it used, as sha256sum prints it.\n"
               "The daemon keeps the newest 10,000 revisions.",
    .options = (const struct option_use[]){{OPTION_JSON}, {OPTION_AT}, {OPTION_TIMEOUT}, {0}},
    .operands_max = 1,
    .run = run,
};
