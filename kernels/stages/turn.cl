/* == runs == */
/* A run is RUN neighbouring pixels of a row: a vector on a CPU, and a quad on a GPU. */
#if LANES > 1
#define RUN LANES
#else
#define RUN 4
#endif

#define MIRRORS_X PARAMETER(MIRRORS).whole
#define MIRRORS_Y PARAMETER(MIRRORS + 1).whole

typedef struct {
    VEC(OUT) parts[RUN / LANES][CHANNELS];
} Run;

INLINE Run read_run(const Site *site, int x, int y) {
    Run run;
    UNROLL
    for (int i = 0; i < RUN / LANES * CHANNELS; i++)
        run.parts[i / CHANNELS][i % CHANNELS] =
            read_channel_block(site, x, y, i / CHANNELS, i % CHANNELS);
    return run;
}

/* Stores the first `count` pixels. */
INLINE void store_run(Run run, int count, global OUT *target) {
#if ALIGNED
#define SAMPLE(i) run.parts[(i) / CHANNELS][(i) % CHANNELS]
    UNROLL
    for (int i = 0; i < RUN * CHANNELS; i += 4)
        *(global QUAD(OUT) *)(target + i) =
            (QUAD(OUT))((OUT)SAMPLE(i), (OUT)SAMPLE(i + 1), (OUT)SAMPLE(i + 2), (OUT)SAMPLE(i + 3));
#else
    UNROLL
    for (int i = 0; i < RUN / LANES; i++)
        if (i < count)
            store_pixels(run.parts[i], count - i, target + i * CHANNELS);
#endif
}

/* == mirror == */
#define ROWS (SERIAL ? 1 : 4)
#define BACKWARDS(lane, unused) (LANES - 1 - (lane))

INLINE Run reversed(Run run) {
    Run result;
    UNROLL
    for (int i = 0; i < RUN / LANES * CHANNELS; i++) {
        VEC(OUT) part = run.parts[RUN / LANES - 1 - i / CHANNELS][i % CHANNELS];
#if LANES > 1
        part = __builtin_shufflevector(part, part, EACH_LANE(BACKWARDS, 0, 0));
#endif
        result.parts[i / CHANNELS][i % CHANNELS] = part;
    }
    return result;
}

/* Here (x, y) is a pixel of the input. */
KERNEL {
    ENTER_SITE;
    FOR_EACH_CELL(x, y, RUN, ROWS, 32) {
        Run runs[ROWS];
        UNROLL
        for (int i = 0; i < ROWS; i++)
            runs[i] = read_run(site, x, min(y + i, launch.height - 1));
        int count = launch.width - x;
        UNROLL
        for (int i = 0; i < ROWS; i++) {
            if (y + i >= launch.height)
                continue;
            int row = MIRRORS_Y ? launch.height - 1 - (y + i) : y + i;
            if (!MIRRORS_X) {
                store_run(runs[i], count, RESULT_AT(x, row));
            } else if (ALIGNED || count >= RUN) {
                store_run(reversed(runs[i]), RUN, RESULT_AT(count - RUN, row));
#if LANES > 1
                /* A CPU does not prefetch for writes that go from right to left. */
                PREFETCH((size_t)RESULT_AT(x, MIRRORS_Y ? row - 1 : row + 1), true);
#endif
            } else {
                _Pragma("unroll 1") for (int j = 0; j < count; j++) {
                    UNROLL
                    for (int channel = 0; channel < CHANNELS; channel++)
                        RESULT_AT(count - 1 - j, row)
                    [channel] = read_channel_pixel(site, x + j, y + i, channel);
                }
            }
        }
    }
}

/* == transpose == */
#if LANES > 1
#define ZIPPED(lane, first) ((first) + (lane) / 2 + (lane) % 2 * LANES)

/* Each round interleaves the upper rows with the lower rows. log2(RUN) rounds transpose them. */
INLINE void transpose(Run *runs, int channel) {
    UNROLL
    for (int span = 1; span < RUN; span *= 2) {
        VEC(OUT) zipped[RUN];
        UNROLL
        for (int i = 0; i < RUN / 2; i++) {
            VEC(OUT) upper = runs[i].parts[0][channel], lower = runs[i + RUN / 2].parts[0][channel];
            zipped[2 * i] = __builtin_shufflevector(upper, lower, EACH_LANE(ZIPPED, 0, 0));
            zipped[2 * i + 1] =
                __builtin_shufflevector(upper, lower, EACH_LANE(ZIPPED, 0, LANES / 2));
        }
        UNROLL
        for (int i = 0; i < RUN; i++)
            runs[i].parts[0][channel] = zipped[i];
    }
}
#else
INLINE void transpose(Run *runs, int channel) {
    UNROLL
    for (int i = 0; i < RUN * RUN; i++) {
        int row = i / RUN, column = i % RUN;
        VEC(OUT) value = runs[row].parts[column][channel];
        if (column < row) {
            runs[row].parts[column][channel] = runs[column].parts[row][channel];
            runs[column].parts[row][channel] = value;
        }
    }
}
#endif

/* A GPU needs the runs in registers. On a CPU, unrolling would mainly slow down compiling. */
#if LANES > 1
#define UNROLL_QUAD
#else
#define UNROLL_QUAD UNROLL
#endif

/* Here x is a column of the result, and y a column of the input, so that the runs that are read and
 * those that are written both begin at multiples of RUN. */
KERNEL {
    ENTER_SITE;
    FOR_EACH_CELL(x, y, RUN, RUN, 8) {
        Run runs[RUN];
        UNROLL_QUAD
        for (int i = 0; i < RUN; i++) {
            int column = min(x + i, launch.width - 1);
            runs[i] = read_run(site, y, MIRRORS_Y ? launch.width - 1 - column : column);
        }
        UNROLL
        for (int channel = 0; channel < CHANNELS; channel++)
            transpose(runs, channel);
        UNROLL_QUAD
        for (int i = 0; i < RUN; i++) {
            int row = MIRRORS_X ? launch.height - 1 - (y + i) : y + i;
            if (y + i < launch.height)
                store_run(runs[i], launch.width - x, RESULT_AT(x, row));
        }
    }
}
