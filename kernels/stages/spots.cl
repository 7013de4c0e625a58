/* The first step makes a bit mask of the pixels above the level. A run is a stretch of set bits
 * within one word, and the runs are the nodes of a union-find. Nodes are numbered in reading order,
 * so a blob's root is its first run. A root's entry in `labels` is first the blob's area, and later
 * its row in the table, or NO_ROW. */

/* == shared == */
struct spot_record FIELDS_OF_spot_record;

#define NO_ROW (-1)
#define RUN_STARTS(bits) ((bits) & ~((bits) << 1))
#define FIRST_NODE(word) ((word)*WORD_RUNS)

UNION_FIND(global, false)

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
            unite_global(parents, node, node_of(word - 1, left, last));
            if (up_left & last && up & 1)
                touched ^= lowest_run(touched);
        } else if (run & 1 && up_left & last && !(up & 1)) {
            unite_global(parents, node, node_of(above - 1, up_left, last));
        }
        for (; touched; touched ^= lowest_run(touched))
            unite_global(parents, node, node_of(above, up, touched));
        if (run & last && up_right & 1 && !(up & last))
            unite_global(parents, node, FIRST_NODE(above + 1));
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
    *(global struct spot_record *)record =
        (struct spot_record){.left = INT_MAX, .top = word / WORDS_ACROSS, .peak = INT_MIN};
}

/* == cells == */
/* For the steps that add up something for each blob. A cell is a column of CELL_ROWS words. A
 * work-item adds up the runs of a cell for as long as they belong to one blob, and only then adds
 * that piece to the blob with atomic operations. Positions count from the cell's corner. */
#define CELL_ROWS (SERIAL ? 32 : 4)

typedef struct {
    int root, left, top;               /* the blob, and the cell's corner */
    global struct spot_record *record; /* NULL if the blob has no row */
    int area, x, y, last_row, peak, magnitude;
    uint columns;
    long sum, sum_x, sum_y;
} Piece;

/* Each step defines these. */
INLINE void start_piece(const Site *site, Piece *piece, global uchar *output);
INLINE void add_run(const Site *site, Piece *piece, uint run, int y);
INLINE void finish_piece(const Site *site, const Piece *piece);

INLINE global struct spot_record *record_of(const Site *site, int root, global uchar *output) {
    int row = site->BUFFER(labels)[root];
    return row == NO_ROW ? 0 : RECORD(row);
}

KERNEL {
    ENTER_SITE;
    FOR_OWN_SHARE (cell, WORDS_ACROSS * ((launch.height + CELL_ROWS - 1) / CELL_ROWS)) {
        const int column = (uint)cell % WORDS_ACROSS, top = (uint)cell / WORDS_ACROSS * CELL_ROWS;
        Piece piece = {.root = -1};
        for (int y = 0; y < min(CELL_ROWS, launch.height - top); y++) {
            int word = (top + y) * WORDS_ACROSS + column, node = FIRST_NODE(word);
            for (uint rest = BUFFER(mask)[word]; rest; rest ^= lowest_run(rest)) {
                int root = find_global(BUFFER(parents), node++);
                if (root != piece.root) {
                    if (piece.area)
                        finish_piece(site, &piece);
                    piece = (Piece){root, column * 32, top, .peak = INT_MIN};
                    start_piece(site, &piece, output);
                }
                add_run(site, &piece, lowest_run(rest), y);
            }
        }
        if (piece.area)
            finish_piece(site, &piece);
    }
}

/* == areas == */
INLINE void start_piece(const Site *site, Piece *piece, global uchar *output) {}

INLINE void add_run(const Site *site, Piece *piece, uint run, int y) {
    piece->area += popcount(run);
}

INLINE void finish_piece(const Site *site, const Piece *piece) {
    atomic_add(&site->BUFFER(labels)[piece->root], piece->area);
}

/* == magnitudes == */
/* For float pixels: the bits of the greatest absolute value in each blob, which set its scale. */
INLINE void start_piece(const Site *site, Piece *piece, global uchar *output) {
    piece->record = record_of(site, piece->root, output);
}

INLINE void add_run(const Site *site, Piece *piece, uint run, int y) {
    for (int x = lowest_bit(run); piece->record && x < 32 - clz(run); x++, piece->area++) {
        int bits = as_int(read_pixel(site, piece->left + x, piece->top + y));
        piece->magnitude = max(piece->magnitude, bits & INT_MAX);
    }
}

INLINE void finish_piece(const Site *site, const Piece *piece) {
    atomic_max(&piece->record->magnitude, piece->magnitude);
}

/* == sums == */
INLINE void start_piece(const Site *site, Piece *piece, global uchar *output) {
    piece->record = record_of(site, piece->root, output);
    if (IS_REAL(IN) && piece->record)
        piece->magnitude = piece->record->magnitude;
}

/* An int that sorts as the pixels do. */
INLINE int rank_of(ONE(IN) pixel) {
    return as_int(pixel) ^ (IS_REAL(IN)          ? as_int(pixel) >> 31 & INT_MAX
                            : MOST(IN) > INT_MAX ? INT_MIN
                                                 : 0);
}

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

INLINE void add_run(const Site *site, Piece *piece, uint run, int y) {
    if (!piece->record)
        return;
    const int first = lowest_bit(run), count = popcount(run);
    long sum = 0;
    for (int x = first; x < first + count; x++) {
        ONE(IN) pixel = read_pixel(site, piece->left + x, piece->top + y);
        long term = term_of(pixel, piece->magnitude);
        sum += term;
        piece->sum_x += term * x;
        piece->peak = max(piece->peak, rank_of(pixel));
    }
    piece->sum += sum, piece->sum_y += sum * y;
    piece->area += count, piece->x += count * (2 * first + count - 1) / 2, piece->y += count * y;
    piece->columns |= run, piece->last_row = y;
}

/* Adds weight * origin + rest to a signed number of three words. Each word is changed by one atomic
 * addition, whose carry goes to the next word, so the total does not depend on the order. */
INLINE void add_moment(global uint *words, long weight, int origin, long rest) {
    long value = (weight & UINT_MAX) * origin + rest, upper = (weight >> 32) * origin;
    UNROLL
    for (int i = 0; i < 3; i++) {
        uint part = value, before = part ? atomic_add(&words[i], part) : 0;
        value = (value >> 32) + (before + part < before) + (i == 0 ? upper : 0);
    }
}

INLINE void finish_piece(const Site *site, const Piece *piece) {
    global struct spot_record *record = piece->record;
    atomic_add(&record->area, piece->area);
    atomic_max(&record->peak, piece->peak);
    atomic_min(&record->left, piece->left + lowest_bit(piece->columns));
    atomic_max(&record->right, piece->left + 31 - (int)clz(piece->columns));
    atomic_max(&record->bottom, piece->top + piece->last_row);
    add_moment(record->sum, 0, 0, piece->sum);
    add_moment(record->weighted_x, piece->sum, piece->left, piece->sum_x);
    add_moment(record->weighted_y, piece->sum, piece->top, piece->sum_y);
    add_moment(record->x, piece->area, piece->left, piece->x);
    add_moment(record->y, piece->area, piece->top, piece->y);
}
