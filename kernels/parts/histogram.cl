/* The kernels' side of histogram.h. */

/* == layout == */
/* A frame usually has few of the possible keys. So the counts are divided into pages, and after the
 * counts there is a flag for each page that is in use. Other pages are neither read nor cleared. */
#define KEYS 65536
#define PAGE 256
#define PAGES (KEYS / PAGE)
#define FIRST_FLAG KEYS
#define FIRST_SPARE (FIRST_FLAG + PAGES)

/* == ordinal key == */
/* Every step that counts has a function like this one. A pixel whose key is -1 is not counted. */
INLINE VEC(int) key_of(const Site *site, VEC(IN) pixels) {
    return TO(int, ordinals_of(pixels));
}

/* == count == */
INLINE VEC(int) read_keys(const Site *site, int x, int y, int part) {
    VEC(int) inside = BY_LANES(LANE)() < site->launch->width - x - part * LANES;
    return SELECT(int, inside, key_of(site, read_block(site, x, y, part)), -1);
}

#if SERIAL
#define SEGMENT 1024

INLINE bool any_lane(VEC(int) condition) {
#if LANES == 1
    return condition != 0;
#else
    VEC(char) bytes = TO(char, condition);
    return (LANE_OF(long, bytes, 0) | LANE_OF(long, bytes, 1)) != 0;
#endif
}

/* Increments of one counter wait for each other, which would make flat frames slow. So the pixels
 * with the key of the segment's middle are counted in a vector. They, and the pixels without a key,
 * go to a spare counter for each lane, unless their whole vector can be skipped. */
INLINE void count_segment(const Site *site, global uint *counts, VEC(int) * greatest, int left,
                          int right, int y) {
    VEC(int) queue[SEGMENT / LANES + 1], matches = 0;
    VEC(int) middle = read_keys(site, (left + right) / 2 & -BLOCK_WIDTH, y, 0);
    const int common = max(LANE_OF(int, middle, 0), 0);
    int queued = 0;
    for (int x = left; x < right; x += BLOCK_WIDTH) {
        UNROLL
        for (int part = 0; part < 4; part++) {
            VEC(int) keys = read_keys(site, x, y, part), others = (keys != common) & (keys >= 0);
            *greatest = MAX(*greatest, keys);
            matches += SELECT(int, keys == common, 1, 0);
            queue[queued] = SELECT(int, others, keys, FIRST_SPARE + BY_LANES(LANE)());
            queued += any_lane(others);
        }
    }
    for (int i = 0; i < queued; i++) {
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            counts[((volatile uint *)&queue[i])[lane]]++; /* loads are faster than shuffles */
    }
    int total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += LANE_OF(int, matches, lane);
    counts[common] += total;
}

/* A work-group counts a band of rows into its own copy. */
KERNEL {
    ENTER_SITE;
    global uint *counts = BUFFER(histogram) + get_group_id(0) * COPY_WORDS;
    const int rows = (launch.height - 1) / get_num_groups(0) + 1, top = get_group_id(0) * rows;
    VEC(int) greatest = 0;
    for (int y = top; y < min(top + rows, launch.height); y++)
        for (int x = 0; x < launch.width; x += SEGMENT)
            count_segment(site, counts, &greatest, x, min(x + SEGMENT, launch.width), y);
    int last_key = 0;
    for (int lane = 0; lane < LANES; lane++) {
        last_key = max(last_key, LANE_OF(int, greatest, lane));
        counts[FIRST_SPARE + lane] = 0;
    }
    for (int page = 0; page <= last_key / PAGE; page++) {
        uint16 bits = 0;
        for (int i = 0; i < PAGE / 16; i++)
            bits |= ((global uint16 *)(counts + page * PAGE))[i];
        counts[FIRST_FLAG + page] = any(bits != 0);
    }
}
#else
/* Local memory cannot hold all pages. A sample of the tile's pixels votes for those that get one of
 * its slots, and the few pixels of other pages are counted in global memory. The first slots are
 * reserved for the pages that have more than an eighth of the votes. */
#define SLOTS 24
#define RESERVED_SLOTS 7
#define ITEMS_ACROSS (TILE_COLUMNS / BLOCK_WIDTH)
#define RUN 8 /* rows that a work-item reads at once */

typedef struct {
    uint counts[SLOTS * PAGE], votes[PAGES], taken[2];
    int slot_of_page[PAGES], page_of_slot[SLOTS];
} Cache;

INLINE void assign_slots(local Cache *cache) {
    for (int page = ITEM; page < PAGES; page += GROUP_X) {
        uint votes = cache->votes[page];
        int slot = votes > 4 * GROUP_X / 8 ? atomic_inc(&cache->taken[0])
                   : votes > 1             ? atomic_inc(&cache->taken[1]) + RESERVED_SLOTS
                                           : SLOTS;
        cache->slot_of_page[page] = slot;
        if (slot < SLOTS)
            cache->page_of_slot[slot] = page;
    }
}

INLINE void count_key(local Cache *cache, global uint *counts, uint key) {
    int slot = cache->slot_of_page[key / PAGE];
    if (slot < SLOTS) {
        atomic_inc(&cache->counts[slot * PAGE + key % PAGE]);
    } else {
        atomic_inc(&counts[key]);
        atomic_inc(&cache->votes[key / PAGE]); /* so that its page is flagged */
    }
}

INLINE void flush(local Cache *cache, global uint *counts) {
    for (int i = ITEM; i < PAGE; i += GROUP_X) {
        for (int reserved = 0; reserved < 2; reserved++) {
            int first = reserved ? 0 : RESERVED_SLOTS;
            int end = min(first + (int)cache->taken[!reserved], SLOTS);
            for (int slot = first; slot < end; slot++)
                if (cache->counts[slot * PAGE + i])
                    atomic_add(&counts[cache->page_of_slot[slot] * PAGE + i],
                               cache->counts[slot * PAGE + i]);
        }
    }
    for (int page = ITEM; page < PAGES; page += GROUP_X)
        if (cache->votes[page])
            atomic_or(&counts[FIRST_FLAG + page], 1);
}

/* A run is one block in each of RUN rows. Pixels outside the frame get the key -1. */
INLINE void read_run(const Site *site, int run, int keys[RUN * 4]) {
    int x = get_group_id(0) * TILE_COLUMNS + run % ITEMS_ACROSS * BLOCK_WIDTH;
    int top = get_group_id(1) * TILE_ROWS + run / ITEMS_ACROSS * RUN;
    bool inside = x < site->launch->width;
    UNROLL
    for (int i = 0; i < RUN * 4; i++) {
        int y = top + i / 4, last = site->launch->height - 1;
        int key = read_keys(site, inside ? x : 0, min(y, last), i % 4);
        keys[i] = inside && y <= last ? key : -1;
    }
}

/* A work-group counts one tile. It has a work-item for each run, if the device allows so many. */
KERNEL {
    local Cache cache;
    ENTER_SITE;
    int keys[RUN * 4];
    read_run(site, ITEM, keys);
    for (int i = ITEM; i < SLOTS * PAGE; i += GROUP_X)
        cache.counts[i] = 0;
    for (int page = ITEM; page < PAGES; page += GROUP_X)
        cache.votes[page] = 0;
    if (ITEM == 0)
        cache.taken[0] = cache.taken[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int i = 0; i < RUN * 4; i += RUN + 1)
        if (keys[i] >= 0)
            atomic_inc(&cache.votes[keys[i] / PAGE]);
    barrier(CLK_LOCAL_MEM_FENCE);
    assign_slots(&cache);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int first = 0; first < ITEMS_ACROSS * TILE_ROWS / RUN; first += GROUP_X) {
        if (first)
            read_run(site, first + ITEM, keys);
        UNROLL
        for (int i = 0; i < RUN * 4; i++)
            if (keys[i] >= 0)
                count_key(&cache, BUFFER(histogram), keys[i]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    flush(&cache, BUFFER(histogram));
}
#endif

/* == read == */
/* A kernel declares a `local Histogram`, and calls histogram_open, any queries, and
 * histogram_clear. All its work-items must call each function, except for histogram_below. A chunk
 * is 16 counts. */
#define CHUNKS (KEYS / 16)
#define CHUNK_PLACE(chunk) ((chunk) + (chunk) / 16) /* which avoids conflicts between banks */

typedef struct {
    uint below_chunk[CHUNK_PLACE(CHUNKS)]; /* within its page */
    uint below_page[PAGES + 1], of_page[PAGES], of_16_pages[16];
    uint is_used[PAGES], used[PAGES], used_count, radius[2];
} Histogram;

#define COUNTS (site->BUFFER(histogram))
#define CHUNK_OF(counts, chunk) ((global uint16 *)(counts))[chunk]

/* The pages in use are read and cleared in pieces that suit the device's memory. */
#if SERIAL
#define PIECE 16
#define ADD_PIECE(total, counts) (*(total) = sum_of_first(counts, 16))
#else
#define PIECE 4
#define ADD_PIECE(total, counts)                                                                   \
    atomic_add(total, (counts).x + (counts).y + (counts).z + (counts).w)
#endif
typedef JOIN(uint, PIECE, ) Piece;
#define PIECES(histogram) ((histogram)->used_count * (PAGE / PIECE))
#define FIRST_KEY(histogram, piece)                                                                \
    ((histogram)->used[(piece)*PIECE / PAGE] * PAGE + (piece)*PIECE % PAGE)

#define histogram_total(histogram) ((histogram)->below_page[PAGES])

INLINE uint sum_of_first(uint16 terms, int count) {
    terms &= as_uint16((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) < count);
    uint8 eight = terms.lo + terms.hi;
    uint4 four = eight.lo + eight.hi;
    return four.x + four.y + four.z + four.w;
}

/* Moves the counts of the other copies into the first. */
INLINE void merge_copies(global uint *counts, int copies) {
    for (global uint *copy = counts + COPY_WORDS; --copies; copy += COPY_WORDS) {
        for (int page = 0; page < PAGES; page++) {
            if (!copy[FIRST_FLAG + page])
                continue;
            copy[FIRST_FLAG + page] = 0, counts[FIRST_FLAG + page] = 1;
            for (int chunk = 16 * page; chunk < 16 * page + 16; chunk++)
                CHUNK_OF(counts, chunk) += CHUNK_OF(copy, chunk), CHUNK_OF(copy, chunk) = 0;
        }
    }
}

INLINE void list_used_pages(const Site *site, local Histogram *histogram) {
    if (ITEM == 0)
        histogram->used_count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int page = ITEM; page < PAGES; page += GROUP_X) {
        histogram->is_used[page] = COUNTS[FIRST_FLAG + page];
        if (histogram->is_used[page]) {
            histogram->used[atomic_inc(&histogram->used_count)] = page;
            vstore16((uint16)0, 0, &histogram->below_chunk[CHUNK_PLACE(16 * page)]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Several loads are under way at once. */
INLINE void add_up_chunks(const Site *site, local Histogram *histogram) {
    const uint count = PIECES(histogram);
    for (uint first = ITEM; first < count; first += 4 * GROUP_X) {
        uint keys[4];
        Piece pieces[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            keys[i] = FIRST_KEY(histogram, min(first + i * GROUP_X, count - 1));
            pieces[i] = *(global Piece *)&COUNTS[keys[i]];
        }
        UNROLL
        for (int i = 0; i < 4; i++)
            if (first + i * GROUP_X < count)
                ADD_PIECE(&histogram->below_chunk[CHUNK_PLACE(keys[i] / 16)], pieces[i]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void histogram_open(const Site *site, local Histogram *histogram) {
    if (SERIAL)
        merge_copies(COUNTS, PARAMETER(0).whole);
    list_used_pages(site, histogram);
    add_up_chunks(site, histogram);
    for (int page = ITEM; page < PAGES; page += GROUP_X) {
        local uint *chunks = &histogram->below_chunk[CHUNK_PLACE(16 * page)];
        uint total = 0;
        if (histogram->is_used[page]) {
            UNROLL
            for (int i = 0; i < 16; i++) {
                uint own = chunks[i];
                chunks[i] = total;
                total += own;
            }
        }
        histogram->of_page[page] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = ITEM; i < 16; i += GROUP_X)
        histogram->of_16_pages[i] = sum_of_first(vload16(i, histogram->of_page), 16);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int page = ITEM; page < PAGES; page += GROUP_X)
        histogram->below_page[page + 1] =
            sum_of_first(vload16(0, histogram->of_16_pages), page / 16) +
            sum_of_first(vload16(page / 16, histogram->of_page), page % 16 + 1);
    if (ITEM == 0)
        histogram->below_page[0] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* The number of pixels whose key is less than `key`, which may be any number. */
INLINE uint histogram_below(const Site *site, local const Histogram *histogram, int key) {
    uint place = clamp(key, 0, KEYS), below = histogram->below_page[place / PAGE];
    if (place % PAGE && histogram->is_used[place / PAGE])
        below += histogram->below_chunk[CHUNK_PLACE(place / 16)] +
                 sum_of_first(CHUNK_OF(COUNTS, place / 16), place % 16);
    return below;
}

/* Tries 256 radii, `step` apart, and lowers `found` to the first that holds more than `rank`
 * pixels. */
INLINE void try_radii(const Site *site, local const Histogram *histogram, int centre, uint rank,
                      int first, int step, local uint *found) {
    bool holds = false;
    for (int i = ITEM; i < 256 && !holds; i += GROUP_X) {
        int radius = first + i * step;
        holds = histogram_below(site, histogram, centre + radius + 1) -
                    histogram_below(site, histogram, centre - radius) >
                rank;
        if (holds)
            atomic_min(found, radius);
    }
}

/* With the pixels sorted by the distance of their keys from `centre`, the distance of the one at
 * `rank`, which counts from 0. So with a centre of 0 it is the key at that rank. */
INLINE int histogram_distance(const Site *site, local Histogram *histogram, int centre, uint rank) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ITEM == 0)
        histogram->radius[0] = histogram->radius[1] = KEYS - 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    try_radii(site, histogram, centre, rank, 255, 256, &histogram->radius[0]);
    barrier(CLK_LOCAL_MEM_FENCE);
    try_radii(site, histogram, centre, rank, histogram->radius[0] - 255, 1, &histogram->radius[1]);
    barrier(CLK_LOCAL_MEM_FENCE);
    return histogram->radius[1];
}

#define histogram_key_at(site, histogram, rank) histogram_distance(site, histogram, 0, rank)

/* It begins with a barrier, also for global memory. */
INLINE void histogram_clear(const Site *site, local const Histogram *histogram) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (uint piece = ITEM; piece < PIECES(histogram); piece += GROUP_X)
        *(global Piece *)&COUNTS[FIRST_KEY(histogram, piece)] = 0;
    for (int page = ITEM; page < PAGES; page += GROUP_X)
        COUNTS[FIRST_FLAG + page] = 0;
}
