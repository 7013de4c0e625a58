#include "daemon/bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/engine/throughput_bench.h"
#include "kernels/runtime/tuner.h"
#include "proto/base/quantity.h"
#include "proto/files/image.h"
#include "proto/files/pattern.h"

#define KERNELS_NS 3e8
#define THROUGHPUT_S 1.0

/* Draws the test pattern with one value for each sample of a row, or for each byte if the format is
 * packed. */
static void *draw(const struct geometry *geometry) {
    enum sample sample = geometry->encoding.packing ? SAMPLE_U8 : geometry->encoding.pixel.sample;
    size_t size = sample_size(sample), width = divide_up(geometry_row_bits(geometry), 8 * size);
    struct geometry drawn = {
        (int)width, geometry->height, {{size == 1 ? SAMPLE_U8 : SAMPLE_U16, 1}}};
    size_t count = width * geometry->height;
    char *pixels = malloc(count * size);
    if (!pixels)
        return NULL;
    struct pattern *pattern = pattern_create(&drawn);
    pattern_draw(pattern, 0, pixels);
    pattern_destroy(pattern);
    for (size_t i = count; size == 4 && i-- > 0;) {
        double value = sample_get(pixels, SAMPLE_U16, i);
        union parameter wide = parameter_of(type_of(sample), value);
        memcpy(pixels + i * size, &wide, size);
    }
    return pixels;
}

static void show_trial(const struct plan *plan, double time_ns) {
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r\033[Ktuning: %zu %s, %.1f us", plan->count,
                plan->count == 1 ? "pass" : "passes", time_ns / 1000);
}

static bool tune(FILE *out, struct kernel_bench *bench, const struct graph *graph, bool again,
                 struct plan *plan, struct error *error) {
    const struct device *device = bench->queue.device;
    if (tuner_recall(device, graph, plan) && !again) {
        fputs("tuning    from the cache; --retune measures it again\n", out);
        return true;
    }
    fflush(out);
    plan_clear(plan);
    uint64_t start_ns = uv_hrtime();
    bool found = tuner_search(bench, graph, plan, show_trial, error);
    fputs(isatty(STDERR_FILENO) ? "\r\033[K" : "", stderr);
    if (!found || !tuner_remember(device, plan, error))
        return false;
    fprintf(out, "tuning    took %.0f s; a daemon that starts from now on uses it\n",
            (double)(uv_hrtime() - start_ns) / NS_PER_S);
    return true;
}

static bool time_passes(FILE *out, struct kernel_bench *bench, const struct plan *plan,
                        double *total_ns, struct error *error) {
    double *passes_ns = must(calloc(plan->count, sizeof *passes_ns));
    struct program *program = program_create(bench->queue.device, plan, &bench->geometry, error);
    bool ok = program && kernel_bench_time(bench, program, KERNELS_NS, total_ns, passes_ns, error);
    for (size_t i = 0; ok && i < plan->count; i++) {
        fprintf(out, "pass %-4zu %8.1f us  ", i + 1, passes_ns[i] / 1000);
        pass_describe(out, &plan->passes[i]);
        fputc('\n', out);
    }
    if (ok)
        fprintf(out, "kernels   %8.1f us\n", *total_ns / 1000);
    program_release(program);
    free(passes_ns);
    return ok;
}

static bool time_kernels(FILE *out, const struct device *device,
                         const struct throughput_bench *throughput, bool retune, double *total_ns,
                         struct error *error) {
    struct graph graph;
    struct kernel_bench bench = {0};
    struct plan plan = {0};
    bool ok = chain_make_graph(throughput->chain, &throughput->geometry.encoding,
                               device->target.cpu, &graph, error) &&
              kernel_bench_init(&bench, device, &throughput->geometry, throughput->pixels, error) &&
              tune(out, &bench, &graph, retune, &plan, error) &&
              time_passes(out, &bench, &plan, total_ns, error);
    plan_clear(&plan);
    kernel_bench_clear(&bench);
    graph_clear(&graph);
    return ok;
}

static bool time_engine(FILE *out, struct device *device, const struct throughput_bench *throughput,
                        double kernels_ns, struct error *error) {
    struct throughput_bench_result result;
    if (!throughput_bench_run(device, throughput, &result, error))
        return false;
    free(result.pixels);
    const char *names[] = {"upload", "download"};
    size_t bytes[] = {geometry_bytes(&throughput->geometry),
                      geometry_bytes(&result.header.header.geometry)};
    const char *bottleneck = "the kernels";
    double longest_ns = kernels_ns;
    for (size_t way = 0; way < 2 && !device->target.cpu; way++) {
        double times[THROUGHPUT_TIMELINES];
        for (size_t i = 0; i < THROUGHPUT_TIMELINES; i++)
            times[i] = span_ns(way ? result.timelines[i].download : result.timelines[i].upload);
        double time_ns = median_of(times, THROUGHPUT_TIMELINES);
        fprintf(out, "%-9s %8.1f us  %.1f GB/s\n", names[way], time_ns / 1000,
                (double)bytes[way] / time_ns);
        if (time_ns > longest_ns)
            bottleneck = way ? "the link, downloading; bin, crop or pack makes results smaller"
                             : "the link, uploading; a packed format makes frames smaller";
        longest_ns = fmax(longest_ns, time_ns);
    }
    if (device->target.cpu)
        fputs("transfers none: the kernels work on the frames in place\n", out);
    if (longest_ns * result.frames_per_s < NS_PER_S / 2.0)
        bottleneck = "the cost of starting each frame; the device is idle half of the time";
    fprintf(out, "rate      %s frames/s, host to host on %d %s, without sockets\nlimit     %s\n",
            grouped((uint64_t)result.frames_per_s).text, result.queues,
            result.queues == 1 ? "queue" : "queues", bottleneck);
    double median_ns = median_of(result.latencies_ns, LATENCY_FRAMES), worst_ns = 0;
    for (size_t i = 0; i < LATENCY_FRAMES; i++)
        worst_ns = fmax(worst_ns, result.latencies_ns[i]);
    fprintf(out,
            "latency   %8.1f us  host to host after a pause of %d ms, %s --spin; the worst of %d "
            "frames took %.0f us\n",
            median_ns / 1000, LATENCY_PAUSE_MS, throughput->spins ? "with" : "without",
            LATENCY_FRAMES, worst_ns / 1000);
    return true;
}

bool bench_run(FILE *out, struct device *device, struct chain *chain,
               const struct settings *settings, struct error *error) {
    struct throughput_bench throughput = {chain,
                                          .settings = {settings->queues, settings->memory, true},
                                          THROUGHPUT_S, settings->spins, true};
    if (!geometry_init(&throughput.geometry, settings->width, settings->height, &settings->format,
                       0, error))
        return false;
    size_t size = geometry_bytes(&throughput.geometry);
    void *pixels = size <= settings->max_frame ? draw(&throughput.geometry) : NULL;
    if (!pixels)
        return FAIL(
            error,
            "a frame of %s is past --max-frame or the machine's memory; give a smaller --size",
            size_text(size).text);
    throughput.pixels = pixels;
    fprintf(out, "device    %s (%s)\nchain     %s\nframe     %dx%d %s\n", device_name(device),
            device_kind(device), chain_text(throughput.chain), settings->width, settings->height,
            encoding_name(&settings->format));
    double kernels_ns = 0;
    bool ok = time_kernels(out, device, &throughput, settings->retune, &kernels_ns, error) &&
              time_engine(out, device, &throughput, kernels_ns, error);
    free(pixels);
    return ok;
}
