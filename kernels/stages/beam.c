/* A beam's centre and second-moment diameters, as ISO 11146 defines them. beam.cl has the method.
 */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "kernels/parts/sums.h"

enum { CLIP };

/* The first three passes measure the corners, the background and the starting moments. Each later
 * pass evaluates the moments of the pass before it, and all but the last then take new ones. */
enum { BACKGROUND_PASS = 1, FIRST_REFINEMENT = 3, LAST_PASS = FIRST_REFINEMENT + 8 };

enum {
    BLOCK_ROWS = 8,
    GROUP_SIZE = 128,
    PIXELS_A_GROUP = GROUP_SIZE * 4 * BLOCK_ROWS,
    PIXELS_A_CPU_GROUP = 131072
};

/* The parameters of each pass. */
enum { GROUPS, PREVIOUS_GROUPS, PASS, LEAST_DEVIATIONS };

/* What one work-group finds in one pass: sums of w, w u, w v, w u u, w v v and w u v, and a key. */
SHARED_STRUCT(beam_record, {
    Sum total, u, v, uu, vv, uv;
    long key;
});

/* What is known after a pass. `xx`, `yy` and `xy` are the variances and the covariance. */
SHARED_STRUCT(beam_state, {
    int finished, found, converged;
    float background, noise, peak, sum, x, y, xx, yy, xy;
});

/* On the device */

/* Every work-group begins with the same arithmetic on the records of all, so on a GPU few groups
 * are quickest. Only the background pass has enough work on each pixel to gain from more. */
static int groups_of(int pass, const struct extent *extent, const struct target *target) {
    size_t wanted = divide_up((size_t)extent->width * extent->height,
                              target->cpu ? PIXELS_A_CPU_GROUP : PIXELS_A_GROUP);
    int each_unit = target->cpu ? 4 : pass == BACKGROUND_PASS ? 8 : 2;
    return MIN((int)wanted, target->units * each_unit);
}

static void set_groups(const struct step *step, const struct extent *extent,
                       const struct target *target, union parameter *parameters) {
    (void)step;
    parameters[GROUPS].whole = groups_of(parameters[PASS].whole, extent, target);
    parameters[PREVIOUS_GROUPS].whole = groups_of(parameters[PASS].whole - 1, extent, target);
}

/* A pass writes one set of records while it reads the other. */
static size_t record_bytes(const struct graph_buffer *buffer, const struct extent *extent,
                           const struct target *target) {
    (void)buffer;
    return 2 * (size_t)groups_of(BACKGROUND_PASS, extent, target) * sizeof(struct beam_record);
}

/* A block is at least four pixels wide. */
static size_t block_peak_bytes(const struct graph_buffer *buffer, const struct extent *extent,
                               const struct target *target) {
    (void)buffer, (void)target;
    return divide_up(extent->width, 4) * divide_up(extent->height, BLOCK_ROWS) * sizeof(float);
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    static const char *const sections[] = {"corners", "background", "start", "refine"};
    size_t records =
        graph_add_buffer(graph, &(struct graph_buffer){BUFFER_SCRATCH, "records", "long",
                                                       .more_bytes = record_bytes});
    size_t peaks =
        graph_add_buffer(graph, &(struct graph_buffer){BUFFER_SCRATCH, "block_peaks", "float",
                                                       .more_bytes = block_peak_bytes});
    for (int pass = 0; pass <= LAST_PASS; pass++) {
        struct snippet snippet = {"stages/beam.cl", sections[MIN(pass, FIRST_REFINEMENT)]};
        struct step *step = graph_add_global(graph, snippet, GROUPS_BY_PARAMETER, READS_PIXELS);
        step->global.group_size = GROUP_SIZE;
        step->adapt = set_groups;
        step->parameters[PASS].whole = pass;
        step->parameters[LEAST_DEVIATIONS].real =
            values[CLIP].is_word ? -1 : (float)values[CLIP].number;
        step_bind(step, records);
        step_bind(step, peaks);
        step_define(step, "BLOCK_ROWS", "%d", BLOCK_ROWS);
        step_define(step, "FIRST_REFINEMENT", "%d", FIRST_REFINEMENT);
        step_define(step, "LAST_PASS", "%d", LAST_PASS);
        step_define(step, "TAKES_MEDIANS", "%d", pass < FIRST_REFINEMENT);
        step_define(step, "PAIR_PHASE", "-1");
        STEP_SHARE_STRUCT(step, beam_record);
        STEP_SHARE_STRUCT(step, beam_state);
        sums_include(step, true);
        step_include(step, (struct snippet){"graph/ranks.cl"});
        step_include(step, (struct snippet){"parts/median_window.cl"});
        step_include(step, (struct snippet){"stages/beam.cl", "shared"});
    }
    return true;
}

/* On the host */

static bool size(const struct table_context *context, struct table_size *table,
                 struct error *error) {
    (void)context, (void)error;
    *table = (struct table_size){1, (LAST_PASS + 1) * sizeof(struct beam_state)};
    return true;
}

/* One element of the covariance matrix, in axes that are `a` and `b` in the state's own. */
static double covariance(const struct beam_state *state, struct point a, struct point b) {
    return a.x * b.x * state->xx + a.y * b.y * state->yy + (a.x * b.y + a.y * b.x) * state->xy;
}

/* With `clip=off`, noise can make a variance negative. */
static double diameter(double variance) {
    return variance < 0 ? 0 : 4 * sqrt(variance);
}

static uint64_t finish(const struct table_context *context, const void *measurement, void *rows) {
    struct beam_state state = ((const struct beam_state *)measurement)[LAST_PASS];
    if (!state.found) {
        state.x = state.y = state.xx = state.yy = state.xy = NAN;
        state.sum = 0;
    }
    struct point centre = table_position(context, (struct point){state.x, state.y});
    struct point across = table_vector(context, (struct point){1, 0});
    struct point down = table_vector(context, (struct point){0, 1});
    struct point x = {across.x, down.x}, y = {across.y, down.y};
    double xx = covariance(&state, x, x), yy = covariance(&state, y, y);
    double xy = covariance(&state, x, y), spread = hypot(xx - yy, 2 * xy);
    double angle = atan2(2 * xy, xx - yy) * (90 / M_PI);
    double row[] = {state.found,
                    centre.x,
                    centre.y,
                    diameter((xx + yy + spread) / 2),
                    diameter((xx + yy - spread) / 2),
                    angle <= -90 ? 90 : angle,
                    diameter(xx),
                    diameter(yy),
                    state.sum,
                    state.peak,
                    state.background,
                    state.noise,
                    state.converged};
    memcpy(rows, row, sizeof row);
    return 1;
}

const struct stage stage_beam = {
    .name = "beam",
    .help = "measures a beam's centre, and its diameters by ISO 11146's second moments",
    .options = {{"clip", "pixels under this many times the noise above the background count as 0",
                 OPTION_NUMBER, "3", 0, 1000, (const char *const[]){"off", NULL}, .live = true},
                PIXEL_SIZE_OPTION},
    .add_steps = add_steps,
    .table =
        &(const struct table_kind){
            "found x y d_major d_minor angle d_x d_y sum peak background noise converged",
            SAMPLE_F64, size, finish},
};
