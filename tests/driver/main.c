/* Gives tests and benchmarks the runtime and the engine without sockets. tests/kernel_bench.py is
 * the other end.
 *
 * Usage: driver DEVICE STAGES STATE. A request is a line of JSON, a frame's header on a line, and
 * its pixels. The answer is a line of JSON and, unless that has "error" or "sources", a result's
 * header on a line and its pixels. */
#include <json.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/engine/throughput_bench.h"
#include "kernels/runtime/stage_loader.h"
#include "kernels/runtime/tuner.h"
#include "tests/driver/pcie_link.h"

struct test_request {
    struct device *device;
    json_object *request, *answer;
    struct header frame;
    void *pixels;
    struct chain *chain;
    struct graph graph;
    struct result_header result;
    void *result_pixels;
    struct error error;
};

static const char *text_of(const struct test_request *request, const char *key) {
    const char *text = json_object_get_string(json_object_object_get(request->request, key));
    return text ? text : "";
}

static double number_of(const struct test_request *request, const char *key) {
    return json_object_get_double(json_object_object_get(request->request, key));
}

static json_object *list_of(const double *numbers, size_t count) {
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        json_object_array_add(list, json_object_new_double(numbers[i]));
    return list;
}

static void describe(FILE *out, const struct plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        fputs(i ? "; " : "", out);
        pass_describe(out, &plan->passes[i]);
    }
}

static void on_trial(const struct plan *plan, double time_ns) {
    fprintf(stderr, "%9.1f us  ", time_ns / 1000);
    describe(stderr, plan);
    fputc('\n', stderr);
}

/* Gives each fused tile step a pass of its own, so that the steps before it can take any shape. */
static void separate_tile_steps(struct plan *plan, const struct target *target) {
    struct plan separated = {0};
    for (size_t i = 0; i < plan->count; i++) {
        struct pass pass = plan->passes[i];
        if (pass_fuses_tile_step(&pass)) {
            pass.count--;
            plan_append(&separated, &pass);
            pass = pass_of(pass.graph, plan_steps(&separated), 1);
            schedule_whole.propose(&pass, target, &pass.tuning);
        }
        plan_append(&separated, &pass);
    }
    plan_clear(plan);
    *plan = separated;
}

/* One schedule wherever it can run, as on the kind of device that it is for, with its nth tuning.
 */
static void force_schedule(struct test_request *request, const struct schedule *schedule,
                           struct plan *plan) {
    struct target *target = &request->device->target;
    const struct schedule *schedules[] = {
        schedule, schedule == &schedule_direct ? NULL : &schedule_direct, NULL};
    target->cpu &= schedule != &schedule_tiled && schedule != &schedule_local;
    plan_complete(plan, &request->graph, target, schedules);
    if (number_of(request, "variant") > 0)
        separate_tile_steps(plan, target);
    schedules[1] = NULL;
    for (size_t i = 0; i < plan->count; i++) {
        struct tuning tunings[TUNINGS_MAX];
        size_t count = pass_tunings(&plan->passes[i], target, schedules, tunings);
        if (count && !pass_global_step(&plan->passes[i]))
            plan->passes[i].tuning = tunings[(size_t)number_of(request, "variant") % count];
    }
}

static bool choose_plan(struct test_request *request, struct kernel_bench *bench,
                        struct plan *plan) {
    static const struct schedule *const all[] = {&schedule_direct, &schedule_tiled, &schedule_local,
                                                 &schedule_bands};
    const char *name = text_of(request, "schedule");
    if (strcmp(name, "search") == 0)
        return tuner_search(bench, &request->graph, plan, on_trial, &request->error) &&
               tuner_remember(request->device, plan, &request->error);
    size_t i = 0;
    while (i < COUNT(all) && strcmp(name, all[i]->name) != 0)
        i++;
    if (i < COUNT(all))
        force_schedule(request, all[i], plan);
    else if (*name && strcmp(name, "default") != 0)
        return FAIL(&request->error, "there is no schedule called %s", name);
    if (!plan->count)
        tuner_recall(request->device, &request->graph, plan);
    return true;
}

static bool measure(struct test_request *request, struct kernel_bench *bench,
                    struct program *program) {
    const struct plan *plan = program_plan(program);
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    describe(out, plan);
    fclose(out);
    json_object_object_add(request->answer, "plan", json_object_new_string(text));
    free(text);

    double budget_ns = number_of(request, "seconds") * NS_PER_S;
    double *times = must(calloc(1 + plan->count, sizeof *times));
    bool ok =
        budget_ns == 0 || kernel_bench_time(bench, program, budget_ns, times,
                                            plan->count > 1 ? times + 1 : NULL, &request->error);
    json_object_object_add(request->answer, "times_ns",
                           list_of(times, plan->count > 1 ? 1 + plan->count : 1));
    free(times);
    return ok;
}

static bool run(struct test_request *request) {
    struct error *error = &request->error;
    const struct geometry *geometry = &request->frame.geometry;
    struct target target = request->device->target;
    struct kernel_bench bench;
    struct plan plan = {0};
    struct program *program = NULL;
    struct frame_result result = {0};
    bool ok = kernel_bench_init(&bench, request->device, geometry, request->pixels, error) &&
              choose_plan(request, &bench, &plan) &&
              (program = program_create(request->device, &plan, geometry, error)) &&
              measure(request, &bench, program) &&
              (request->result_pixels = kernel_bench_run(&bench, program, &result, error));
    request->result = (struct result_header){{result.geometry}, result.annotations};
    program_release(program);
    plan_clear(&plan);
    kernel_bench_clear(&bench);
    request->device->target = target;
    return ok;
}

/* Answers with the source of each kernel that a GPU would get, and compiles nothing. */
static bool list_sources(struct test_request *request) {
    struct target target = request->device->target;
    request->device->target = (struct target){false, 64, 256, 64 << 10};
    struct plan plan = {0};
    choose_plan(request, NULL, &plan);
    json_object *sources = json_object_new_array();
    for (size_t i = 0; i < plan.count; i++) {
        const struct schedule *schedule = plan.passes[i].tuning.schedule;
        for (int aligned = 0; aligned <= pass_has_aligned_kernel(&plan.passes[i]); aligned++) {
            char *source = pass_source(&plan.passes[i], aligned);
            json_object *pair = json_object_new_array();
            json_object_array_add(pair, json_object_new_string(schedule->name));
            json_object_array_add(pair, json_object_new_string(source));
            json_object_array_add(sources, pair);
            free(source);
        }
    }
    json_object_object_add(request->answer, "sources", sources);
    plan_clear(&plan);
    request->device->target = target;
    return true;
}

static bool throughput(struct test_request *request) {
    struct throughput_bench throughput = {
        request->chain,
        request->frame.geometry,
        request->pixels,
        {(int)number_of(request, "queues"), 1 << 30, number_of(request, "profiles") != 0},
        number_of(request, "seconds")};
    struct throughput_bench_result result;
    double link = 0;
    bool ok = throughput_bench_run(request->device, &throughput, &result, &request->error) &&
              (number_of(request, "link") == 0 ||
               pcie_link_measure(request->device, geometry_bytes(&throughput.geometry),
                                 !chain_gives_table(request->chain), throughput.seconds, &link,
                                 &request->error));
    json_object *timelines = json_object_new_array();
    uint64_t zero = result.timelines[0].upload.start;
    for (size_t i = 0; i < THROUGHPUT_TIMELINES; i++) {
        const struct span spans[] = {result.timelines[i].upload, result.timelines[i].kernels,
                                     result.timelines[i].download};
        double moments[2 * COUNT(spans)];
        for (size_t j = 0; j < COUNT(moments); j++)
            moments[j] = (double)(int64_t)((j % 2 ? spans[j / 2].end : spans[j / 2].start) - zero);
        json_object_array_add(timelines, list_of(moments, COUNT(moments)));
    }
    json_object_object_add(request->answer, "timelines_ns", timelines);
    json_object_object_add(request->answer, "frames_per_s",
                           json_object_new_double(result.frames_per_s));
    json_object_object_add(request->answer, "link_per_s", json_object_new_double(link));
    request->result = result.header;
    request->result_pixels = result.pixels;
    return ok;
}

static void answer(struct test_request *request, bool ok) {
    if (!ok)
        json_object_object_add(request->answer, "error",
                               json_object_new_string(request->error.text));
    puts(json_object_to_json_string(request->answer));
    if (ok && !number_of(request, "sources")) {
        char *header = result_header_write(&request->result);
        puts(header);
        free(header);
        fwrite(request->result_pixels, 1, geometry_bytes(&request->result.header.geometry), stdout);
    }
    fflush(stdout);
}

/* A GPU's schedule is tested with the steps that a GPU would get. */
static bool is_for_cpu(const struct test_request *request) {
    const char *schedule = text_of(request, "schedule");
    return request->device->target.cpu && strcmp(schedule, schedule_tiled.name) != 0 &&
           strcmp(schedule, schedule_local.name) != 0;
}

static void serve(struct device *device, struct library *library, const char *text,
                  const char *header) {
    struct test_request request = {device, json_tokener_parse(text), json_object_new_object()};
    struct error *error = &request.error;
    size_t size = (size_t)number_of(&request, "bytes");
    request.pixels = must(malloc(size));
    answer(&request,
           (fread(request.pixels, 1, size, stdin) == size ||
            FAIL(error, "the request is cut short")) &&
               header_parse(header, strlen(header), DEFAULT_STREAM, &request.frame, error) &&
               geometry_check_size(&request.frame.geometry, size, error) &&
               (request.chain = chain_create(text_of(&request, "chain"), library, error)) &&
               chain_make_graph(request.chain, &request.frame.geometry.encoding,
                                is_for_cpu(&request), &request.graph, error) &&
               (number_of(&request, "sources")  ? list_sources(&request)
                : number_of(&request, "queues") ? throughput(&request)
                                                : run(&request)));
    graph_clear(&request.graph);
    chain_release(request.chain);
    header_clear(&request.frame);
    free(request.pixels);
    free(request.result_pixels);
    json_object_put(request.request);
    json_object_put(request.answer);
}

int main(int count, char **arguments) {
    struct error error = {"usage: driver DEVICE STAGES STATE"};
    struct library *library =
        count == 4 ? stage_loader_load(arguments[2], arguments[3], &error) : NULL;
    struct device *device = library ? device_create(arguments[1], &error) : NULL;
    if (!device) {
        fprintf(stderr, "%s\n", error.text);
        library_release(library);
        return EXIT_FAILURE;
    }
    printf("%s %s %s\n", device_kind(device), target_schedules(&device->target)[0]->name,
           device_name(device));
    fflush(stdout);
    char *request = NULL, *header = NULL;
    for (size_t sizes[2] = {0};
         getline(&request, &sizes[0], stdin) > 0 && getline(&header, &sizes[1], stdin) > 0;)
        serve(device, library, request, header);
    free(request);
    free(header);
    device_destroy(device);
    library_release(library);
    return EXIT_SUCCESS;
}
