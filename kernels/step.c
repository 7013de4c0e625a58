#include "kernels/step.h"

#include <stdarg.h>
#include <stdlib.h>

#include "kernels/stage.h"

struct step *lowering_add(struct lowering *lowering, enum step_kind kind, struct snippet snippet,
                          const struct type *type) {
    lowering->steps =
        must(reallocarray(lowering->steps, lowering->count + 1, sizeof *lowering->steps));
    struct step *step = &lowering->steps[lowering->count++];
    *step = (struct step){.kind = kind,
                          .stage = lowering->stage->name,
                          .values = lowering->values,
                          .snippet = snippet,
                          .type = type,
                          .channels = lowering->pixel.channels,
                          .period = 1,
                          .factor_x = 1,
                          .factor_y = 1};
    return step;
}

struct step *lowering_add_stencil(struct lowering *lowering, struct snippet snippet,
                                  const struct type *type, int radius_x, int radius_y, int border) {
    struct step *step =
        lowering_add(lowering, radius_x || radius_y ? STEP_STENCIL : STEP_POINT, snippet, type);
    step->radius_x = radius_x;
    step->radius_y = radius_y;
    step->border = border;
    return step;
}

const struct type *lowering_type(const struct lowering *lowering) {
    return lowering->count ? lowering->steps[lowering->count - 1].type
                           : type_of(lowering->input.pixel.sample);
}

void lowering_clear(struct lowering *lowering) {
    for (size_t i = 0; i < lowering->count; i++) {
        free(lowering->steps[i].definitions);
        free(lowering->steps[i].images[0]);
        free(lowering->steps[i].images[1]);
    }
    free(lowering->steps);
    *lowering = (struct lowering){0};
}

union parameter parameter_of(const struct type *type, double number) {
    if (type->real)
        return (union parameter){.real = (float)number};
    return (union parameter){.whole = (int)(uint32_t)(int64_t)number};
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
