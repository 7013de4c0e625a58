#include "kernels/graph/pass.h"

struct pass pass_of(const struct graph *graph, size_t first, size_t count) {
    return (struct pass){graph, first ? graph->steps + first : graph->steps, count};
}

enum { FIRST_BOUND_BUFFER = OUTPUT_BUFFER + 1 };

static size_t position_of(const struct pass_buffers *buffers, size_t index) {
    size_t position = 0;
    while (position < buffers->count && buffers->indices[position] != index)
        position++;
    return position;
}

struct pass_buffers pass_buffers(const struct pass *pass) {
    struct pass_buffers buffers = {0};
    for (size_t i = 0; i < pass->count; i++)
        for (size_t j = 0; j < pass->steps[i].buffer_count; j++)
            if (position_of(&buffers, pass->steps[i].buffers[j]) == buffers.count)
                buffers.indices[buffers.count++] = pass->steps[i].buffers[j];
    return buffers;
}

const struct step *pass_global_step(const struct pass *pass) {
    const struct step *last = pass->count ? &pass->steps[pass->count - 1] : NULL;
    return last && last->kind == STEP_GLOBAL ? last : NULL;
}

bool pass_fuses_tile_step(const struct pass *pass) {
    return pass->count > 1 && pass->steps[pass->count - 1].global.reading == READS_OWN_TILE;
}

size_t pass_first_parameter(const struct pass *pass, size_t index) {
    size_t first = 0;
    for (size_t i = 0; i < index; i++)
        first += pass->steps[i].parameter_count;
    return first;
}

static bool binds_image(const struct graph *graph, const struct step *step) {
    for (size_t i = 0; i < step->buffer_count; i++)
        if (graph->buffers[step->buffers[i]].kind == BUFFER_IMAGE)
            return true;
    return false;
}

/* A BUFFER_IMAGE must be in memory, so a step that binds one begins its pass. */
static bool has_images_in_memory(const struct pass *pass) {
    for (size_t i = 1; i < pass->count; i++)
        if (binds_image(pass->graph, &pass->steps[i]))
            return false;
    return true;
}

static bool can_precede(const struct step *step, const struct step *global) {
    if (global->global.reading == READS_OWN_TILE)
        return !step->preamble; /* the names in a user's stage could clash with the tile step's */
    /* A global step that reads pixels through other steps stores no level at all. */
    return global->global.reading == READS_PIXELS_ALONE && step->kind != STEP_STENCIL &&
           !step->scalar;
}

/* Every stored level has the size of the result, so only points can precede a resampling. */
static bool can_fuse(const struct pass *pass) {
    const struct step *global = pass_global_step(pass);
    bool only_points = true;
    for (size_t i = 0; i + (global != NULL) < pass->count; i++) {
        const struct step *step = &pass->steps[i];
        if (step->kind == STEP_GLOBAL || (step->kind == STEP_RESAMPLE && !only_points) ||
            (global && !can_precede(step, global)))
            return false;
        only_points &= step->kind == STEP_POINT;
    }
    return true;
}

bool pass_is_possible(const struct pass *pass) {
    return pass->count <= PASS_STEPS_MAX && can_fuse(pass) && has_images_in_memory(pass) &&
           pass_first_parameter(pass, pass->count) <= PASS_PARAMETERS_MAX &&
           FIRST_BOUND_BUFFER + pass_buffers(pass).count <= PASS_BUFFERS_MAX;
}

bool pass_reads_frame(const struct pass *pass) {
    for (const struct step *step = pass->graph->steps; step != pass->steps; step++)
        if (!step->global.keeps_frame)
            return false;
    return true;
}

bool pass_has_aligned_kernel(const struct pass *pass) {
    const struct step *global = pass_global_step(pass);
    return pass->tuning.schedule->aligns && pass->tuning.group_x > 1 &&
           (!global || step_reads_pixels(global) || pass_fuses_tile_step(pass));
}

const struct type *pass_type(const struct pass *pass, size_t index) {
    if (index == 0 && pass_reads_frame(pass))
        return type_of(pass->graph->input.pixel.sample);
    return (pass->steps + index - 1)->type;
}

int pass_channels(const struct pass *pass, size_t index) {
    if (index == 0 && pass_reads_frame(pass))
        return pass->graph->input.pixel.channels;
    return (pass->steps + index - 1)->channels;
}

static void emit_preambles(FILE *out, const struct pass *pass) {
    for (size_t i = 0; i < pass->count; i++) {
        const char *preamble = pass->steps[i].preamble;
        size_t first = 0;
        while (pass->steps[first].preamble != preamble)
            first++;
        if (preamble && first == i)
            fputs(preamble, out);
    }
}

static void define_buffers(FILE *out, const struct pass *pass) {
    struct pass_buffers buffers = pass_buffers(pass);
    fputs("#define EACH_BUFFER(f)", out);
    for (size_t i = 0; i < buffers.count; i++) {
        const struct graph_buffer *buffer = &pass->graph->buffers[buffers.indices[i]];
        fprintf(out, " f(%zu, %s%s)", FIRST_BOUND_BUFFER + i,
                buffer->kind == BUFFER_CONSTANT || buffer->kind == BUFFER_LAYOUT ? "const " : "",
                buffer->type);
    }
    fputc('\n', out);
}

void pass_define_step(FILE *out, const struct pass *pass, size_t index) {
    const struct step *step = &pass->steps[index];
    struct pass_buffers buffers = pass_buffers(pass);
    for (size_t i = 0; i < step->buffer_count; i++) {
        char name[64];
        snprintf(name, sizeof name, "BUFFER_%s", pass->graph->buffers[step->buffers[i]].name);
        source_number(out, name, FIRST_BOUND_BUFFER + (int)position_of(&buffers, step->buffers[i]));
    }
    source_number(out, "FIRST_PARAMETER", (int)pass_first_parameter(pass, index));
    fputs(step->definitions ? step->definitions : "", out);
}

char *pass_source(const struct pass *pass, bool aligned) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    const struct tuning *tuning = &pass->tuning;
    emit_preambles(out, pass);
    source_include(out, (struct snippet){"graph/launch.h"});
    source_number(out, "BLOCK_X", tuning->block_x);
    source_number(out, "BLOCK_Y", tuning->block_y);
    source_number(out, "GROUP_X", tuning->group_x);
    source_number(out, "GROUP_Y", tuning->group_y);
    source_number(out, "ALIGNED", aligned);
    define_buffers(out, pass);
    source_include(out, (struct snippet){"graph/prelude.cl", "common"});
    source_include(out, (struct snippet){"graph/prelude.cl", "one lane"});
    tuning->schedule->emit(out, pass, aligned);
    fclose(out);
    return must(text);
}

void pass_describe(FILE *out, const struct pass *pass) {
    const struct tuning *tuning = &pass->tuning;
    fputs(pass->count ? "" : "copy", out);
    for (size_t i = 0; i < pass->count; i++)
        fprintf(out, "%s%s (%s)", i ? " + " : "", pass->steps[i].stage,
                pass->steps[i].snippet.section);
    fprintf(out, ": %s", tuning->schedule->name);
    if (tuning->block_y)
        fprintf(out, ", %dx%d pixels an item", tuning->block_x, tuning->block_y);
    if (tuning->strip)
        fprintf(out, ", strips of %d", tuning->strip);
    else
        fprintf(out, ", groups of %dx%d", tuning->group_x, tuning->group_y);
}
