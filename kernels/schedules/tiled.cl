/* For GPUs, with the halo in registers. A work-item computes a block of BLOCK_X by BLOCK_Y pixels
 * in unrolled code, so the compiler can share the work that neighbouring pixels have in common.
 *
 * Blocks cover only the inner part of the frame, where the whole halo is inside the frame, so they
 * need no border logic. The first work-groups of the same launch compute the border around that
 * part, using the direct schedule. */

/* == head == */
typedef struct {
    SITE_FIELDS;
    void *cells; /* the top level's Cells, which begin with those of the levels below */
} Site;

typedef int Cells_base;
#define advance_base(site, row)

/* == level == */
#if STORED
typedef struct {
    BELOW(Cells) below;
    VEC(OUT) at[BLOCK_Y + 2 * HALO_Y][BLOCK_X + 2 * HALO_X][CHANNELS];
} THIS(Cells);

INLINE VEC(OUT) THIS(get)(const Site *site, int dx, int dy, int channel) {
    return ((THIS(Cells) *)site->cells)->at[dy + HALO_Y][dx + HALO_X][channel];
}
#else
typedef BELOW(Cells) THIS(Cells);

INLINE VEC(OUT) THIS(get)(const Site *site, int dx, int dy, int channel) {
    return THIS(compute)(site, dx, dy, channel);
}
#endif

/* Computes the lowest row that `row` of the result needs. Working row by row saves registers. */
INLINE void THIS(advance)(const Site *site, int row) {
    BELOW(advance)(site, row);
#if STORED
    if (row < -2 * HALO_Y)
        return;
    UNROLL
    for (int i = 0; i < (BLOCK_X + 2 * HALO_X) * CHANNELS; i++)
        ((THIS(Cells) *)site->cells)->at[row + 2 * HALO_Y][i / CHANNELS][i % CHANNELS] =
            THIS(compute)(site, i / CHANNELS - HALO_X, row + HALO_Y, i % CHANNELS);
#endif
}

/* == store == */
/* Computes one row of the block. If it is `wanted`, stores the part that is inside the frame. */
INLINE void make_row(const Site *site, int row, bool wanted, global uchar *output) {
    OUT values[BLOCK_X * CHANNELS];
    UNROLL
    for (int i = 0; i < BLOCK_X * CHANNELS; i++)
        values[i] = THIS(compute)(site, i / CHANNELS, row, i % CHANNELS);

    size_t first = ((size_t)(site->y + row) * site->launch->width + site->x) * CHANNELS;
    global OUT *target = (global OUT *)output + first;
    UNROLL
    for (int i = 0; i < BLOCK_X * CHANNELS; i += ALIGNED ? 4 : 1) {
#if ALIGNED
        if (wanted)
            *(global QUAD(OUT) *)(target + i) =
                (QUAD(OUT))(values[i], values[i + 1], values[i + 2], values[i + 3]);
#else
        if (wanted && site->x + i / CHANNELS < site->launch->width)
            target[i] = values[i];
#endif
    }
}

/* == kernel == */
/* The border's pixels are numbered in this order: the rows above, the rows below, then the columns
 * on the left and right. */
INLINE void make_border_pixel(Site *site, uint index, global uchar *output) {
    const struct launch *launch = site->launch;
    uint inner_width = launch->right - launch->left, inner_height = launch->bottom - launch->top;
    uint in_rows = (launch->height - inner_height) * launch->width;
    uint side = launch->width - inner_width;
    if (index < in_rows) {
        site->x = index % launch->width;
        site->y = index / launch->width;
        site->y += site->y >= launch->top ? inner_height : 0;
    } else if (index - in_rows < side * inner_height) {
        site->x = (index - in_rows) % side;
        site->x += site->x >= launch->left ? inner_width : 0;
        site->y = (index - in_rows) / side + launch->top;
    } else {
        return;
    }
    make_pixel(site, output);
}

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void run(KERNEL_PARAMETERS) {
    ENTER_FRAME;
    THIS(Cells) cells;
    Site site = {SITE_START, 0, 0, &cells};
    if ((int)get_group_id(1) < launch.border_groups) {
        uint group = get_group_id(1) * get_num_groups(0) + get_group_id(0);
        uint item = get_local_id(1) * GROUP_X + get_local_id(0);
        make_border_pixel(&site, group * (GROUP_X * GROUP_Y) + item, output);
        return;
    }
    int top = launch.top + ((int)get_global_id(1) - launch.border_groups * GROUP_Y) * BLOCK_Y;
    site.x = launch.left + (int)get_global_id(0) * BLOCK_X;
    site.y = min(top, launch.bottom - BLOCK_Y); /* the last block overlaps the one above */
    if (site.x >= launch.right || top >= launch.bottom)
        return;
    UNROLL
    for (int row = -2 * PASS_HALO_Y; row < BLOCK_Y; row++) {
        THIS(advance)(&site, row);
        if (row >= 0)
            make_row(&site, row, site.y + row >= top, output);
    }
}
