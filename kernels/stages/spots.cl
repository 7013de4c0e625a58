/* The first step makes a bit mask of the pixels above the level. A run is a stretch of set bits
 * within one word, and the runs are the nodes of a union-find. Nodes are numbered in reading order,
 * so a blob's root is its first run. A root's entry in `labels` is first the blob's area, and later
 * its row in the table, or NO_ROW. */

/* == shared == */
struct spot_record FIELDS_OF_spot_record;

#define SPOT(row) ((global struct spot_record *)RECORD(row))
#define NO_ROW (-1)
#define RUN_STARTS(bits) ((bits) & ~((bits) << 1))
#define FIRST_NODE(word) ((word)*WORD_RUNS)

/* The node of the run that holds the lowest bit of `bit`. */
INLINE int node_of(int word, uint bits, uint bit) {
    return FIRST_NODE(word) + popcount(RUN_STARTS(bits) & (bit ^ (bit - 1))) - 1;
}

/* == mask == */
KERNEL {
    ENTER_SITE;
    FOR_OWN_SHARE (word, WORD_COUNT) {
        READ_WORD(bits, word, ABOVE_LEVEL);
        BUFFER(mask)[word] = bits;
        for (int i = 0, node = FIRST_NODE(word); i < popcount(RUN_STARTS(bits)); i++, node++) {
            BUFFER(parents)[node] = node;
            BUFFER(labels)[node] = 0;
        }
    }
}

/* == join == */
/* Unites a word's runs with those that they touch to the left and above. It leaves out the unions
 * that the neighbouring words already imply. */
INLINE void join_word(const Site *site, int word, uint bits) {
    global const uint *mask = site->BUFFER(mask);
    global int *parents = site->BUFFER(parents);
    const int column = (uint)word % WORDS_ACROSS, above = word - WORDS_ACROSS;
    const uint last = 1u << 31;
    uint left = column > 0 ? mask[word - 1] : 0, up = above >= 0 ? mask[above] : 0;
    uint up_left = column > 0 && above >= 0 ? mask[above - 1] : 0;
    uint up_right = column < WORDS_ACROSS - 1 && above >= 0 ? mask[above + 1] : 0;
    int node = FIRST_NODE(word);
    for (uint rest = bits; rest; node++) {
        uint run = lowest_run(rest), touched = up & (run | run << 1 | run >> 1);
        rest ^= run;
        if (run & 1 && left & last) {
            unite(parents, node, node_of(word - 1, left, last));
            if (up_left & last && up & 1)
                touched ^= lowest_run(touched);
        } else if (run & 1 && up_left & last && !(up & 1)) {
            unite(parents, node, node_of(above - 1, up_left, last));
        }
        for (; touched; touched ^= lowest_run(touched))
            unite(parents, node, node_of(above, up, touched));
        if (run & last && up_right & 1 && !(up & last))
            unite(parents, node, FIRST_NODE(above + 1));
    }
}

KERNEL {
    ENTER_SITE;
    FOR_OWN_SHARE (word, WORD_COUNT)
        if (BUFFER(mask)[word])
            join_word(site, word, BUFFER(mask)[word]);
}

/* == choose == */
/* Parameters 0 and 1 are the least and the greatest area. Bit i stands for the word's run i. */
INLINE uint choose(const Site *site, int word) {
    uint chosen = 0;
    for (int i = 0; i < popcount(RUN_STARTS(site->BUFFER(mask)[word])); i++) {
        int node = FIRST_NODE(word) + i, area = site->BUFFER(labels)[node];
        if (site->BUFFER(parents)[node] == node) {
            chosen |= (uint)(area >= PARAMETER(0).whole && area <= PARAMETER(1).whole) << i;
            site->BUFFER(labels)[node] = NO_ROW;
        }
    }
    return chosen;
}

/* == number == */
INLINE void write_record(const Site *site, int word, int bit, int row, global void *record) {
    site->BUFFER(labels)[FIRST_NODE(word) + bit] = row;
    /* Assigning a whole struct would crash the compiler of Mesa 22.3. */
    for (int i = 0; i < RECORD_BYTES / 4; i++)
        ((global int *)record)[i] = i == 0 ? word / WORDS_ACROSS : 0; /* `top` is the first */
}

/* == runs == */
/* For the steps that add an amount for each run to a total of its blob. See accumulator.cl. */
typedef struct {
    int left, right, y; /* its first and last column, and its row */
    int root;
} Run;

/* Each step defines this. It fills in the amount, and returns the offset of the total in TOTALS, or
 * a negative number if the blob has none. */
INLINE int measure_run(const Site *site, Run run, global const uchar *output, uint *amount);

KERNEL {
    local Accumulator accumulator;
    ENTER_SITE;
    accumulator_start(&accumulator);
    FOR_OWN_SHARE (word, WORD_COUNT) {
        int node = FIRST_NODE(word);
        for (uint rest = BUFFER(mask)[word]; rest; rest ^= lowest_run(rest)) {
            int left = (uint)word % WORDS_ACROSS * 32 + lowest_bit(rest);
            Run run = {left, left + popcount(lowest_run(rest)) - 1, (uint)word / WORDS_ACROSS,
                       find_root(BUFFER(parents), node++)};
            uint amount[TOTAL_WORDS];
            int offset = measure_run(site, run, output, amount);
            if (offset >= 0)
                accumulator_add(&accumulator, (global uint *)TOTALS, offset, amount);
        }
    }
    accumulator_finish(&accumulator, (global uint *)TOTALS);
}

/* == areas == */
INLINE int measure_run(const Site *site, Run run, global const uchar *output, uint *amount) {
    amount[0] = run.right - run.left + 1;
    return run.root;
}

/* == magnitudes == */
INLINE int measure_run(const Site *site, Run run, global const uchar *output, uint *amount) {
    const int row = site->BUFFER(labels)[run.root];
    amount[0] = 0;
    for (int x = run.left; row != NO_ROW && x <= run.right; x++)
        amount[0] = max(amount[0], as_uint(read_pixel(site, x, run.y)) & INT_MAX);
    return row * (RECORD_BYTES / 4);
}

/* == sums == */
/* A pixel as an integer. A float is scaled and rounded, so that the last bit of a number as great
 * as `magnitude` becomes 2^FRACTION_BITS. */
INLINE long term_of(ONE(IN) pixel, int magnitude) {
#if IS_REAL(IN)
    int bits = as_int(pixel) & INT_MAX, exponent = max(bits >> 23, 1);
    long digits = (long)(bits - ((exponent - 1) << 23)) << (FRACTION_BITS + 1);
    long term = ((digits >> min(max(magnitude >> 23, 1) - exponent, 63)) + 1) >> 1;
    return as_int(pixel) < 0 ? -term : term;
#else
    return pixel;
#endif
}

/* The amount has the order of the record's fields from `inverted_left` on. */
INLINE int measure_run(const Site *site, Run run, global const uchar *output, uint *amount) {
    const int row = site->BUFFER(labels)[run.root], area = run.right - run.left + 1;
    if (row == NO_ROW)
        return -1;
    const int magnitude = IS_REAL(IN) ? SPOT(row)->magnitude : 0;
    long sum = 0, sum_of_sums = 0;
    ONE(IN) peak = read_pixel(site, run.left, run.y);
    for (int x = run.left; x <= run.right; x++) {
        ONE(IN) pixel = read_pixel(site, x, run.y);
        sum_of_sums += sum;
        sum += term_of(pixel, magnitude);
        peak = MAX(peak, pixel);
    }
    VEC(int) ranks = rank_of((VEC(PIXEL))peak);
    amount[0] = ~run.left, amount[1] = run.right, amount[2] = run.y;
    amount[3] = *(int *)&ranks ^ INT_MIN;
    amount_set_sum(amount, 0, area);
    amount_set_sum(amount, 1, (run.left + run.right) * area / 2);
    amount_set_sum(amount, 2, run.y * area);
    amount_set_sum(amount, 3, sum);
    amount_set_sum(amount, 4, sum * run.right - sum_of_sums);
    amount_set_sum(amount, 5, sum * run.y);
    return row * (RECORD_BYTES / 4);
}
