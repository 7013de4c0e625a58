#include "kernels/runtime/tuner.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/runtime/cache.h"

#define TUNING "tuning"
#define TRIAL_NS 1e8
#define GAIN_MIN 0.98 /* a smaller gain may be noise */

/* The cache */

char *tuner_key(const struct device *device, const struct graph *graph) {
    char *key = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&key, &size));
    struct plan plan = plan_default(graph, &device->target);
    for (size_t i = 0; i < plan.count; i++) {
        char *source = pass_source(&plan.passes[i], false);
        fputs(source, out);
        free(source);
    }
    plan_clear(&plan);
    fclose(out);
    return must(key);
}

struct tuning_line {
    char text[128];
};

static struct tuning_line line_of(const struct pass *pass) {
    const struct tuning *tuning = &pass->tuning;
    struct tuning_line record;
    snprintf(record.text, sizeof record.text, "%zu %s %d %d %d %d %d\n", pass->count,
             tuning->schedule->name, tuning->block_x, tuning->block_y, tuning->group_x,
             tuning->group_y, tuning->strip);
    return record;
}

bool tuner_remember(const struct device *device, const struct plan *plan, struct error *error) {
    char *key = tuner_key(device, plan->passes->graph);
    char *text = must(calloc(plan->count, sizeof(struct tuning_line))), *end = text;
    for (size_t i = 0; i < plan->count; i++)
        end = stpcpy(end, line_of(&plan->passes[i]).text);
    bool stored = cache_store(device, TUNING, key, text, (size_t)(end - text), error);
    free(text);
    free(key);
    return stored;
}

/* Accepts the line only if a schedule proposes that tuning for the pass. */
static bool append_line(const struct target *target, const struct graph *graph, const char *line,
                        struct plan *plan) {
    size_t done = plan_steps(plan), count = strtoul(line, NULL, 10);
    if (count > graph->count - done)
        return false;
    struct pass pass = pass_of(graph, done, count);
    struct tuning tunings[TUNINGS_MAX];
    for (size_t i = pass_tunings(&pass, target, target_schedules(target), tunings); i-- > 0;) {
        pass.tuning = tunings[i];
        struct tuning_line record = line_of(&pass);
        if (strncmp(line, record.text, strlen(record.text)) == 0) {
            plan_append(plan, &pass);
            return true;
        }
    }
    return false;
}

bool tuner_recall(const struct device *device, const struct graph *graph, struct plan *plan) {
    char *key = tuner_key(device, graph);
    size_t size = 0;
    char *text = cache_load(device, TUNING, key, &size);
    *plan = (struct plan){0};
    const char *line = text;
    while (line && append_line(&device->target, graph, line, plan))
        line = strchr(line, '\n') + 1;
    bool found = plan->count;
    plan_complete(plan, graph, &device->target, target_schedules(&device->target));
    free(text);
    free(key);
    return found;
}

/* The search */

struct search {
    struct kernel_bench *bench;
    const struct graph *graph;
    const struct target *target;
    void (*on_trial)(const struct plan *plan, double time_ns);
};

struct best {
    struct plan plan;
    double time_ns;
};

/* Times the plan and clears it. A plan that the device cannot build or launch is skipped. */
static void try_plan(const struct search *search, struct plan *plan, struct best *best,
                     struct error *error) {
    struct kernel_bench *bench = search->bench;
    struct plan whole = plan_copy(plan);
    plan_complete(&whole, search->graph, search->target, target_schedules(search->target));
    struct program *program = program_create(bench->queue.device, &whole, &bench->geometry, error);
    double time_ns = 0;
    if (program && kernel_bench_time(bench, program, TRIAL_NS, &time_ns, NULL, error)) {
        search->on_trial(&whole, time_ns);
        if (!best->plan.count || time_ns < GAIN_MIN * best->time_ns) {
            plan_clear(&best->plan);
            *best = (struct best){plan_copy(plan), time_ns};
        }
    }
    program_release(program);
    plan_clear(&whole);
    plan_clear(plan);
}

/* Tries `pass` after `start`, with the default tuning of each schedule. */
static void try_schedules(const struct search *search, const struct plan *start, struct pass pass,
                          struct best *best, struct error *error) {
    struct tuning tunings[TUNINGS_MAX];
    size_t count = pass_tunings(&pass, search->target, target_schedules(search->target), tunings);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && tunings[i].schedule == tunings[i - 1].schedule)
            continue;
        struct plan plan = plan_copy(start);
        pass.tuning = tunings[i];
        plan_append(&plan, &pass);
        try_plan(search, &plan, best, error);
    }
}

/* The best plan for the first n steps is the best plan for fewer steps, plus one more pass. */
static struct best find_pass_boundaries(const struct search *search, struct error *error) {
    size_t count = search->graph->count;
    struct best *through = must(calloc(count + 1, sizeof *through));
    for (size_t end = count > 0; end <= count; end++)
        for (size_t first = 0; first < end || first == 0; first++)
            if (first == 0 || through[first].plan.count)
                try_schedules(search, first ? &through[first].plan : &(struct plan){0},
                              pass_of(search->graph, first, end - first), &through[end], error);
    struct best best = through[count];
    for (size_t i = 0; i < count; i++)
        plan_clear(&through[i].plan);
    free(through);
    return best;
}

static void find_shape(const struct search *search, struct pass pass, size_t index,
                       struct best *best, struct error *error) {
    struct tuning tunings[TUNINGS_MAX];
    size_t count = pass_tunings(&pass, search->target, target_schedules(search->target), tunings);
    for (size_t i = 1; i < count; i++) {
        if (tunings[i].schedule != tunings[i - 1].schedule)
            continue; /* find_pass_boundaries has tried it */
        struct plan plan = {0};
        pass.tuning = tunings[i];
        for (size_t j = 0; j < best->plan.count; j++)
            plan_append(&plan, j == index ? &pass : &best->plan.passes[j]);
        try_plan(search, &plan, best, error);
    }
}

bool tuner_search(struct kernel_bench *bench, const struct graph *graph, struct plan *plan,
                  void (*on_trial)(const struct plan *plan, double time_ns), struct error *error) {
    struct search search = {bench, graph, &bench->queue.device->target, on_trial};
    struct best best = find_pass_boundaries(&search, error);
    for (size_t i = 0; i < best.plan.count; i++)
        find_shape(&search, best.plan.passes[i], i, &best, error);
    *plan = best.plan;
    return plan->count;
}
