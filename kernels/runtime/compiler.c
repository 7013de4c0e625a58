#include "kernels/runtime/compiler.h"

#include <pthread.h>
#include <regex.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/graph/user_stage.h"
#include "kernels/runtime/cache.h"

#define BINARY "program"

enum { KEPT_MAX = 64 };

struct compiler {
    const struct device *device;
    pthread_mutex_t lock;
    struct {
        char *source;
        cl_program program;
    } kept[KEPT_MAX];
    atomic_size_t next; /* counts all programs; the oldest is replaced first */
};

struct compiler *compiler_create(const struct device *device) {
    struct compiler *compiler = must(calloc(1, sizeof *compiler));
    compiler->device = device;
    pthread_mutex_init(&compiler->lock, NULL);
    return compiler;
}

static void release_kept(struct compiler *compiler, size_t index) {
    if (compiler->kept[index].source)
        clReleaseProgram(compiler->kept[index].program);
    free(compiler->kept[index].source);
}

void compiler_destroy(struct compiler *compiler) {
    for (size_t i = 0; i < KEPT_MAX; i++)
        release_kept(compiler, i);
    pthread_mutex_destroy(&compiler->lock);
    free(compiler);
}

static cl_program from_memory(struct compiler *compiler, const char *source) {
    cl_program program = NULL;
    pthread_mutex_lock(&compiler->lock);
    for (size_t i = 0; i < KEPT_MAX && !program; i++)
        if (compiler->kept[i].source && strcmp(compiler->kept[i].source, source) == 0 &&
            clRetainProgram(compiler->kept[i].program) == CL_SUCCESS)
            program = compiler->kept[i].program;
    pthread_mutex_unlock(&compiler->lock);
    return program;
}

static void keep(struct compiler *compiler, const char *source, cl_program program) {
    if (clRetainProgram(program) != CL_SUCCESS)
        return;
    pthread_mutex_lock(&compiler->lock);
    size_t index = compiler->next++ % KEPT_MAX;
    release_kept(compiler, index);
    compiler->kept[index].source = must(strdup(source));
    compiler->kept[index].program = program;
    pthread_mutex_unlock(&compiler->lock);
}

/* Warnings are off, except with a user's stage: -w would also silence those that custom.cl turns
 * into errors. */
static bool build(const struct device *device, const char *source, cl_program program) {
    char *options =
        text_format("%s%s", device->build_options, user_stage_is_in(source) ? "" : " -w");
    cl_int status = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    free(options);
    return status == CL_SUCCESS;
}

static cl_program from_cache(const struct device *device, const char *source) {
    size_t size = 0;
    unsigned char *binary = cache_load(device, BINARY, source, &size);
    if (!binary)
        return NULL;
    cl_program program = clCreateProgramWithBinary(device->context, 1, &device->id, &size,
                                                   (const unsigned char **)&binary, NULL, NULL);
    free(binary);
    if (program && !build(device, source, program)) {
        clReleaseProgram(program);
        return NULL;
    }
    return program;
}

static void store(const struct device *device, const char *source, cl_program program) {
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = must(malloc(size + 1));
    struct error ignored;
    if (size &&
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        cache_store(device, BINARY, source, binary, size, &ignored);
    free(binary);
}

/* Reports the first error in the build log. Later errors usually follow from the first. */
static void explain_failure(const struct device *device, const char *source, cl_program program,
                            struct error *error) {
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = must(calloc(size + 1, 1)), *rest = log;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const char *mark = strcasestr(log, "error:") ? "error:" : "error";
    const char *line = strsep(&rest, "\n");
    while (rest && !strcasestr(line, mark))
        line = strsep(&rest, "\n");
    regex_t pattern;
    regmatch_t found[2];
    must(regcomp(&pattern, ":([0-9]+):[0-9]+( <[^>]*>)?: (error: )?", REG_EXTENDED) ? NULL : log);
    if (regexec(&pattern, line, COUNT(found), found, 0) == 0) {
        error_set(error, "%s", line + found[0].rm_eo);
        user_stage_locate_error(source, strtol(line + found[1].rm_so, NULL, 10), error);
    } else {
        error_set(error, "%s", *line ? line : *log ? log : "the driver gives no reason");
    }
    error_prefix(error, "the kernel does not compile");
    regfree(&pattern);
    free(log);
}

static cl_program from_source(const struct device *device, const char *source,
                              struct error *error) {
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
    if (!opencl_check(status, "make a program", error))
        return NULL;
    if (!build(device, source, program)) {
        explain_failure(device, source, program, error);
        clReleaseProgram(program);
        return NULL;
    }
    store(device, source, program);
    return program;
}

cl_kernel compiler_build(struct compiler *compiler, const char *source, struct error *error) {
    cl_program program = from_memory(compiler, source);
    if (!program) {
        program = from_cache(compiler->device, source);
        if (!program && !(program = from_source(compiler->device, source, error)))
            return NULL;
        keep(compiler, source, program);
    }
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(program, "run", &status);
    clReleaseProgram(program);
    return opencl_check(status, "make a kernel", error) ? kernel : NULL;
}

size_t compiler_count(const struct compiler *compiler) {
    return compiler->next;
}
