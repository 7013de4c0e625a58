/* For CPUs. One work-item computes one vertical strip of a band of rows, from the top down, in
 * explicit vectors. A level that a stencil reads keeps its last few rows in a row cache, which is
 * small enough to stay in the CPU's cache. */

/* == head == */
typedef struct {
    SITE_FIELDS;
    const void **rows; /* of the nearest stored level, around y, each from the strip's left */
    int left, right;   /* the strip */
} Site;

/* Rows are computed in whole vectors aligned with the strip, so they extend past both of its
 * ends. */
#define OVERHANG ((HALO_X + LANES - 1) / LANES * LANES)
#define MARGIN ((HALO_X + 63) / 64 * 64 + 64)
#define PITCH (STRIP + 2 * MARGIN)
#define CACHED_ROWS (2 * READER_Y + 1)

typedef int RowCache_base;
#define start_base(cache, top)
#define prepare_base(cache, site)

/* == level == */
#if STORED
typedef struct {
    BELOW(RowCache) below;
    int next; /* the first row not yet computed */
    OUT at[CACHED_ROWS + (BORDER == BORDER_ZERO)][CHANNELS][PITCH] __attribute__((aligned(64)));
} THIS(RowCache);

INLINE JOIN(OUT, _x, READER_LANES) THIS(get)(const Site *site, int dx, int dy, int channel) {
    const OUT *row = (const OUT *)site->rows[dy + READER_Y] + channel * PITCH;
    return *(const LOOSE(OUT, READER_LANES) *)(row + (long)(site->x - site->left) + dx);
}

INLINE void THIS(start)(THIS(RowCache) * cache, int top) {
    BELOW(start)(&cache->below, top);
    cache->next = max(top - HALO_Y, 0);
    for (int i = 0; BORDER == BORDER_ZERO && i < CHANNELS * PITCH; i++)
        cache->at[CACHED_ROWS][i / PITCH][i % PITCH] = 0;
}

/* Fills the cells to the left and right of the frame, if the strip includes any. */
INLINE void THIS(fill_border)(OUT *row, const Site *site) {
    const int inset = BORDER == BORDER_INSET, width = site->launch->width;
    const int first = site->left - HALO_X, end = site->right + HALO_X;
    for (int side = 0; side < 2; side++) {
        int from = max(side ? width - inset : -READER_X, first);
        int to = min(side ? width + READER_X : inset, end);
        for (int x = from; x < to; x++) {
            int source = locate(x, width, BORDER, PERIOD) - site->left;
            for (int channel = 0; channel < CHANNELS; channel++)
                row[channel * PITCH + x - site->left] =
                    BORDER == BORDER_ZERO ? 0 : row[channel * PITCH + source];
        }
    }
}

INLINE void THIS(fill)(THIS(RowCache) * cache, Site site) {
    const void *rows[PASS_ROWS];
    site.rows = rows;
    site.y = cache->next++;
    BELOW(prepare)(&cache->below, &site);
    OUT *row = &cache->at[site.y % CACHED_ROWS][0][MARGIN];
    int end = min(site.right + HALO_X, site.launch->width);
    for (site.x = max(site.left - OVERHANG, 0); site.x < end; site.x += LANES) {
        VEC(OUT) values[CHANNELS];
        UNROLL
        for (int channel = 0; channel < CHANNELS; channel++)
            values[channel] = THIS(compute)(&site, 0, 0, channel);
        UNROLL
        for (int channel = 0; channel < CHANNELS; channel++)
            *(LOOSE(OUT, LANES) *)(row + channel * PITCH + (site.x - site.left)) = values[channel];
    }
    THIS(fill_border)(row, &site);
}

/* Points the site at this level's rows around its y, computing those that are new. */
INLINE void THIS(prepare)(THIS(RowCache) * cache, Site *site) {
    int height = site->launch->height;
    while (cache->next <= min(site->y + READER_Y, height - 1))
        THIS(fill)(cache, *site);
    if (READER_Y > 2 && site->y > READER_Y && site->y + READER_Y < height - 1) {
        /* Away from the borders, a tall window needs only one division. */
        uint first = (uint)(site->y - READER_Y) % CACHED_ROWS;
        const OUT *row = &cache->at[first][0][MARGIN];
        const OUT *wrapped = row - CACHED_ROWS * CHANNELS * PITCH;
        UNROLL
        for (int i = 0; i < CACHED_ROWS; i++)
            site->rows[i] = (first < CACHED_ROWS - i ? row : wrapped) + i * CHANNELS * PITCH;
        return;
    }
    UNROLL
    for (int i = 0; i < CACHED_ROWS; i++) {
        int y = site->y + i - READER_Y;
        int source = y > 0 && y < height - 1 ? y : locate(y, height, BORDER, PERIOD);
        int slot = BORDER == BORDER_ZERO && source != y ? CACHED_ROWS : (uint)source % CACHED_ROWS;
        site->rows[i] = &cache->at[slot][0][MARGIN];
    }
}
#else
typedef BELOW(RowCache) THIS(RowCache);

INLINE VEC(OUT) THIS(get)(const Site *site, int dx, int dy, int channel) {
    return THIS(compute)(site, dx, dy, channel);
}

INLINE void THIS(start)(THIS(RowCache) * cache, int top) {
    BELOW(start)(cache, top);
}

INLINE void THIS(prepare)(THIS(RowCache) * cache, Site *site) {
    BELOW(prepare)(cache, site);
}
#endif

/* == kernel == */
/* Computes LANES pixels, and stores the first `count`. */
INLINE void make_pixels(const Site *site, int count, global OUT *target) {
    VEC(OUT) values[CHANNELS];
    UNROLL
    for (int channel = 0; channel < CHANNELS; channel++)
        values[channel] = THIS(compute)(site, 0, 0, channel);
    store_pixels(values, count, target);
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) FULL_WIDTH void run(KERNEL_PARAMETERS) {
    ENTER_FRAME;
    THIS(RowCache) cache;
    const void *rows[PASS_ROWS];
    int left = get_global_id(0) * launch.strip_width, top = get_global_id(1) * launch.band_height;
    Site site = {SITE_START, 0, 0, rows, left, min(left + launch.strip_width, launch.width)};
    THIS(start)(&cache, top);
    for (site.y = top; site.y < min(top + launch.band_height, launch.height); site.y++) {
        THIS(prepare)(&cache, &site);
        global OUT *row = (global OUT *)output + (size_t)site.y * launch.width * CHANNELS;
        for (site.x = left; site.x < site.right; site.x += LANES)
            make_pixels(&site, site.right - site.x, row + site.x * CHANNELS);
    }
}
