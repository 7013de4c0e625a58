/* IMAGE(name) is the value of a calibration image for the pixel at (X, Y). */
#undef IMAGE
#define IMAGE(name) THIS(read_image)(site, at_x, at_y, site->BUFFER(name))

/* Schedules also compute some pixels outside the frame, and do not use them. */
INLINE VEC(float)
    THIS(read_image)(const Site *site, int at_x, int at_y, global const float *image) {
    int step_x = PARAMETER(PLACEMENT + 1).whole, step_y = PARAMETER(PLACEMENT + 2).whole;
    int last_x = PARAMETER(PLACEMENT + 3).whole, last_y = PARAMETER(PLACEMENT + 4).whole;
    global const float *row = image + PARAMETER(PLACEMENT).whole + clamp(Y, 0, last_y) * step_y;
#if TURNED
    union {
        VEC(float) all;
        float lanes[LANES];
    } values;
    for (int lane = 0; lane < LANES; lane++)
        values.lanes[lane] = row[clamp(site->x + at_x + lane * LANE_STRIDE, 0, last_x) * step_x];
    return values.all;
#else
    return BY_LANES(GATHER)(float, row, site->x + at_x, LANE_STRIDE, 1);
#endif
}
