/* One work-item computes each pixel, and nothing is stored: a level computes the level below again
 * for each tap. This schedule is the simplest definition of a pass, including its borders. */

/* == head == */
typedef struct {
    SITE_FIELDS;
} Site;

/* == level == */
INLINE VEC(OUT) THIS(get)(const Site *site, int dx, int dy, int channel) {
#if STORED
    Site inside = *site;
    inside.x = locate(site->x + dx, site->launch->width, BORDER, PERIOD);
    inside.y = locate(site->y + dy, site->launch->height, BORDER, PERIOD);
    VEC(OUT) value = THIS(compute)(&inside, 0, 0, channel);
    bool moved = inside.x != site->x + dx || inside.y != site->y + dy;
    return BORDER == BORDER_ZERO && moved ? 0 : value;
#else
    return THIS(compute)(site, dx, dy, channel);
#endif
}

/* == pixel == */
INLINE void make_pixel(const Site *site, global uchar *output) {
    size_t index = (size_t)site->y * site->launch->width + site->x;
    UNROLL
    for (int channel = 0; channel < CHANNELS; channel++)
        ((global OUT *)output)[index * CHANNELS + channel] = THIS(compute)(site, 0, 0, channel);
}

/* == kernel == */
kernel void run(KERNEL_PARAMETERS) {
    ENTER_FRAME;
    Site site = {SITE_START, get_global_id(0), get_global_id(1)};
    if (site.x < launch.width && site.y < launch.height)
        make_pixel(&site, output);
}
