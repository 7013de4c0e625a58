/* What a global step can use. A work-group has GROUP_X work-items, a power of two. On a CPU that is
 * one, SERIAL is 1 and VEC(T) has many lanes; otherwise VEC(T) has one lane. */

/* == head == */
#if !SERIAL
#define FULL_WIDTH
#endif
#define KERNEL                                                                                     \
    kernel __attribute__((reqd_work_group_size(GROUP_X, 1, 1))) FULL_WIDTH void run(               \
        KERNEL_PARAMETERS)
#define ITEM ((int)get_local_id(0))
#define TILE_LEFT ((int)get_group_id(0) * TILE_WIDTH)
#define TILE_TOP ((int)get_group_id(1) * TILE_HEIGHT)

/* In place of ENTER_FRAME, for kernels that use PARAMETER or read pixels: it also declares `site`.
 */
#define ENTER_SITE                                                                                 \
    ENTER_FRAME;                                                                                   \
    const Site frame_site = {SITE_START}, *site = &frame_site

/* The type of one lane of VEC(T). Integers narrower than 32 bits become int. */
#define ONE(T) JOIN(T, _x, 1)

/* == read pixel == */
/* The pixel at (x, y), which must lie inside the frame. */
INLINE ONE(OUT) read_channel_pixel(const Site *frame, int x, int y, int channel) {
    Site site = *frame;
    site.x = x, site.y = y;
    return THIS(compute)(&site, 0, 0, channel);
}

#define read_pixel(frame, x, y) read_channel_pixel(frame, x, y, 0)

/* == read block == */
/* A block is BLOCK_WIDTH pixels of one row, in four parts: lane i of a part is the pixel at
 * x + part * LANES + i. The compiler joins the loads of the four parts, if `part` is a constant.
 *
 * (x, y) must lie inside the frame, and on a GPU x must be a multiple of 4. Pixels past the end of
 * the row have arbitrary values. */
#define BLOCK_WIDTH (4 * LANES)

INLINE VEC(OUT) read_channel_block(const Site *frame, int x, int y, int part, int channel) {
    Site site = *frame;
    site.x = x, site.y = y;
    return THIS(compute)(&site, part * LANES, 0, channel);
}

#define read_block(frame, x, y, part) read_channel_block(frame, x, y, part, 0)

/* == tile kernel == */
/* A step that READS_OWN_TILE has no KERNEL. It defines the type TileMemory and the function
 * run_on_tile, which may change the tile. local.cl calls that too, with GROUP_X * GROUP_Y
 * work-items and without a barrier. So until its own first barrier, the function may not use
 * `memory`, and a work-item may read only the block that local.cl has it write. */
#undef INPUT_RESTRICT
#define INPUT_RESTRICT
KERNEL {
    ENTER_SITE;
    local TileMemory memory;
    run_on_tile(site, (global uchar *)input, &memory);
}
