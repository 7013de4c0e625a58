/* The calls of rimlight-engine.h. */
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "client/engine/result.h"
#include "client/engine/runner.h"
#include "kernels/graph/chain.h"
#include "kernels/runtime/stage_loader.h"

struct rim_chain {
    pthread_mutex_t lock;
    const struct shared_device *shared;
    struct library *library;
    struct chain *chain;
    struct runner *runner;
    struct instance *instance; /* that ran the last frame, or NULL */
    /* One for each of the runner's pending frames, the oldest first. */
    struct chain_result *pending[RIM_CHAIN_PENDING_MAX];
    uint64_t next_number, seq, revision;
};

/* The start and end of every call that can fail */

struct engine_call {
    rim_chain *chain;
    locale_t callers_locale;
    struct error cause;
};

static locale_t c_locale;

static void make_c_locale(void) {
    c_locale = must(newlocale(LC_ALL_MASK, "C", NULL));
}

/* Chains, kernels and headers have a decimal point, whatever language the program has chosen.
 * Returns the locale to go back to. */
static locale_t use_c_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return uselocale(c_locale);
}

/* Locks the chain, if there is one. Call `leave` afterwards, whatever this returns. */
static rim_code enter(struct engine_call *call, rim_chain *chain) {
    call->chain = NULL;
    call->callers_locale = use_c_locale();
    if (process_is_forked()) {
        error_set(
            &call->cause,
            "this process was forked after a chain was opened, and OpenCL does not work after "
            "fork; open chains only after forking, or start workers by \"spawn\"");
        return RIM_FAILED;
    }
    call->chain = chain;
    if (chain)
        pthread_mutex_lock(&chain->lock);
    return RIM_OK;
}

static rim_code leave(struct engine_call *call, rim_code code, rim_error *error) {
    if (call->chain)
        pthread_mutex_unlock(&call->chain->lock);
    uselocale(call->callers_locale);
    _Static_assert(sizeof error->text == sizeof call->cause.text, "the text fits");
    if (code && error)
        memcpy(error->text, call->cause.text, strlen(call->cause.text) + 1);
    return code;
}

/* Running frames */

static bool describe(const rim_frame *frame, size_t size, struct geometry *geometry,
                     struct error *error) {
    struct description said = {frame->width,  frame->height, frame->channels,
                               frame->stride, frame->dtype,  frame->format};
    return geometry_describe(geometry, &said, error) &&
           geometry_check_size(geometry, frame->size && frame->size < size ? frame->size : size,
                               error) &&
           (!frame->meta || header_check_size(strlen(frame->meta), error));
}

/* Makes the chain's instance one for this geometry. Only a new format or chain needs a program. */
static rim_code prepare(rim_chain *chain, const struct geometry *geometry, struct error *error) {
    if (chain->instance && instance_serves(chain->instance, chain->chain, geometry))
        return RIM_OK;
    struct program *program =
        program_build(chain->shared->device, chain->chain, &geometry->encoding,
                      chain->instance ? instance_program(chain->instance) : NULL, error);
    if (!program)
        return opencl_is_cause(error) ? RIM_FAILED : RIM_INVALID;
    struct instance *instance = instance_create(program, geometry, chain->instance, error);
    program_release(program);
    if (!instance)
        return opencl_is_cause(error) ? RIM_FAILED : RIM_INVALID;
    instance_release(chain->instance);
    chain->instance = instance;
    return RIM_OK;
}

static rim_code submit(rim_chain *chain, const rim_frame *frame, const void *pixels, size_t size,
                       struct error *error) {
    size_t pending = runner_pending(chain->runner);
    if (pending == RIM_CHAIN_PENDING_MAX) {
        error_set(error, "%zu frames are pending already; collect one first", pending);
        return RIM_INVALID;
    }
    struct geometry geometry;
    rim_code code =
        describe(frame, size, &geometry, error) ? prepare(chain, &geometry, error) : RIM_INVALID;
    if (code)
        return code;
    uint64_t number = frame->has_number ? frame->number : chain->next_number;
    if (number < chain->next_number) /* as in the daemon, this is a restart of the producer */
        instance_reset(chain->instance);
    if (!runner_start(chain->runner, chain->instance, number, pixels, geometry_bytes(&geometry),
                      error))
        return RIM_FAILED;
    chain->next_number = number + 1;
    chain->pending[pending] =
        chain_result_create(frame, number, chain_text(chain->chain), chain->revision);
    return RIM_OK;
}

/* Call it before the runner finishes the frame. */
static struct chain_result *take_oldest(rim_chain *chain) {
    struct chain_result *oldest = chain->pending[0];
    for (size_t i = 1; i < runner_pending(chain->runner); i++)
        chain->pending[i - 1] = chain->pending[i];
    return oldest;
}

static rim_code collect(rim_chain *chain, const rim_result **result, struct error *error) {
    if (!runner_pending(chain->runner)) {
        error_set(error, "no frame is pending; submit one first");
        return RIM_INVALID;
    }
    struct chain_result *oldest = take_oldest(chain);
    struct frame_result value;
    struct pooled_buffer *buffer = runner_finish(chain->runner, &value, error);
    if (buffer && !value.has_value) {
        pooled_buffer_release(buffer);
        chain_result_destroy(oldest);
        return RIM_OK;
    }
    if (!buffer || !chain_result_fill(oldest, &value, buffer, chain->seq, error)) {
        chain_result_destroy(oldest);
        return RIM_FAILED;
    }
    chain->seq++;
    *result = &oldest->described.result;
    return RIM_OK;
}

static void drop_pending(rim_chain *chain) {
    while (runner_pending(chain->runner)) {
        struct frame_result value;
        struct error ignored;
        chain_result_destroy(take_oldest(chain));
        pooled_buffer_release(runner_finish(chain->runner, &value, &ignored));
    }
}

rim_code rim_chain_run(rim_chain *chain, const rim_frame *frame, const void *pixels, size_t size,
                       const rim_result **result, rim_error *error) {
    struct engine_call call;
    *result = NULL;
    rim_code code = enter(&call, chain);
    if (!code && runner_pending(chain->runner)) {
        error_set(&call.cause, "earlier frames are pending; collect them first");
        code = RIM_INVALID;
    }
    if (!code)
        code = submit(chain, frame, pixels, size, &call.cause);
    return leave(&call, code ? code : collect(chain, result, &call.cause), error);
}

rim_code rim_chain_submit(rim_chain *chain, const rim_frame *frame, const void *pixels, size_t size,
                          rim_error *error) {
    struct engine_call call;
    rim_code code = enter(&call, chain);
    return leave(&call, code ? code : submit(chain, frame, pixels, size, &call.cause), error);
}

rim_code rim_chain_collect(rim_chain *chain, const rim_result **result, rim_error *error) {
    struct engine_call call;
    *result = NULL;
    rim_code code = enter(&call, chain);
    return leave(&call, code ? code : collect(chain, result, &call.cause), error);
}

size_t rim_chain_pending(rim_chain *chain) {
    struct engine_call call;
    size_t count = enter(&call, chain) ? 0 : runner_pending(chain->runner);
    leave(&call, RIM_OK, NULL);
    return count;
}

/* Results */

void rim_chain_result_release(const rim_result *result) {
    if (result && !process_is_forked())
        chain_result_destroy((struct chain_result *)result);
}

const char *rim_chain_result_header(const rim_result *result) {
    locale_t callers_locale = use_c_locale();
    const char *text = described_result_header((struct described_result *)result);
    uselocale(callers_locale);
    return text;
}

/* Changing a chain */

static rim_code change(rim_chain *chain, const char *text, struct error *error) {
    struct chain *changed = chain_is_edit(text) ? chain_edit(chain->chain, text, error)
                                                : chain_create(text, chain->library, error);
    if (!changed)
        return RIM_INVALID;
    chain->revision += !chain_equal(chain->chain, changed);
    if (chain->instance && !chain_keeps_state(chain->chain, changed))
        instance_reset(chain->instance); /* a second change may restore the chain before a frame */
    chain_release(chain->chain);
    chain->chain = changed;
    return RIM_OK;
}

rim_code rim_chain_set(rim_chain *chain, const char *text, rim_error *error) {
    struct engine_call call;
    rim_code code = enter(&call, chain);
    return leave(&call, code ? code : change(chain, text, &call.cause), error);
}

rim_code rim_chain_reset(rim_chain *chain, rim_error *error) {
    struct engine_call call;
    rim_code code = enter(&call, chain);
    if (!code)
        drop_pending(chain);
    if (!code && chain->instance)
        instance_reset(chain->instance);
    return leave(&call, code, error);
}

const char *rim_chain_device(const rim_chain *chain) {
    return device_name(chain->shared->device);
}

const char *rim_chain_text(const rim_chain *chain) {
    return chain_text(chain->chain);
}

/* Opening and closing */

/* The text comes first, so that a mistake in it shows without the wait for a device. */
static rim_code set_up(rim_chain *chain, const char *text, const rim_chain_options *options,
                       struct error *error) {
    if (!(chain->library = stage_loader_load(options->stages, options->state, error)) ||
        !(chain->chain = chain_create(text ? text : DEFAULT_CHAIN, chain->library, error)))
        return RIM_INVALID;
    chain->shared = process_device(options->device ? options->device : "auto", error);
    chain->runner = chain->shared ? runner_create(chain->shared, error) : NULL;
    return chain->runner ? RIM_OK : RIM_FAILED;
}

rim_code rim_chain_open(const char *text, const rim_chain_options *options, rim_chain **opened,
                        rim_error *error) {
    struct engine_call call;
    *opened = NULL;
    rim_code code = enter(&call, NULL);
    if (code)
        return leave(&call, code, error);
    rim_chain *chain = must(calloc(1, sizeof *chain));
    pthread_mutex_init(&chain->lock, NULL);
    chain->revision = 1;
    code = set_up(chain, text, options ? options : &(rim_chain_options){0}, &call.cause);
    if (code)
        rim_chain_close(chain);
    else
        *opened = chain;
    return leave(&call, code, error);
}

void rim_chain_close(rim_chain *chain) {
    if (!chain || process_is_forked())
        return;
    if (chain->runner) {
        drop_pending(chain);
        runner_destroy(chain->runner);
    }
    instance_release(chain->instance);
    if (chain->chain)
        chain_release(chain->chain);
    library_release(chain->library);
    pthread_mutex_destroy(&chain->lock);
    free(chain);
}
