#include "client/web/metrics.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/common/json_lookup.h"

/* the histograms in the status have a bucket for each of these bounds */
enum { BOUND_MIN_US = 64, BOUND_MAX_US = 64 << 18 };

static void write_label(FILE *out, const char *key, const char *value, char before) {
    fprintf(out, "%c%s=\"", before, key);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\' || *value == '\n')
            fputc('\\', out);
        fputc(*value == '\n' ? 'n' : *value, out);
    }
    fputc('"', out);
}

/* Writes one line. `labels` holds pairs of a key and a value, followed by NULL. */
static void write_sample(FILE *out, const char *name, const char *suffix, const char *const *labels,
                         double value) {
    fprintf(out, "rimlight_%s%s", name, suffix);
    for (size_t i = 0; labels[i]; i += 2)
        write_label(out, labels[i], labels[i + 1], i ? ',' : '{');
    fputs(*labels ? "} " : " ", out);
    if (isnan(value))
        fputs("NaN\n", out);
    else
        fprintf(out, "%.17g\n", value);
}

/* Describes a metric, and where its values are in the status. */
struct metric {
    const char *name, *type, *help;
    void (*write)(FILE *out, const struct metric *metric, json_object *item, const char **labels);
    const char *pointer;
    /* "stream" or "output" if there is a value for each of those, labelled by its name */
    const char *list;
    const char *label; /* the label whose values are the keys of the object at `pointer` */
    double divisor;
};

/* Returns the position at which a writer may add one more label. */
static const char **end_of(const char **labels) {
    return labels + (*labels ? 2 : 0);
}

static void write_number(FILE *out, const struct metric *metric, json_object *item,
                         const char **labels) {
    write_sample(out, metric->name, "", labels,
                 json_object_get_double(value_at(item, metric->pointer)) /
                     (metric->divisor ? metric->divisor : 1));
}

static void write_counts(FILE *out, const struct metric *metric, json_object *item,
                         const char **labels) {
    const char **label = end_of(labels);
    json_object *counts = value_at(item, metric->pointer);
    label[0] = metric->label;
    if (!json_object_is_type(counts, json_type_object))
        return;
    json_object_object_foreach(counts, key, count) {
        label[1] = key;
        if (strcmp(key, "received") != 0 && strcmp(key, "in_flight") != 0)
            write_sample(out, metric->name, "", labels, json_object_get_double(count));
    }
}

static double count_up_to(json_object *buckets, uint64_t bound_us) {
    double sum = 0;
    if (!json_object_is_type(buckets, json_type_object))
        return 0;
    json_object_object_foreach(buckets, key, count) {
        sum += strtoull(key, NULL, 10) <= bound_us ? json_object_get_double(count) : 0;
    }
    return sum;
}

static void write_histogram(FILE *out, const struct metric *metric, json_object *item,
                            const char **labels) {
    json_object *latency = value_at(item, metric->pointer),
                *buckets = value_at(latency, "/buckets_us");
    double count = count_up_to(buckets, UINT64_MAX);
    write_sample(out, metric->name, "_sum", labels,
                 (double)count_at(latency, "/sum_ns") / NS_PER_S);
    write_sample(out, metric->name, "_count", labels, count);
    char bound[24];
    const char **label = end_of(labels);
    label[0] = "le";
    label[1] = bound;
    for (uint64_t us = BOUND_MIN_US; us <= BOUND_MAX_US; us *= 2) {
        snprintf(bound, sizeof bound, "%.9g", (double)us / 1e6);
        write_sample(out, metric->name, "_bucket", labels, count_up_to(buckets, us));
    }
    label[1] = "+Inf";
    write_sample(out, metric->name, "_bucket", labels, count);
}

static void write_rows(FILE *out, const struct metric *metric, json_object *stream,
                       const char **labels) {
    json_object *row = NULL;
    for (size_t i = 0; (row = item_at(stream, "/rows", i)); i++) {
        const char *all[7] = {labels[0], labels[1], "output", text_at(row, "/output"),
                              metric->label};
        json_object *values = value_at(row, metric->pointer);
        if (!json_object_is_type(values, json_type_object)) {
            all[4] = NULL;
            write_sample(out, metric->name, "", all, json_object_get_double(values));
            continue;
        }
        json_object_object_foreach(values, column, value) {
            all[5] = column;
            write_sample(out, metric->name, "", all, value ? json_object_get_double(value) : NAN);
        }
    }
}

static void write_info(FILE *out, const struct metric *metric, json_object *item,
                       const char **labels) {
    (void)labels;
    write_sample(out, metric->name, "",
                 (const char *[]){"version", text_at(item, "/version"), "device",
                                  text_at(item, "/device/name"), "kind",
                                  text_at(item, "/device/kind"), NULL},
                 1);
}

/* clang-format off */
static const struct metric metrics[] = {
    {"info", "gauge", "The daemon's version and device.", write_info},
    {"uptime_seconds", "gauge", "Time since the daemon started.", write_number, "/uptime_s"},
    {"frames_total", "counter", "Finished frames, including those of no known stream.",
     write_counts, "/frames", .label = "outcome"},
    {"losses_total", "counter", "Frames that were rejected or dropped.",
     write_counts, "/losses", .label = "reason"},
    {"frames_in_flight", "gauge", "Frames waiting or on the device.",
     write_number, "/frames/in_flight"},
    {"stream_frames_total", "counter", "A stream's finished frames.",
     write_counts, "/frames", "stream", "outcome"},
    {"stream_losses_total", "counter", "A stream's frames that were rejected or dropped.",
     write_counts, "/losses", "stream", "reason"},
    {"stream_skipped_frames_total", "counter", "Gaps in the producer's numbering.",
     write_number, "/skipped", "stream"},
    {"stream_waiting_frames", "gauge", "Frames that wait for the device.",
     write_number, "/waiting", "stream"},
    {"stream_latency_seconds", "histogram", "From a frame's arrival until it was processed.",
     write_histogram, "/latency", "stream"},
    {"value", "gauge", "The newest row of a table that has one row.",
     write_rows, "/values", "stream", "column"},
    {"value_age_seconds", "gauge", "The time since that row was measured.",
     write_rows, "/age_s", "stream"},
    {"output_revision", "gauge", "The revision of an output's chain.",
     write_number, "/revision", "output"},
    {"unpublished_results_total", "counter", "Results that a plain endpoint could not send.",
     write_number, "/publish/dropped"},
    {"plain_skipped_results_total", "counter", "Results that a slow plain subscriber missed.",
     write_number, "/publish/skipped"},
    {"plain_cut_off_total", "counter", "Plain subscribers that were disconnected to free memory.",
     write_number, "/publish/cut_off"},
    {"clients", "gauge", "Clients that are connected.", write_number, "/clients/connected"},
    {"clients_cut_off_total", "counter", "Clients that were disconnected for not reading.",
     write_number, "/clients/cut_off"},
    {"pool_limit_bytes", "gauge", "The memory limit for pools.", write_number, "/memory/limit_bytes"},
    {"pool_bytes", "gauge", "The size of all pools.", write_number, "/memory/pool_bytes"},
    {"pool_leased_bytes", "gauge", "The size of local producers' pools.", write_number, "/memory/leased_bytes"},
    {"pool_held_bytes", "gauge", "Results that subscribers hold or wait for.",
     write_number, "/memory/held_bytes"},
    {"device_jobs", "gauge", "Frames, or batches of small ones, on the device.",
     write_number, "/engine/jobs"},
    {"device_busy_seconds_total", "counter", "Time with a frame on the device.",
     write_number, "/engine/busy_ns", .divisor = NS_PER_S},
    {"programs_built_total", "counter", "Kernels that were compiled or loaded.",
     write_number, "/engine/programs_built"},
};
/* clang-format on */

static void write_metric(FILE *out, const struct metric *metric, json_object *status) {
    fprintf(out, "# HELP rimlight_%s %s\n# TYPE rimlight_%s %s\n", metric->name, metric->help,
            metric->name, metric->type);
    if (!metric->list) {
        metric->write(out, metric, status, (const char *[3]){0});
        return;
    }
    char pointer[16];
    snprintf(pointer, sizeof pointer, "/%ss", metric->list);
    json_object *item = NULL;
    for (size_t i = 0; (item = item_at(status, pointer, i)); i++)
        metric->write(out, metric, item, (const char *[5]){metric->list, text_at(item, "/name")});
}

char *metrics_write(json_object *status) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    fprintf(out,
            "# HELP rimlight_up Whether the daemon answers.\n# TYPE rimlight_up gauge\nrimlight_up "
            "%d\n",
            status != NULL);
    for (size_t i = 0; status && i < COUNT(metrics); i++)
        write_metric(out, &metrics[i], status);
    fclose(out);
    return must(text);
}
