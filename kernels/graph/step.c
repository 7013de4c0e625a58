#include "kernels/graph/step.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>

#include "kernels/graph/stage.h"

struct step *graph_add(struct graph *graph, enum step_kind kind, struct snippet snippet,
                       const struct type *type) {
    graph->steps = must(reallocarray(graph->steps, graph->count + 1, sizeof *graph->steps));
    struct step *step = &graph->steps[graph->count++];
    *step = (struct step){.kind = kind,
                          .stage = graph->stage->name,
                          .values = graph->values,
                          .snippet = snippet,
                          .parameter_count = STEP_PARAMETERS,
                          .type = type,
                          .channels = graph->pixel.channels,
                          .stencil.period = 1,
                          .resampling = {1, 1}};
    return step;
}

struct step *graph_add_stencil(struct graph *graph, struct snippet snippet, const struct type *type,
                               int radius_x, int radius_y, int border) {
    struct step *step =
        graph_add(graph, radius_x || radius_y ? STEP_STENCIL : STEP_POINT, snippet, type);
    step->stencil = (struct stencil_step){radius_x, radius_y, border, 1};
    return step;
}

struct step *graph_add_global(struct graph *graph, struct snippet snippet, enum groups groups,
                              enum pixel_reading reading) {
    struct step *step = graph_add(graph, STEP_GLOBAL, snippet, graph_type(graph));
    step->global = (struct global_step){groups, .reading = reading, .keeps_frame = true};
    return step;
}

void graph_add_report(struct graph *graph, const struct report *report) {
    graph->reports =
        must(reallocarray(graph->reports, graph->report_count + 1, sizeof *graph->reports));
    graph->reports[graph->report_count++] = *report;
}

size_t graph_add_buffer(struct graph *graph, const struct graph_buffer *buffer) {
    graph->buffers =
        must(reallocarray(graph->buffers, graph->buffer_count + 1, sizeof *graph->buffers));
    graph->buffers[graph->buffer_count] = *buffer;
    graph->buffers[graph->buffer_count].values = graph->values;
    return graph->buffer_count++;
}

bool step_reads_pixels(const struct step *step) {
    return step->global.reading == READS_PIXELS || step->global.reading == READS_PIXELS_ALONE;
}

void step_bind(struct step *step, size_t buffer) {
    assert(step->buffer_count < STEP_BUFFERS_MAX);
    step->buffers[step->buffer_count++] = buffer;
}

const struct type *graph_type(const struct graph *graph) {
    return graph->count ? graph->steps[graph->count - 1].type : type_of(graph->input.pixel.sample);
}

void graph_clear(struct graph *graph) {
    for (size_t i = 0; i < graph->count; i++)
        free(graph->steps[i].definitions);
    free(graph->buffers);
    free(graph->reports);
    free(graph->steps);
    *graph = (struct graph){0};
}

union parameter parameter_of(const struct type *type, double number) {
    if (type->real)
        return (union parameter){.real = (float)number};
    return (union parameter){.whole = (int)(uint32_t)(int64_t)number};
}

union parameter *step_add_parameters(struct step *step, const char *name, size_t count) {
    assert(step->parameter_count + count <= STEP_PARAMETERS_MAX);
    step_define(step, name, "%zu", step->parameter_count);
    step->parameter_count += count;
    return &step->parameters[step->parameter_count - count];
}

void step_include(struct step *step, struct snippet part) {
    size_t count = 0;
    while (step->parts[count].file)
        count++;
    assert(count + 1 < STEP_PARTS_MAX);
    step->parts[count] = part;
}

void step_emit(FILE *out, const struct step *step) {
    for (const struct snippet *part = step->parts; part->file; part++)
        source_include(out, *part);
    source_include(out, step->snippet);
}

void step_define(struct step *step, const char *name, const char *format, ...) {
    char *before = step->definitions;
    size_t size = 0;
    FILE *out = must(open_memstream(&step->definitions, &size));
    fprintf(out, "%s#undef %s\n#define %s ", before ? before : "", name, name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    fputc('\n', out);
    fclose(out);
    free(before);
}
