/* Gives tests and benchmarks the compute room without sockets. tests/rig.py is the other end.
 *
 * Usage: driver DEVICE STAGES STATE. A request is a line of JSON, a frame's header on a line, and
 * its pixels. The answer is a line of JSON and, unless that has "error" or "sources", a result's
 * header on a line and its pixels. */
#include <json.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/compute/flood.h"
#include "daemon/compute/tuner.h"
#include "daemon/settings/shelf.h"
#include "tests/driver/link.h"

struct exchange {
    struct device *device;
    json_object *request, *answer;
    struct header frame;
    void *pixels;
    struct chain *chain;
    struct lowering lowering;
    struct result_header result;
    void *result_pixels;
    struct error error;
};

static const char *text_of(const struct exchange *exchange, const char *key) {
    const char *text = json_object_get_string(json_object_object_get(exchange->request, key));
    return text ? text : "";
}

static double number_of(const struct exchange *exchange, const char *key) {
    return json_object_get_double(json_object_object_get(exchange->request, key));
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

/* One schedule wherever it can run, as on the kind of device that it is for, with its nth tuning.
 */
static void force_schedule(struct exchange *exchange, const struct schedule *schedule,
                           struct plan *plan) {
    struct target *target = &exchange->device->target;
    const struct schedule *schedules[] = {
        schedule, schedule == &schedule_direct ? NULL : &schedule_direct, NULL};
    target->cpu &= schedule != &schedule_tiled && schedule != &schedule_local;
    plan_complete(plan, &exchange->lowering, target, schedules);
    schedules[1] = NULL;
    for (size_t i = 0; i < plan->count; i++) {
        struct tuning tunings[TUNINGS_MAX];
        size_t count = pass_tunings(&plan->passes[i], target, schedules, tunings);
        if (count)
            plan->passes[i].tuning = tunings[(size_t)number_of(exchange, "variant") % count];
    }
}

static bool choose_plan(struct exchange *exchange, struct rig *rig, struct plan *plan) {
    static const struct schedule *const all[] = {&schedule_direct, &schedule_tiled, &schedule_local,
                                                 &schedule_bands};
    const char *name = text_of(exchange, "schedule");
    if (strcmp(name, "search") == 0)
        return tuner_search(rig, &exchange->lowering, plan, on_trial, &exchange->error) &&
               tuner_remember(exchange->device, plan, &exchange->error);
    for (size_t i = 0; i < COUNT(all); i++)
        if (strcmp(name, all[i]->name) == 0)
            force_schedule(exchange, all[i], plan);
    if (!plan->count)
        tuner_recall(exchange->device, &exchange->lowering, plan);
    return true;
}

static bool measure(struct exchange *exchange, struct rig *rig, struct program *program) {
    const struct plan *plan = program_plan(program);
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    describe(out, plan);
    fclose(out);
    json_object_object_add(exchange->answer, "plan", json_object_new_string(text));
    free(text);

    double budget_ns = number_of(exchange, "seconds") * NS_PER_S;
    double *times = must(calloc(1 + plan->count, sizeof *times));
    bool ok = budget_ns == 0 || rig_time(rig, program, budget_ns, times,
                                         plan->count > 1 ? times + 1 : NULL, &exchange->error);
    json_object_object_add(exchange->answer, "times_ns",
                           list_of(times, plan->count > 1 ? 1 + plan->count : 1));
    free(times);
    return ok;
}

static bool run(struct exchange *exchange) {
    struct error *error = &exchange->error;
    const struct geometry *geometry = &exchange->frame.geometry;
    struct target target = exchange->device->target;
    struct rig rig;
    struct plan plan = {0};
    struct program *program = NULL;
    struct outline outline = {0};
    bool ok = rig_init(&rig, exchange->device, geometry, exchange->pixels, error) &&
              choose_plan(exchange, &rig, &plan) &&
              (program = program_create(exchange->device, &plan, geometry, error)) &&
              measure(exchange, &rig, program) &&
              (exchange->result_pixels = rig_run(&rig, program, &outline, error));
    exchange->result = (struct result_header){{outline.geometry}, outline.notes};
    program_destroy(program);
    plan_clear(&plan);
    rig_clear(&rig);
    exchange->device->target = target;
    return ok;
}

/* Answers with the source of each kernel that a GPU would get, and compiles nothing. */
static bool list_sources(struct exchange *exchange) {
    struct target target = exchange->device->target;
    exchange->device->target = (struct target){false, 64, 256, 64 << 10};
    struct plan plan = {0};
    choose_plan(exchange, NULL, &plan);
    json_object *sources = json_object_new_array();
    for (size_t i = 0; i < plan.count; i++) {
        const struct schedule *schedule = plan.passes[i].tuning.schedule;
        for (int aligned = 0; aligned <= schedule->aligns; aligned++) {
            char *source = pass_source(&plan.passes[i], aligned);
            json_object *pair = json_object_new_array();
            json_object_array_add(pair, json_object_new_string(schedule->name));
            json_object_array_add(pair, json_object_new_string(source));
            json_object_array_add(sources, pair);
            free(source);
        }
    }
    json_object_object_add(exchange->answer, "sources", sources);
    plan_clear(&plan);
    exchange->device->target = target;
    return true;
}

static bool flood(struct exchange *exchange) {
    struct flood flood = {
        exchange->chain,
        exchange->frame.geometry,
        exchange->pixels,
        {(int)number_of(exchange, "queues"), 1 << 30, number_of(exchange, "profiles") != 0},
        number_of(exchange, "seconds")};
    struct flood_result result;
    double link = 0;
    bool ok = flood_run(exchange->device, &flood, &result, &exchange->error) &&
              (number_of(exchange, "link") == 0 ||
               link_measure(exchange->device, geometry_bytes(&flood.geometry), flood.seconds, &link,
                            &exchange->error));
    json_object *timelines = json_object_new_array();
    uint64_t zero = result.timelines[0].upload.start;
    for (size_t i = 0; i < FLOOD_TIMELINES; i++) {
        const struct span spans[] = {result.timelines[i].upload, result.timelines[i].kernels,
                                     result.timelines[i].download};
        double moments[2 * COUNT(spans)];
        for (size_t j = 0; j < COUNT(moments); j++)
            moments[j] = (double)(int64_t)((j % 2 ? spans[j / 2].end : spans[j / 2].start) - zero);
        json_object_array_add(timelines, list_of(moments, COUNT(moments)));
    }
    json_object_object_add(exchange->answer, "timelines_ns", timelines);
    json_object_object_add(exchange->answer, "frames_per_s",
                           json_object_new_double(result.frames_per_s));
    json_object_object_add(exchange->answer, "link_per_s", json_object_new_double(link));
    exchange->result = result.header;
    exchange->result_pixels = result.pixels;
    return ok;
}

static void answer(struct exchange *exchange, bool ok) {
    if (!ok)
        json_object_object_add(exchange->answer, "error",
                               json_object_new_string(exchange->error.text));
    puts(json_object_to_json_string(exchange->answer));
    if (ok && !number_of(exchange, "sources")) {
        char *header = result_header_write(&exchange->result);
        puts(header);
        free(header);
        fwrite(exchange->result_pixels, 1, geometry_bytes(&exchange->result.header.geometry),
               stdout);
    }
    fflush(stdout);
}

static void serve(struct device *device, const struct library *library, const char *request,
                  const char *header) {
    struct exchange exchange = {device, json_tokener_parse(request), json_object_new_object()};
    struct error *error = &exchange.error;
    size_t size = (size_t)number_of(&exchange, "bytes");
    exchange.pixels = must(malloc(size));
    answer(&exchange,
           (fread(exchange.pixels, 1, size, stdin) == size ||
            FAIL(error, "the request is cut short")) &&
               header_parse(header, strlen(header), DEFAULT_STREAM, &exchange.frame, error) &&
               geometry_check_size(&exchange.frame.geometry, size, error) &&
               (exchange.chain = chain_create(text_of(&exchange, "chain"), library, error)) &&
               chain_lower(exchange.chain, &exchange.frame.geometry.encoding, &exchange.lowering,
                           error) &&
               (number_of(&exchange, "sources")  ? list_sources(&exchange)
                : number_of(&exchange, "queues") ? flood(&exchange)
                                                 : run(&exchange)));
    lowering_clear(&exchange.lowering);
    if (exchange.chain)
        chain_destroy(exchange.chain);
    header_clear(&exchange.frame);
    free(exchange.pixels);
    free(exchange.result_pixels);
    json_object_put(exchange.request);
    json_object_put(exchange.answer);
}

int main(int count, char **arguments) {
    struct error error = {"usage: driver DEVICE STAGES STATE"};
    struct library library = {0};
    struct device *device = count == 4 && shelf_load(&library, arguments[2], arguments[3], &error)
                                ? device_create(arguments[1], &error)
                                : NULL;
    if (!device) {
        fprintf(stderr, "%s\n", error.text);
        shelf_clear(&library);
        return EXIT_FAILURE;
    }
    printf("%s %s %s\n", device_kind(device), target_schedules(&device->target)[0]->name,
           device_name(device));
    fflush(stdout);
    char *request = NULL, *header = NULL;
    for (size_t sizes[2] = {0};
         getline(&request, &sizes[0], stdin) > 0 && getline(&header, &sizes[1], stdin) > 0;)
        serve(device, &library, request, header);
    free(request);
    free(header);
    device_destroy(device);
    shelf_clear(&library);
    return EXIT_SUCCESS;
}
