/* For GPUs, with the halo in local memory. A work-group computes a tile, one level after the other,
 * so that nothing is computed twice within the tile. Halos are widened to whole quads (groups of
 * four pixels). The extra cells are never used, so they may read up to a quad past the end of a
 * row. */

/* == head == */
#define TILE_X (GROUP_X * 4)
#define TILE_Y (GROUP_Y * BLOCK_Y)
#define SPAN_X (TILE_X + 2 * HALO_X)
#define SPAN_Y (TILE_Y + 2 * HALO_Y)
#define QUAD_AT(channel, row, quad) quads[1 + ((channel)*SPAN_Y + (row)) * (SPAN_X / 4) + (quad)]
#define ITEM ((int)(get_local_id(1) * GROUP_X + get_local_id(0)))
#define TILE_LEFT ((int)get_group_id(0) * TILE_X)
#define TILE_TOP ((int)get_group_id(1) * TILE_Y)
#define DIVIDE_UP(a, b) (((a) + (b)-1) / (b))

/* How many rows of a level a work-item computes at a time. If the pixels are narrow, there are
 * enough registers for the work-group to cover the level in one turn. */
#define ROWS_FOR_ONE_TURN DIVIDE_UP(SPAN_Y, MAX((GROUP_X * GROUP_Y) / (SPAN_X / 4), 1))
#define BLOCK_ROWS                                                                                 \
    (sizeof(OUT) * CHANNELS <= 2 ? MIN(ROWS_FOR_ONE_TURN, 2 * BLOCK_Y) : SHARES_ROWS ? BLOCK_Y : 1)

typedef struct {
    SITE_FIELDS;
    local void *cells; /* the top level's Cells, which begin with those of the levels below */
    int quad, row;     /* (x, y) within the tile */
} Site;

INLINE Site site_in_tile(Site site, int quad, int row) {
    site.quad = quad;
    site.row = row;
    site.x = TILE_LEFT + 4 * quad;
    site.y = TILE_TOP + row;
    return site;
}

typedef int Cells_base;
#define fill_base(site)

/* == level == */
#if STORED
typedef struct {
    BELOW(Cells) below;
    QUAD(OUT) quads[1 + CHANNELS * SPAN_Y * SPAN_X / 4 + 1];
} THIS(Cells);

/* The offset from the site is added last, so that it becomes a constant part of the instruction. */
INLINE local const QUAD(OUT) * THIS(quad_near)(const Site *site, int dx, int dy, int channel) {
    local const THIS(Cells) *cells = site->cells;
    local const QUAD(OUT) *own = &cells->QUAD_AT(0, site->row + HALO_Y, site->quad + HALO_X / 4);
    return own + ((channel * SPAN_Y + dy) * (SPAN_X / 4) + (dx >> 2));
}

INLINE VEC(OUT) THIS(get)(const Site *site, int dx, int dy, int channel) {
    QUAD(OUT) quad = *THIS(quad_near)(site, dx, dy, channel);
    return QUAD_PART(quad, dx & 3);
}

/* The aligned 32 bits that hold a pixel of 8 or 16 bits. */
INLINE uint THIS(word)(const Site *site, int dx, int dy, int channel) {
    local const void *quad = THIS(quad_near)(site, dx, dy, channel);
    if (sizeof(OUT) == 1)
        return *(local const uint *)quad;
    uint2 words = *(local const uint2 *)quad;
    return dx & 2 ? words.y : words.x;
}

/* Pixels of 16 bits are stored as words, so that the compiler sees when they are already packed. */
INLINE void THIS(put)(local QUAD(OUT) * quad, const OUT *values) {
#if MOST(OUT) == 32767 || MOST(OUT) == 65535
    *(local uint2 *)quad = (uint2)((ushort)values[0] | (uint)(ushort)values[1] << 16,
                                   (ushort)values[2] | (uint)(ushort)values[3] << 16);
#else
    *quad = (QUAD(OUT))(values[0], values[1], values[2], values[3]);
#endif
}

/* Gives a cell outside the frame the value that the border mode prescribes. */
INLINE void THIS(fill_border_cell)(local THIS(Cells) * cells, int x, int y, int width, int height) {
    int left = TILE_LEFT - HALO_X, top = TILE_TOP - HALO_Y;
    if ((uint)(x - left) >= SPAN_X || (uint)(y - top) >= SPAN_Y)
        return;
    uint column = locate(x, width, BORDER, PERIOD) - left,
         row = locate(y, height, BORDER, PERIOD) - top;
    uint cell = (y - top) * SPAN_X + x - left, source = row * SPAN_X + column;
    if (column >= SPAN_X || row >= SPAN_Y || source == cell)
        return;
    UNROLL
    for (int channel = 0; channel < CHANNELS; channel++) {
        local OUT *plane = (local OUT *)&cells->QUAD_AT(channel, 0, 0);
        plane[cell] = BORDER == BORDER_ZERO ? 0 : plane[source];
    }
}

/* Fills the rows above and below the frame and then the columns beside it, within this tile. */
INLINE void THIS(fill_border)(local THIS(Cells) * cells, int width, int height) {
    const int inset = BORDER == BORDER_INSET, rows = READER_Y + inset, columns = READER_X + inset;
    int left = TILE_LEFT - HALO_X, top = TILE_TOP - HALO_Y;
    bool ends = top < inset || top + SPAN_Y > height - inset;
    bool sides = left < inset || left + SPAN_X > width - inset;
    if (!ends & !sides)
        return;
    for (int i = ITEM; ends && i < 2 * rows * SPAN_X; i += GROUP_X * GROUP_Y) {
        int x = left + i % SPAN_X, y = i / SPAN_X - READER_Y;
        if (x >= -READER_X && x < width + READER_X)
            THIS(fill_border_cell)(cells, x, y < inset ? y : y + height - 2 * inset, width, height);
    }
    for (int i = ITEM; sides && i < 2 * columns * SPAN_Y; i += GROUP_X * GROUP_Y) {
        int x = i / SPAN_Y - READER_X, y = top + i % SPAN_Y;
        if (y >= inset && y < height - inset)
            THIS(fill_border_cell)(cells, x < inset ? x : x + width - 2 * inset, y, width, height);
    }
}

INLINE void THIS(fill)(const Site *tile) {
    BELOW(fill)(tile);
    local THIS(Cells) *cells = tile->cells;
    int width = tile->launch->width, height = tile->launch->height;
    /* Tall blocks share rows of the level below. The last of them overlaps the one above. */
    const int rows = BLOCK_ROWS, across = SPAN_X / 4;
    const int overlap = DIVIDE_UP(SPAN_Y, rows) * rows - SPAN_Y;
    for (uint i = ITEM; i < across * DIVIDE_UP(SPAN_Y, rows); i += GROUP_X * GROUP_Y) {
        int quad = i % across, first = i / across * rows, top = min(first, SPAN_Y - rows);
        Site site = site_in_tile(*tile, quad - HALO_X / 4, top - HALO_Y);
        if (site.x < 0 || site.x >= width || site.y + rows <= 0 || site.y >= height)
            continue;
        OUT block[BLOCK_ROWS * CHANNELS][4];
        UNROLL
        for (int j = 0; j < rows * CHANNELS; j++) {
            /* A level that shares no rows may read the frame, and so must stay inside it. */
            Site inside = site;
            if (!SHARES_ROWS)
                inside.y = clamp(site.y + j / CHANNELS, 0, height - 1) - j / CHANNELS;
            UNROLL
            for (int dx = 0; dx < 4; dx++)
                block[j][dx] = THIS(compute)(&inside, dx, j / CHANNELS, j % CHANNELS);
        }
        /* Rows that belong to the block above go to this block's first own row, which is then
         * overwritten. A condition would make the compiler do the rows' loads one after another. */
        UNROLL
        for (int j = 0; j < rows * CHANNELS; j++) {
            int row = j / CHANNELS < overlap ? max(top + j / CHANNELS, first) : top + j / CHANNELS;
            THIS(put)(&cells->QUAD_AT(j % CHANNELS, row, quad), block[j]);
        }
    }
    barrier_before_branch();
    THIS(fill_border)(cells, width, height);
    barrier_before_branch();
}
#else
typedef BELOW(Cells) THIS(Cells);

INLINE VEC(OUT) THIS(get)(const Site *site, int dx, int dy, int channel) {
    return THIS(compute)(site, dx, dy, channel);
}

INLINE void THIS(fill)(const Site *tile) {
    BELOW(fill)(tile);
}
#endif

/* == kernel == */
kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void run(KERNEL_PARAMETERS) {
    ENTER_FRAME;
    local union {
        THIS(Cells) cells;
#if HAS_TILE_STEP
        TileMemory tile_step;
#endif
    } memory;
    Site tile = {SITE_START, 0, 0, &memory.cells};
    THIS(fill)(&tile);
    Site site = site_in_tile(tile, get_local_id(0), get_local_id(1) * BLOCK_Y);
    if (site.x < launch.width && site.y < launch.height) {
        UNROLL
        for (int row = 0; row < BLOCK_Y; row++)
            make_row(&site, row, site.y + row < launch.height, output);
    }
#if HAS_TILE_STEP
    run_on_tile(&tile, output, &memory.tile_step);
#endif
#ifdef COMPILES_FOR_CPU
    /* Without this, PoCL 3.1 can make all work-items take the branches of the first. */
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}
