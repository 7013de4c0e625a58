#include "client/cli/run_output.h"

#include <errno.h>
#include <libgen.h>
#include <rimlight-engine.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/common/result_layout.h"
#include "client/common/temporary_path.h"
#include "client/common/terminal.h"
#include "client/record/recorder.h"
#include "proto/files/filetype.h"
#include "proto/files/recording.h"

/* More programs open a classic TIFF than a BigTIFF, but it is limited to 4 GiB. The input may be
 * compressed, so the limit for choosing a classic TIFF is much lower. */
enum { LARGE_INPUT_BYTES = 128 << 20 };

/* A file in the output folder, which belongs to one input. */
struct reserved_path {
    const char *input;
    char path[];
};

struct run_output {
    const char *path;
    const struct listing *inputs;
    bool force, is_folder, made_folder;
    char *temporary_name; /* each file has this name while it is written */
    struct temporary_path *temporary;
    struct writer *writer;
    uint64_t results, files;

    /* These are used only for a folder. */
    size_t input;   /* the index of the input whose results `writer` takes */
    void *reserved; /* a tsearch tree of struct reserved_path */
};

bool run_output_is_folder(const char *path) {
    struct stat status;
    return (*path && path[strlen(path) - 1] == '/') ||
           (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Returns whether the folder holds the file or, if that is a symbolic link, its target. */
static bool is_in_folder(const char *file, const char *folder) {
    char *copy = must(strdup(file)), *target = realpath(file, NULL);
    bool found =
        is_same_file(dirname(copy), folder) || (target && is_same_file(dirname(target), folder));
    free(copy);
    free(target);
    return found;
}

static bool check_inputs_are_safe(const struct run_output *output, struct error *error) {
    for (size_t i = 0; i < output->inputs->count; i++) {
        const char *input = output->inputs->paths[i];
        if (output->is_folder && is_in_folder(input, output->path))
            return FAIL(error, "%s holds the input %s; write the results to another folder",
                        output->path, input);
        if (is_same_file(input, output->path))
            return FAIL(error, "%s is one of the inputs; write the result elsewhere", output->path);
    }
    return true;
}

static bool begin_file(struct run_output *output, const char *path, uint64_t input_bytes,
                       struct error *error) {
    output->writer = writer_create_through(path, output->temporary_name, output->force, error);
    if (output->writer && input_bytes > LARGE_INPUT_BYTES)
        writer_expect_large(output->writer);
    return output->writer;
}

static bool finish_file(struct run_output *output, struct error *error) {
    bool ok = !output->writer || writer_publish(output->writer, error);
    output->files += output->writer != NULL;
    writer_destroy(output->writer);
    output->writer = NULL;
    return ok;
}

static bool make_folder(struct run_output *output, struct error *error) {
    output->made_folder = mkdir(output->path, 0777) == 0;
    return access(output->path, W_OK | X_OK) == 0 ||
           FAIL(error, "%s: cannot create files there: %s; choose a folder that you can write to",
                output->path, strerror(errno));
}

enum exit_status run_output_create(const char *path, const struct listing *inputs, bool force,
                                   struct run_output **output, struct error *error) {
    struct run_output *created = *output = must(malloc(sizeof *created));
    *created = (struct run_output){path, inputs, force, run_output_is_folder(path)};
    if (!check_inputs_are_safe(created, error))
        return STATUS_USAGE;
    if (!created->is_folder && !writer_check_path_is_free(path, force, error)) {
        error_prefix(error, "the last argument is the file to write");
        return STATUS_FAILED;
    }
    char *in_folder = text_format(created->is_folder ? "%s/file" : "%s", path);
    created->temporary_name = writer_temporary_name(in_folder);
    free(in_folder);
    created->temporary = temporary_path_create(created->temporary_name, error);
    bool ok = created->temporary &&
              (created->is_folder ? make_folder(created, error)
                                  : begin_file(created, path, inputs->bytes, error));
    return ok ? STATUS_OK : STATUS_FAILED;
}

void run_output_destroy(struct run_output *output) {
    writer_destroy(output->writer);
    temporary_path_destroy(output->temporary);
    if (output->made_folder && !output->files)
        rmdir(output->path);
    tdestroy(output->reserved, free);
    free(output->temporary_name);
    free(output);
}

/* Names in a folder */

/* The result keeps its input's name. A table gets the extension .csv, and an image gets .tif if the
 * input's file type cannot hold it. The caller frees the path. */
static char *path_for(const struct run_output *output, const char *input, const rim_result *result,
                      bool several) {
    const char *slash = strrchr(input, '/'), *name = slash ? slash + 1 : input;
    const char *separator = output->path[strlen(output->path) - 1] == '/' ? "" : "/";
    struct error ignored;
    if (!result->columns && writer_check_name(name, several, &ignored)) {
        struct geometry geometry = result_geometry(result);
        if (writer_check_pixel(name, &geometry.encoding.pixel, &ignored))
            return text_format("%s%s%s", output->path, separator, name);
    }
    size_t stem = filetype_by_name(name) ? (size_t)(strrchr(name, '.') - name) : strlen(name);
    return text_format("%s%s%.*s.%s", output->path, separator, (int)stem, name,
                       result->columns ? "csv" : "tif");
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const struct reserved_path *)a)->path, ((const struct reserved_path *)b)->path);
}

/* Sets `*path` to the input's file in the folder. The text belongs to `output`. Fails if that file
 * exists, or belongs to another input. */
static enum exit_status reserve_path(struct run_output *output, const char *input,
                                     const rim_result *result, bool several, const char **path,
                                     struct error *error) {
    char *text = path_for(output, input, result, several);
    struct reserved_path *wanted = must(malloc(sizeof *wanted + strlen(text) + 1));
    wanted->input = input;
    memcpy(wanted->path, text, strlen(text) + 1);
    free(text);
    const struct reserved_path *reserved =
        *(struct reserved_path **)must(tsearch(wanted, &output->reserved, compare_paths));
    if (reserved != wanted)
        free(wanted);
    *path = reserved->path;
    if (reserved->input != input)
        return FAIL_USAGE(error,
                          "%s and %s would both be written to %s; rename one of them, or write "
                          "them to separate folders",
                          reserved->input, input, *path);
    return writer_check_path_is_free(*path, output->force, error) ? STATUS_OK : STATUS_FAILED;
}

/* The first result shows which file types can hold the results. All names are checked then, so that
 * a collision is found before any file is written. */
static enum exit_status begin_file_in_folder(struct run_output *output,
                                             const struct frame_origin *origin,
                                             const rim_result *result, struct error *error) {
    const char *input = output->inputs->paths[origin->file], *path = NULL;
    enum exit_status status = finish_file(output, error) ? STATUS_OK : STATUS_FAILED;
    for (size_t i = 0; !status && !output->results && i < output->inputs->count; i++)
        status = reserve_path(output, output->inputs->paths[i], result, false, &path, error);
    if (status ||
        (status = reserve_path(output, input, result, origin->file_has_several, &path, error)))
        return status;
    output->input = origin->file;
    struct stat facts;
    uint64_t bytes = stat(input, &facts) == 0 ? (uint64_t)facts.st_size : 0;
    return begin_file(output, path, bytes, error) ? STATUS_OK : STATUS_FAILED;
}

/* Writing */

enum exit_status run_output_write(struct run_output *output, const struct frame_origin *origin,
                                  const rim_result *result, struct error *error) {
    if (output->is_folder && (!output->writer || origin->file != output->input)) {
        enum exit_status status = begin_file_in_folder(output, origin, result, error);
        if (status)
            return status;
    }
    output->results++;
    struct table_record table;
    if (result_table(result, &table)) {
        table.file = output->inputs->paths[origin->file];
        return writer_write_table(output->writer, &table, error) ? STATUS_OK : STATUS_FAILED;
    }
    /* A frame that is not from a recording has no real number or time, so it gets no header. */
    char *description = origin->is_recorded
                            ? recording_describe(rim_chain_result_header(result), result->chain)
                            : NULL;
    bool ok = write_image(output->writer, result, description, error);
    free(description);
    return ok ? STATUS_OK : STATUS_FAILED;
}

bool run_output_finish(struct run_output *output, struct error *error) {
    if (!output->results)
        return FAIL(error, "%s was not written, as no frame gave a result", output->path);
    if (!finish_file(output, error))
        return false;
    struct phrase frames = counted(output->results, "frame");
    if (output->is_folder)
        say("wrote %s to %s in %s", frames.text, counted(output->files, "file").text, output->path);
    else if (!is_standard_output(output->path))
        say("wrote %s to %s", frames.text, output->path);
    return true;
}
