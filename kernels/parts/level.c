#include "kernels/parts/level.h"

#include <math.h>
#include <string.h>

double level_base(const struct type *type, double level) {
    if (!type->real)
        return fmin(fmax(floor(level), type->least - 1), type->most);
    return (float)level > level ? nextafterf((float)level, -INFINITY) : (float)level;
}

static void report_number(const struct report *report, const void *summary,
                          struct annotations *annotations) {
    (void)summary;
    annotations->has_level = true;
    annotations->level = report->value->number;
}

struct pixel_level level_add(struct graph *graph, const struct value *value) {
    graph_add_report(graph, &(struct report){report_number, value, NO_BUFFER});
    return (struct pixel_level){value, graph_type(graph), NO_BUFFER};
}

void level_bind(struct step *step, const struct pixel_level *level) {
    step_include(step, (struct snippet){"parts/level.cl"});
    step_define(step, "LEVEL_IS_MEASURED", "%d", level->buffer != NO_BUFFER);
    if (level->buffer != NO_BUFFER) {
        step_bind(step, level->buffer);
        return;
    }
    union parameter *words = step_add_parameters(step, "LEVEL_PARAMETERS", 3);
    double base = level_base(level->type, level->value->number);
    if (level->type->real)
        words[0].real = (float)base;
    else
        memcpy(words, &(int64_t){(int64_t)base}, sizeof(int64_t));
    words[2].real = (float)(level->value->number - base);
}
