/* The first kernel samples the caliper's rectangle and sums across it. The second, which is one
 * work-group, differentiates along it, chooses the level, and writes the extremes in order. A
 * caliper has only thousands of samples, so CPUs and GPUs run the same code. */

/* == shared == */
typedef struct caliper_plan FIELDS_OF_caliper_plan Plan;
typedef struct caliper_edge FIELDS_OF_caliper_edge Edge;

INLINE Plan plan_of(const Site *site) {
    union {
        Plan plan;
        int words[sizeof(Plan) / 4];
    } both;
    UNROLL
    for (int i = 0; i < sizeof(Plan) / 4; i++)
        both.words[i] = PARAMETER(PLAN_PARAMETERS + i).whole;
    return both.plan;
}

/* The sum and the count of a strip's valid samples, then the same of those within the caliper's
 * width. They differ only for a narrow caliper. */
#define STRIP(strip, sample) site->BUFFER(strips)[(strip)*plan.samples + (sample)]

/* == sample == */
INLINE float between(float a, float b, float fraction) {
    return a + fraction * (b - a);
}

/* NaN outside the frame. A pixel whose weight is 0 is not read, so it may be missing. */
INLINE float bilinear(const Site *site, float2 at) {
    float2 last = (float2)(site->launch->width - 1, site->launch->height - 1);
    float2 inside = fmin(fmax(at, 0.0f), last);
    int x = inside.x, y = inside.y, right = x + (inside.x > x), below = y + (inside.y > y);
    float upper = between(read_pixel(site, x, y), read_pixel(site, right, y), inside.x - x);
    float lower = between(read_pixel(site, x, below), read_pixel(site, right, below), inside.x - x);
    bool is_inside = fabs(at.x - inside.x) <= 0.5f && fabs(at.y - inside.y) <= 0.5f;
    return is_inside ? between(upper, lower, inside.y - y) : NAN;
}

KERNEL {
    ENTER_SITE;
    const Plan plan = plan_of(site);
    const float2 along = (float2)(plan.along_x, plan.along_y), across = (float2)(-along.y, along.x);
    for (int i = get_global_id(0); i < STRIPS * plan.samples; i += get_global_size(0)) {
        int strip = i / plan.samples, sample = i % plan.samples;
        float2 middle = (float2)(plan.x, plan.y) + along * (sample - plan.margin);
        float4 sums = 0;
        for (int line = strip * plan.noise_lines / STRIPS;
             line < (strip + 1) * plan.noise_lines / STRIPS; line++) {
            float aside = line - 0.5f * (plan.noise_lines - 1);
            float value = bilinear(site, middle + across * aside);
            float2 term = isfinite(value) ? (float2)(value, 1) : (float2)0;
            sums += (float4)(term, 2 * fabs(aside) < plan.lines ? term : (float2)0);
        }
        STRIP(strip, sample) = sums;
    }
}

/* == edges == */
/* `level=auto` is so many deviations of the noise, or this share of the greatest contrast. */
#define AUTO_DEVIATIONS 7
#define AUTO_SHARE 0.25f
#define RADIUS_MAX 96

/* The rows of the buffer `profiles`, each with one float for each sample. */
#define ROW(row) (site->BUFFER(profiles) + (row)*plan.samples)
#define MEANS ROW(0)
#define COUNTS ROW(1)
#define CONTRASTS ROW(2)
#define STEPS(pair) ROW(3 + (pair))           /* from the mean of one strip to that of the next */
#define NOISES(pair) ROW(3 + STRIPS + (pair)) /* the contrasts of those, scaled; may be NaN */
#define PAIRS (STRIPS - 1)

INLINE void average_across(const Site *site, Plan plan, int sample) {
    float4 before = STRIP(0, sample);
    float2 total = before.zw;
    UNROLL
    for (int pair = 0; pair < PAIRS; pair++) {
        float4 strip = STRIP(pair + 1, sample);
        STEPS(pair)
        [sample] = strip.y > 0 && before.y > 0 ? strip.x / strip.y - before.x / before.y : NAN;
        total += strip.zw;
        before = strip;
    }
    MEANS[sample] = total.y > 0 ? total.x / total.y : NAN;
    COUNTS[sample] = total.y;
}

/* The derivative of a Gaussian, scaled so that a sharp step gives its own height. */
INLINE float contrast_at(global const float *profile, local const float *weights, int radius) {
    float sum = 0, total = 0;
    for (int i = 1; i <= radius; i++) {
        sum += weights[i] * (profile[i] - profile[-i]);
        total += weights[i];
    }
    return sum / total;
}

/* An edge is the same in neighbouring strips, so the contrast of their difference is noise alone.
 * It is scaled to the noise of the whole width. Where no two strips are valid, as in a frame of one
 * row, the contrast itself has to stand for the noise. */
INLINE void differentiate(const Site *site, Plan plan, local const float *weights, int sample) {
    float contrast = contrast_at(MEANS + sample, weights, plan.margin - 1);
    bool has_noise = false;
    for (int pair = 0; pair < PAIRS; pair++) {
        float gain =
            COUNTS[sample] / STRIP(pair, sample).y + COUNTS[sample] / STRIP(pair + 1, sample).y;
        float noise = contrast_at(STEPS(pair) + sample, weights, plan.margin - 1) / sqrt(gain);
        has_noise |= isfinite(noise);
        NOISES(pair)[sample] = has_noise || pair < PAIRS - 1 ? noise : contrast;
    }
    CONTRASTS[sample] = contrast;
}

/* How many of this work-item's noise values have a magnitude under the float with these bits. */
INLINE int count_under(const Site *site, Plan plan, int bits) {
    int count = 0;
    for (int pair = 0; pair < PAIRS; pair++)
        for (int i = plan.margin - 1 + ITEM; i <= plan.samples - plan.margin; i += GROUP_X)
            count += (as_int(NOISES(pair)[i]) & INT_MAX) < bits;
    return count;
}

/* The standard deviation that the median magnitude implies, to 1%. The median is found bit by bit,
 * because positive floats sort as their bits do. */
INLINE float deviation_of_noise(const Site *site, Plan plan, local int *memory) {
    const int count = group_scan(memory, count_under(site, plan, as_int(INFINITY))).y;
    int median = 0;
    for (int bit = plan.level < 0 ? 1 << 30 : 0; bit >= 1 << 16; bit >>= 1)
        median |= 2 * group_scan(memory, count_under(site, plan, median | bit)).y < count ? bit : 0;
    return 1.4826f * as_float(median);
}

/* Refines an extreme of the contrast by a parabola. Any other sample gives a contrast of 0. */
INLINE Edge edge_at(const Site *site, Plan plan, int sample) {
    float sign = CONTRASTS[sample] < 0 ? -1 : 1, own = sign * CONTRASTS[sample];
    float before = sign * CONTRASTS[sample - 1], after = sign * CONTRASTS[sample + 1];
    float offset = (before - after) / (2 * ((before - own) + (after - own)));
    float distance = sample - plan.margin + offset;
    bool is_edge = before < own && own >= after && distance >= 0 && distance <= plan.length;
    float contrast = sign * (own - 0.25f * (before - after) * offset);
    return (Edge){sample - plan.margin, offset, is_edge ? contrast : 0};
}

INLINE bool is_wanted(Edge edge, Plan plan, float level) {
    return fabs(edge.contrast) > level && edge.contrast * plan.sign >= 0;
}

/* The least automatic level that an edge at this sample calls for. Differences under one count, or
 * under the rounding of floats, are not edges even in a frame without noise. */
INLINE float least_level(const Site *site, Plan plan, int sample) {
    float rounding = fmax(1e-5f * fabs(MEANS[sample]), IS_REAL(IN) ? 0.0f : 1.0f);
    return fmax(rounding, AUTO_SHARE * fabs(edge_at(site, plan, sample).contrast));
}

KERNEL {
    SCAN_MEMORY(memory);
    local float weights[RADIUS_MAX + 1];
    local int least_bits;
    ENTER_SITE;
    const Plan plan = plan_of(site);
    if (ITEM == 0)
        least_bits = 0;
    for (int i = ITEM; i < plan.margin; i += GROUP_X)
        weights[i] = i * exp(-0.5f * i * i / (plan.sigma * plan.sigma));
    for (int i = ITEM; i < plan.samples; i += GROUP_X)
        average_across(site, plan, i);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (int i = plan.margin - 1 + ITEM; i <= plan.samples - plan.margin; i += GROUP_X)
        differentiate(site, plan, weights, i);
    barrier(CLK_GLOBAL_MEM_FENCE);

    /* From here on each work-item has a run of samples, so that its edges are together. */
    const int share = (plan.samples - 2 * plan.margin + GROUP_X - 1) / GROUP_X;
    const int first = plan.margin + ITEM * share;
    const int end = min(first + share, plan.samples - plan.margin);
    float least = 0;
    for (int i = first; i < end; i++)
        least = fmax(least, least_level(site, plan, i));
    atomic_max(&least_bits, as_int(least));
    const float noise = deviation_of_noise(site, plan, memory);
    const float level =
        plan.level < 0 ? fmax(AUTO_DEVIATIONS * noise, as_float(least_bits)) : plan.level;

    int count = 0;
    for (int i = first; i < end; i++)
        count += is_wanted(edge_at(site, plan, i), plan, level);
    const int2 rows = group_scan(memory, count);
    global Edge *next = (global Edge *)(output + sizeof(uint)) + rows.x;
    for (int i = first; i < end; i++)
        if (is_wanted(edge_at(site, plan, i), plan, level))
            *next++ = edge_at(site, plan, i);
    if (ITEM == 0) {
        *(global uint *)output = rows.y;
        *BUFFER(level) = level;
    }
}
