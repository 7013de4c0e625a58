#include "kernels/schedules/stack.h"

/* The step that makes level `index`; for the load and past the top, one that does nothing. */
static const struct step *step_of(const struct pass *pass, size_t index) {
    static const struct step none = {.stencil.period = 1, .resampling = {1, 1}};
    return index >= 1 && index <= pass->count ? &pass->steps[index - 1] : &none;
}

/* The level that resamples, or 0. */
static size_t resampling_level(const struct pass *pass) {
    size_t index = pass->count;
    while (index > 0 && step_of(pass, index)->kind != STEP_RESAMPLE)
        index--;
    return index;
}

struct stack stack_of(const struct pass *pass, bool vectors, int padding) {
    struct stack stack = {.pass = pass, .count = pass->count + 1};

    /* Nothing is stored under a resampling, so the levels up to it have the same lanes. */
    size_t resampling = resampling_level(pass);
    bool scalar_start = false;
    for (size_t i = 1; i <= resampling; i++)
        scalar_start |= step_of(pass, i)->scalar;

    size_t needed_x = 0;
    for (size_t i = stack.count; i-- > 0;) {
        struct level *level = &stack.levels[i];
        level->type = pass_type(pass, i);
        level->channels = pass_channels(pass, i);
        level->scalar = !vectors || (i <= resampling ? scalar_start : step_of(pass, i)->scalar);
        if (i == pass->count)
            continue;
        const struct step *reader = step_of(pass, i + 1);
        level->stored = reader->kind == STEP_STENCIL || level->scalar != level[1].scalar;
        needed_x += (size_t)reader->stencil.radius_x;
        level->halo_x = (int)round_up(needed_x, (size_t)padding);
        level->halo_y = level[1].halo_y + reader->stencil.radius_y;
    }
    return stack;
}

static const char *lanes_of(const struct level *level) {
    return level->scalar ? "1" : "MANY_LANES";
}

/* Whether computing this level reads other rows of the nearest stored level. */
static bool shares_rows(const struct stack *stack, size_t index) {
    while (index > 0 && !stack->levels[index - 1].stored)
        index--;
    return step_of(stack->pass, index)->stencil.radius_y > 0;
}

static void define_level(FILE *out, const struct stack *stack, size_t index) {
    const struct level *level = &stack->levels[index];
    const struct step *reader = step_of(stack->pass, index + 1);
    size_t resampling = resampling_level(stack->pass);
    source_number(out, "LEVEL", stack->first_number + (int)index);
    source_define(out, "OUT", "%s", level->type->name);
    source_number(out, "CHANNELS", level->channels);
    source_define(out, "LANES", "%s", lanes_of(level));
    source_number(out, "LANE_STRIDE",
                  index < resampling ? step_of(stack->pass, resampling)->resampling.factor_x : 1);
    source_number(out, "STORED", level->stored);
    if (!level->stored)
        return;
    source_number(out, "HALO_X", level->halo_x);
    source_number(out, "HALO_Y", level->halo_y);
    source_number(out, "READER_X", reader->stencil.radius_x);
    source_number(out, "READER_Y", reader->stencil.radius_y);
    source_define(out, "READER_LANES", "%s", lanes_of(level + 1));
    source_number(out, "BORDER", reader->stencil.border);
    source_number(out, "PERIOD", reader->stencil.period);
    source_number(out, "SHARES_ROWS", shares_rows(stack, index));
}

static void emit_load(FILE *out, const struct stack *stack) {
    const struct pass *pass = stack->pass;
    const struct level *level = &stack->levels[0];
    struct encoding encoding = pass_reads_frame(pass) ? pass->graph->input : (struct encoding){0};
    source_define(out, "LEVEL_BELOW", "base");
    if (encoding_is_yuv(&encoding)) {
        source_number(out, "LUMA_BYTE", encoding.packing == PACKING_UYVY);
        source_include(out, (struct snippet){"schedules/load.cl", "yuv"});
        return;
    }
    if (encoding.packing) {
        source_number(out, "BITS", (int)encoding_bits(&encoding));
        source_number(out, "DEPTH", encoding.pixel.depth);
        source_number(out, "HIGH_BYTE_FIRST",
                      encoding.packing == PACKING_10_PACKED ||
                          encoding.packing == PACKING_12_PACKED);
        source_include(out, (struct snippet){"schedules/load.cl", "bits"});
        return;
    }
    const struct type *unsigned_type = level->type->size == 2 ? &type_ushort : &type_uint;
    source_define(out, "RAW", "%s", (encoding.big_endian ? unsigned_type : level->type)->name);
    source_number(out, "SWAPPED", encoding.big_endian ? level->type->size : 0);
    source_number(out, "SAMPLES", level->channels + encoding.alpha);
    source_number(out, "REVERSED", encoding.reversed);
    source_number(out, "PREFETCHES", stack->prefetches);
    source_number(out, "QUADS",
                  stack->quads && !step_of(pass, resampling_level(pass))->resampling.unaligned);
    source_include(out, (struct snippet){"schedules/load.cl", "samples"});
}

static void emit_step(FILE *out, const struct stack *stack, size_t index) {
    const struct step *step = step_of(stack->pass, index);
    source_number(out, "LEVEL_BELOW", stack->first_number + (int)index - 1);
    source_define(out, "IN", "%s", stack->levels[index - 1].type->name);
    source_number(out, "FOLLOWS_LOAD", index == 1);
    source_number(out, "RESAMPLES", step->kind == STEP_RESAMPLE);
    source_number(out, "FACTOR_X", step->resampling.factor_x);
    source_number(out, "FACTOR_Y", step->resampling.factor_y);
    pass_define_step(out, stack->pass, index - 1);
    source_include(out, (struct snippet){"graph/prelude.cl", "level"});
    if (step->ranks || step->pairs) {
        const struct level *below = &stack->levels[index - 1];
        source_number(out, "PAIR_PHASE", stack->blocks ? stack->levels[index].halo_x % 2 : -1);
        bool words = stack->words && below->stored && below->type->size <= 2;
        source_define(out, "READS_WORDS", "%s", words ? "PREFERS_PAIRS" : "0");
        source_include(out, (struct snippet){"schedules/pairs.cl"});
    }
    if (step->ranks)
        source_include(out, (struct snippet){"graph/ranks.cl"});
    step_emit(out, step);
}

void stack_emit(FILE *out, const struct stack *stack, const char *file) {
    for (size_t i = 0; i < stack->count; i++) {
        fprintf(out, "\n/* ---- level %zu: %s ---- */\n", i,
                i ? step_of(stack->pass, i)->stage : "load");
        define_level(out, stack, i);
        if (i == 0)
            emit_load(out, stack);
        else
            emit_step(out, stack, i);
        source_include(out, (struct snippet){file, "level"});
    }
}
