/* Makes a weak pixel strong if a path of weak pixels, of any length, joins it to a strong pixel.
 *
 * A GPU uses union-find, whose nodes are the weak pixels: first within each tile, in local memory,
 * and then across the boundaries of the tiles, where the strong pixels count as MARKED. A CPU
 * flood-fills each band of rows separately, and then continues from the boundaries between them. */

/* == shared == */
#define WEAK 1
#define STRONG 255

/* The lowest bit of each byte that is weak. */
#define WEAK_BYTES(word) ((word) & ~((word) >> 1) & 0x0101010101010101L)

#if SERIAL
#undef INPUT_RESTRICT
#define INPUT_RESTRICT

INLINE int band_top(int band, int height) {
    return (long)band * height / get_num_groups(0);
}

/* Whether a pixel has a strong neighbour within rows `top` to `bottom`. */
INLINE bool touches_strong(global const uchar *map, int x, int y, int width, int top, int bottom) {
    int i = y * width + x;
    int left = x > 0, up = y > top ? width : 0;
    int right = x < width - 1, down = y < bottom - 1 ? width : 0;
    return (map[i - up - left] | map[i - up] | map[i - up + right] | map[i - left] |
            map[i + right] | map[i + down - left] | map[i + down] | map[i + down + right]) ==
           STRONG;
}

/* The stack must be large enough for every pixel of the rows. */
INLINE void flood(global uchar *map, global int *stack, int start, int width, int top, int bottom) {
    int count = 0;
    map[stack[count++] = start] = STRONG;
    while (count) {
        int i = stack[--count], y = (uint)i / width, x = i - y * width;
        int left = x > 0, right = x < width - 1;
        for (int row = i - (y > top ? width : 0); row <= i + (y < bottom - 1 ? width : 0);
             row += width)
            for (int j = row - left; j <= row + right; j++)
                if (map[j] == WEAK)
                    map[stack[count++] = j] = STRONG;
    }
}

/* Flood-fills within rows `top` to `bottom`, starting from the pixels `first` to `end`. */
INLINE void flood_from(global uchar *map, global int *stack, int first, int end, int width, int top,
                       int bottom) {
    for (int i = first; i < end; i += 8) {
        ulong weak = WEAK_BYTES(as_ulong(vload8(0, map + i)));
        while (weak) {
            int bit = 63 - clz(weak), j = i + bit / 8;
            weak ^= 1L << bit;
            if (j < end && map[j] == WEAK &&
                touches_strong(map, (uint)j % width, (uint)j / width, width, top, bottom))
                flood(map, stack, j, width, top, bottom);
        }
    }
}
#else
#define ROLLED _Pragma("unroll 1") /* for loops that rarely repeat */

/* Returns up to two earlier neighbours that the pixel `i` must be joined to, or `i` in place
 * of each. The flags say which neighbours are there. Neighbours that touch each other are already
 * joined, so one link serves for all of them. */
INLINE int2 links_of(int i, int pitch, bool left, bool up_left, bool up, bool up_right) {
    int first = up ? i - pitch : left ? i - 1 : up_left ? i - pitch - 1 : i;
    int second = up_right && !up ? i - pitch + 1 : i;
    return first == i ? (int2)(second, i) : (int2)(first, second);
}

/* Few pixels are weak, so they are put in a list that the work-items share evenly. Bit 8 * b + q of
 * `found` stands for byte b of quad q, which is pixel `first` + q * `step` + b. */
INLINE void list_weak(uint found, int first, int step, local ushort *weak, local int *count) {
    for (int next = found ? atomic_add(count, popcount(found)) : 0; found; next++) {
        uint bit = 31 - clz(found);
        found ^= 1u << bit;
        weak[next] = first + bit % 8 * step + bit / 8;
    }
}

/* Only the later node needs to be a root, and it is usually a step or two from one. Trying that
 * first saves several loads in a row. Long paths are left to `unite`, which shortens them. */
INLINE void unite_across_tiles(global int *parents, int a, int b) {
    ROLLED
    for (int step = 0; step < 4 && a != b; step++) {
        int later = max(a, b);
        b = min(a, b);
        a = atomic_cmpxchg(&parents[later], later, b);
        a = a == later ? b : a;
    }
    if (a != b)
        unite(parents, a, b);
}

INLINE int parent_of(global const uchar *map, global const int *parents, int pixel) {
    return map[pixel] == STRONG ? MARKED : parents[pixel];
}

/* Copies 16 pixels, or only `count` if that is less, with 0 in place of the weak ones. Returns
 * those in the form that list_weak takes. */
INLINE uint copy_strong(global const uchar *input, global uchar *output, int count) {
    if (count >= 16) {
        uint4 quads = *(global const uint4 *)input, weak = quads & ~(quads >> 1) & 0x01010101u;
        *(global uint4 *)output = quads ^ weak;
        return weak.x | weak.y << 1 | weak.z << 2 | weak.w << 3;
    }
    uint found = 0;
    ROLLED
    for (int i = 0; i < count; i++) {
        output[i] = input[i] == STRONG ? STRONG : 0;
        found |= (uint)(input[i] == WEAK) << (i % 4 * 8 + i / 4);
    }
    return found;
}

/* Two nodes follow their parents together, so that their loads overlap. */
INLINE int2 find_both(global const int *parents, int2 nodes) {
    for (bool moves = true; moves;) {
        int2 before = nodes;
        nodes.x = nodes.x == MARKED ? MARKED : parents[nodes.x];
        nodes.y = nodes.y == MARKED ? MARKED : parents[nodes.y];
        moves = (nodes.x != before.x && nodes.x != MARKED) ||
                (nodes.y != before.y && nodes.y != MARKED);
    }
    return nodes;
}
#endif

/* == start == */
#if SERIAL
typedef int TileMemory;

INLINE void run_on_tile(const Site *site, global uchar *map, local TileMemory *memory) {
    int width = site->launch->width, height = site->launch->height;
    int top = band_top(get_group_id(0), height), bottom = band_top(get_group_id(0) + 1, height);
    flood_from(map, site->BUFFER(links) + top * width, top * width, bottom * width, width, top,
               bottom);
}
#else
/* In local memory a tile has empty cells around it: a row above, a row below, and a quad (four
 * cells) between each row and the next. */
#define MAP_PITCH (TILE_WIDTH + 4)
#define QUADS_IN_MAP (MAP_PITCH / 4 * (TILE_HEIGHT + 2) + 1)
#define ITEMS (GROUP_X * GROUP_Y)
#define QUADS_ACROSS (TILE_WIDTH / 4u)
#define ROWS_PER_ITEM (QUADS_ACROSS * TILE_HEIGHT / ITEMS) /* a multiple of 3 */
#if ITEMS < TILE_WIDTH / 4
#error hysteresis needs work-groups of at least 16 work-items
#endif
#define FOR_WEAK_CELLS(i) ROLLED for (int i = ITEM; i < memory->count; i += ITEMS)

/* The parts of an entry in the list of weak pixels. */
#define CELL 0xfff
#define LINKS_UP_RIGHT 0x1000
#define TOUCHES_STRONG 0x2000

typedef struct {
    int parents[4 * QUADS_IN_MAP], count;
    uint map[QUADS_IN_MAP];
    ushort weak[TILE_WIDTH * TILE_HEIGHT];
} TileMemory;

/* These do not compile if the tile is too large. */
typedef char TileMemoryFits[sizeof(TileMemory) <= TILE_MEMORY_BYTES ? 1 : -1];
typedef char CellsFit[4 * QUADS_IN_MAP <= CELL ? 1 : -1];

INLINE int pixel_of(const Site *site, uint cell) {
    return (TILE_TOP + cell / MAP_PITCH - 1) * site->launch->width + TILE_LEFT + cell % MAP_PITCH -
           4;
}

/* Four pixels from (x, y) on. Those outside the frame are 0. */
INLINE uint load_quad(const Site *site, global const uchar *image, int x, int y) {
    int width = site->launch->width;
    bool inside = (x < width) & (y < site->launch->height);
    global const uchar *first = image + (uint)(y * width + x);
#if ALIGNED
    return inside ? *(global const uint *)first : 0;
#else
    uint quad = 0;
    UNROLL
    for (int i = 0; i < 4; i++)
        quad |= (uint)(inside && x + i < width ? first[i] : 0) << 8 * i;
    return quad;
#endif
}

INLINE void load_tile(const Site *site, global const uchar *image, local TileMemory *memory) {
    int column = ITEM % QUADS_ACROSS * 4, row = ITEM / QUADS_ACROSS * ROWS_PER_ITEM;
    uint first = (row + 1) * MAP_PITCH + 4 + column, quads[ROWS_PER_ITEM];
    UNROLL
    for (int i = 0; i < ROWS_PER_ITEM; i++)
        quads[i] = load_quad(site, image, TILE_LEFT + column, TILE_TOP + row + i);
    barrier_before_branch();
    if (ITEM == 0)
        memory->count = 0;
    for (int i = ITEM; i < MAP_PITCH / 4; i += ITEMS)
        memory->map[i] = memory->map[QUADS_IN_MAP - 1 - i] = 0;
    for (int i = ITEM; i <= TILE_HEIGHT; i += ITEMS)
        memory->map[(i + 1) * (MAP_PITCH / 4)] = 0;
    UNROLL
    for (int i = 0; i < ROWS_PER_ITEM; i++)
        memory->map[first / 4 + i * (MAP_PITCH / 4)] = quads[i];
    barrier_before_branch();
    UNROLL
    for (int i = 0; i < ROWS_PER_ITEM; i += 3)
        list_weak(WEAK_BYTES(quads[i]) | WEAK_BYTES(quads[i + 1]) << 1 |
                      WEAK_BYTES(quads[i + 2]) << 2,
                  first + i * MAP_PITCH, MAP_PITCH, memory->weak, &memory->count);
}

INLINE bool touches_strong(local const uchar *at) {
    return (at[-MAP_PITCH - 1] | at[-MAP_PITCH] | at[-MAP_PITCH + 1] | at[-1] | at[1] |
            at[MAP_PITCH - 1] | at[MAP_PITCH] | at[MAP_PITCH + 1]) == STRONG;
}

/* Most pixels have one link at most, which needs no atomic operation. Returns the cell's entry. */
INLINE int set_first_link(local const uchar *map, local int *parents, int cell) {
    int2 links = links_of(cell, MAP_PITCH, map[cell - 1] == WEAK, map[cell - MAP_PITCH - 1] == WEAK,
                          map[cell - MAP_PITCH] == WEAK, map[cell - MAP_PITCH + 1] == WEAK);
    parents[cell] = links.x;
    return cell | (links.y != cell) * LINKS_UP_RIGHT | touches_strong(map + cell) * TOUCHES_STRONG;
}

/* The later node takes the earlier one as its parent. If it had a parent already, that is united
 * with the earlier node in turn. This is quicker than searching for both roots, but can make long
 * paths, so it suits only a tile. */
INLINE void unite_in_tile(local int *parents, int a, int b) {
    ROLLED
    while (a != b) {
        int later = max(a, b);
        b = min(a, b);
        a = atomic_min(&parents[later], b);
        a = a == later ? b : a;
    }
}

/* Makes the root the cell's parent. Each step also shortens the paths of other work-items. */
INLINE int attach_to_root(volatile local int *parents, int cell) {
    int root = cell;
    ROLLED
    for (int next = parents[root]; next != root; next = parents[root])
        parents[cell] = root = next;
    return root;
}

/* Makes each weak pixel strong, or links it to the root of its set within the tile. */
INLINE void run_on_tile(const Site *site, global uchar *image, local TileMemory *memory) {
    local uchar *map = (local uchar *)memory->map;
    local int *parents = memory->parents;
    local ushort *weak = memory->weak;
    load_tile(site, image, memory);
    barrier_before_branch();
    FOR_WEAK_CELLS (i)
        weak[i] = set_first_link(map, parents, weak[i]);
    barrier_before_branch();
    FOR_WEAK_CELLS (i)
        if (weak[i] & LINKS_UP_RIGHT)
            unite_in_tile(parents, parents[weak[i] & CELL], (weak[i] & CELL) - MAP_PITCH + 1);
    barrier_before_branch();
    FOR_WEAK_CELLS (i) {
        int entry = weak[i], root = attach_to_root(parents, entry & CELL);
        if (entry & TOUCHES_STRONG)
            map[root] = STRONG;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    global int *links = site->BUFFER(links);
    FOR_WEAK_CELLS (i) {
        int cell = weak[i] & CELL, root = parents[cell];
        if (map[root] == STRONG)
            image[pixel_of(site, cell)] = STRONG;
        else
            links[pixel_of(site, cell)] = pixel_of(site, root);
    }
}
#endif

/* == join == */
KERNEL {
    ENTER_FRAME;
    int width = launch.width;
#if SERIAL
    for (int band = 1; get_group_id(0) == 0 && band < get_num_groups(0); band++) {
        int boundary = band_top(band, launch.height);
        flood_from((global uchar *)input, BUFFER(links), max(boundary - 1, 0) * width,
                   min(boundary + 1, launch.height) * width, width, 0, launch.height);
    }
#else
    /* The tile's top row, then its left and right columns, join their neighbours in other tiles. */
    for (int i = ITEM; i < TILE_WIDTH + 2 * (TILE_HEIGHT - 1); i += GROUP_X) {
        bool top = i < TILE_WIDTH;
        int column = top ? i : i % 2 * (TILE_WIDTH - 1);
        int x = TILE_LEFT + column, y = TILE_TOP + (top ? 0 : (i - TILE_WIDTH) / 2 + 1);
        if (x >= width || y >= launch.height)
            continue;
        bool left = x > 0, up = y > 0, right = x < width - 1;
        bool first = column == 0, last = column == TILE_WIDTH - 1;
        uint pixel = y * width + x, above = pixel - up * width;
        int2 links = links_of(pixel, width, first & left & (input[pixel - left] != 0),
                              (top | first) & up & left & (input[above - left] != 0),
                              top & up & (input[above] != 0),
                              (top | last) & up & right & (input[above + right] != 0));
        if (!input[pixel])
            continue;
        ROLLED
        for (; links.x != pixel; links = (int2)(links.y, pixel))
            unite_across_tiles(BUFFER(links), parent_of(input, BUFFER(links), pixel),
                               parent_of(input, BUFFER(links), links.x));
    }
#endif
}

/* == settle == */
KERNEL {
    ENTER_FRAME;
#if SERIAL
    int first = band_top(get_group_id(0), launch.height) * launch.width;
    int end = band_top(get_group_id(0) + 1, launch.height) * launch.width;
    for (; first + 16 <= end; first += 16)
        vstore16(as_uchar16(vload16(0, input + first) == (uchar)STRONG), 0, output + first);
    for (; first < end; first++)
        output[first] = input[first] == STRONG ? STRONG : 0;
#else
    local int count;
    local ushort weak[16 * GROUP_X];
    int start = get_group_id(0) * 16 * GROUP_X, first = start + 16 * ITEM;
    int end = launch.width * launch.height;
    if (ITEM == 0)
        count = 0;
    uint found = copy_strong(input + first, output + first, end - first);
    barrier_before_branch();
    list_weak(found, 16 * ITEM, 4, weak, &count);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    ROLLED
    for (int i = ITEM; i < count; i += 2 * GROUP_X) {
        int2 pixels = start + (int2)(weak[i], weak[i + GROUP_X < count ? i + GROUP_X : i]);
        int2 roots = find_both(BUFFER(links), pixels);
        if (roots.x == MARKED)
            output[pixels.x] = STRONG;
        if (roots.y == MARKED)
            output[pixels.y] = STRONG;
    }
#endif
}
