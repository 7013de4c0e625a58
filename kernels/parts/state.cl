/* == pairs == */
/* A number with twice a float's precision: `high` is the nearest float, and `low` what is left. */
typedef struct {
    VEC(float) high, low;
} FloatPair;

INLINE FloatPair pair_of(VEC(IN) pixels) {
#if MOST(IN) > 65535
    VEC(float) upper = TO(float, pixels &(IN)~255), lower = TO(float, pixels &(IN)255);
    VEC(float) high = upper + lower;
    return (FloatPair){high, lower - (high - upper)};
#else
    return (FloatPair){TO(float, pixels), (VEC(float))0.0f};
#endif
}

/* By Knuth's two-sum. An infinite sum has no rest. */
INLINE FloatPair pair_add(FloatPair a, VEC(float) b) {
    VEC(float) sum = a.high + b, part = sum - a.high;
    VEC(float) rest = a.low + ((a.high - (sum - part)) + (b - part));
#if IS_REAL(IN)
    rest = SELECT(float, IS_VALID(rest), rest, 0);
#endif
    VEC(float) high = sum + rest, low = rest - (high - sum);
    return (FloatPair){high, IS_REAL(IN) ? SELECT(float, IS_VALID(low), low, 0) : low};
}

/* The nearest OUT. Halves go to even, and NaN to 0. */
INLINE VEC(OUT) pair_round(FloatPair a) {
#if MOST(OUT) > 65535
    /* A float has fewer digits than these types, so its whole multiples of 2 are split off first.
     */
    VEC(float) half_high = SELECT(float, IS_VALID(a.high), a.high * 0.5f, 0);
    VEC(long) even = 2 * TO(long, MIN(MAX(half_high, (VEC(float)) - 0x1p33f), (VEC(float))0x1p33f));
    VEC(float) rest = (a.high - TO(float, even)) + a.low;
    VEC(long) whole = even + TO(long, BY_LANES(ROUND)(int, rest));
    return SATURATE(long, whole);
#else
    VEC(float) value = a.high;
    return SATURATE(float, value);
#endif
}

/* == running mean == */
/* Parameter 0 is the number of frames. A float pixel that is not finite is skipped, so each has a
 * count of its own. */
typedef struct {
    FloatPair mean;
#if IS_REAL(IN)
    VEC(int) count;
#endif
} State;

INLINE VEC(OUT) update(const Site *site, State *state, VEC(IN) pixels, int frames_before) {
    FloatPair pixel = pair_of(pixels), mean = state->mean;
    VEC(float) difference = (pixel.high - mean.high) + (pixel.low - mean.low);
#if IS_REAL(IN)
    VEC(int) counts = ABS(float, pixels) < INFINITY, is_first = state->count == 0;
    VEC(int) frames = MIN(state->count + 1, NUMBER(int, 0));
    state->count += SELECT(int, counts &(state->count < 1 << 30), 1, 0);
    /* The difference of two finite floats can overflow, but that of their halves cannot. */
    VEC(float)
    half_difference = (0.5f * pixel.high - 0.5f * mean.high) + 0.5f * (pixel.low - mean.low);
    mean = pair_add(mean, half_difference / (0.5f * TO(float, frames)));
    state->mean.high =
        SELECT(float, counts, SELECT(float, frames == 1, pixels, mean.high), state->mean.high);
    state->mean.low =
        SELECT(float, counts, SELECT(float, frames == 1, 0, mean.low), state->mean.low);
    difference = SELECT(float, is_first, pixels - pixels, difference);
    mean = (FloatPair){SELECT(float, state->count == 0, NAN, state->mean.high), state->mean.low};
#else
    int frames = min(frames_before + 1, PARAMETER(0).whole);
    state->mean = mean = frames == 1 ? pixel : pair_add(mean, difference * (1.0f / frames));
    difference = frames_before ? difference : 0;
#endif
    return SUBTRACTS ? SATURATE(float, difference) : pair_round(mean);
}

/* == update == */
/* The stage defines `State`, of STATE_WORDS vectors of 4 bytes a lane, which is all zeros before
 * the first frame. Its function `update` takes one frame's pixels, and returns the result as it
 * stands. With GROUP_FRAMES, only the result of each group's last frame is kept, and the state
 * starts again.
 *
 * A work-item takes a block of pixels through all frames of the batch, in order. */
typedef struct {
    State parts[CHANNELS][4];
} __attribute__((aligned(16))) BlockState;

typedef char
    state_has_the_size_that_the_host_expects[sizeof(State) == 4 * STATE_WORDS * LANES ? 1 : -1];

INLINE void write_block(global OUT *target, VEC(OUT) (*values)[4], int count) {
#if ALIGNED && CHANNELS == 1
    *(global QUAD(OUT) *)target =
        (QUAD(OUT))(values[0][0], values[0][1], values[0][2], values[0][3]);
#elif LANES == 1
    UNROLL
    for (int i = 0; i < 4 * CHANNELS; i++)
        if (i < count * CHANNELS)
            target[i] = values[i % CHANNELS][i / CHANNELS];
#else
    if (CHANNELS == 1 && count >= BLOCK_WIDTH) {
        UNROLL
        for (int part = 0; part < 4; part++)
            ((global JOIN(OUT, _loose_x, LANES) *)target)[part] = values[0][part];
    } else {
        for (int x = 0; x < min(count, BLOCK_WIDTH); x++)
            for (int channel = 0; channel < CHANNELS; channel++)
                target[x * CHANNELS + channel] = ((const OUT *)values[channel])[x];
    }
#endif
}

#define NEXT_BUFFER(number, type)                                                                  \
    , site.buffer_##number =                                                                       \
          (global type *)((global uchar *)site.buffer_##number + site.launch->pitches[number])

INLINE void update_block(Site site, global uchar *output, global BlockState *kept, int x, int y) {
    const struct launch *launch = site.launch;
    int frames_before = launch->frames_before;
    BlockState state = {0};
    if (frames_before)
        state = *kept;
    for (int frame = 0; frame < launch->frames; frame++) {
        VEC(OUT) values[CHANNELS][4];
        UNROLL
        for (int i = 0; i < 4 * CHANNELS; i++)
            values[i / 4][i % 4] =
                update(&site, &state.parts[i / 4][i % 4],
                       read_channel_block(&site, x, y, i % 4, i / 4), frames_before);
        frames_before++;
        if (!GROUP_FRAMES || frames_before == GROUP_FRAMES)
            write_block((global OUT *)output + ((size_t)y * launch->width + x) * CHANNELS, values,
                        launch->width - x);
        if (frames_before == GROUP_FRAMES) {
            state = (BlockState){0};
            frames_before = 0;
        }
        output += launch->pitches[OUTPUT_BUFFER];
        site.input += launch->pitches[INPUT_BUFFER] EACH_BUFFER(NEXT_BUFFER);
    }
    if (frames_before)
        *kept = state;
}

KERNEL {
    ENTER_SITE;
    global BlockState *states = (global BlockState *)BUFFER(state);
    const uint across = (launch.width + BLOCK_WIDTH - 1) / BLOCK_WIDTH;
#if SERIAL
    const int top = (long)get_group_id(0) * launch.height / get_num_groups(0);
    const int bottom = (long)(get_group_id(0) + 1) * launch.height / get_num_groups(0);
    for (int y = top; y < bottom; y++)
        for (int block = 0; block < across; block++)
            update_block(*site, output, states + (size_t)y * across + block, block * BLOCK_WIDTH,
                         y);
#else
    for (uint block = get_global_id(0); block < across * launch.height; block += get_global_size(0))
        update_block(*site, output, states + block, block % across * BLOCK_WIDTH, block / across);
#endif
}
