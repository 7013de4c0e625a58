/* == bilinear == */
#if LANES > 1 && (MOST(IN) == 255 || MOST(IN) == 65535)
/* CPUs have an instruction for this rounded mean, so the pixels need not be widened. */
INLINE VEC(OUT) THIS(mean_of_2)(VEC(IN) a, VEC(IN) b) {
    return TO(OUT, (TO(SUM, a) + TO(SUM, b) + (SUM)1) >> 1);
}

/* The mean of two means is 1 too high if their difference is odd and either was rounded up. */
INLINE VEC(OUT) THIS(mean_of_4)(VEC(IN) a, VEC(IN) b, VEC(IN) c, VEC(IN) d) {
    VEC(IN) first = THIS(mean_of_2)(a, b), second = THIS(mean_of_2)(c, d);
    return THIS(mean_of_2)(first, second) - (((a ^ b) | (c ^ d)) & (first - second) & (IN)1);
}

/* The same as below. */
STEP {
    int red_x = PARAMETER(0).whole, red_y = PARAMETER(1).whole;
    int colour = channel, blue_row = (Y ^ red_y) & 1;
    channel = 0; /* a mosaic has one channel */
    IN first_on_green = (site->x + at_x) ^ red_x ^ blue_row;
    VEC(IN) on_green = -((TO(IN, BY_LANES(LANE)()) ^ first_on_green) & (IN)1);
    VEC(IN) own = AT(0, 0), left = AT(-1, 0), right = AT(1, 0), up = AT(0, -1), down = AT(0, 1);
    VEC(OUT) corners = THIS(mean_of_4)(AT(-1, -1), AT(-1, 1), AT(1, -1), AT(1, 1));
    VEC(OUT) green = SELECT(IN, on_green, own, THIS(mean_of_4)(left, right, up, down));
    VEC(OUT) near = SELECT(IN, on_green, THIS(mean_of_2)(left, right), own);
    VEC(OUT) far = SELECT(IN, on_green, THIS(mean_of_2)(up, down), corners);
    return colour == 1 ? green : (colour == 2) == blue_row ? near : far;
}
#else
INLINE VEC(OUT) THIS(quarter)(VEC(SUM) sum) {
#if IS_REAL(IN)
    return sum * 0.25f;
#else
    return TO(OUT, (sum + (SUM)2) >> 2);
#endif
}

/* Each row has green samples and samples of one other colour, called `near`. The third colour,
 * `far`, is only in the rows above and below. */
STEP {
    int red_x = PARAMETER(0).whole, red_y = PARAMETER(1).whole;
    int colour = channel, blue_row = (Y ^ red_y) & 1;
    channel = 0; /* a mosaic has one channel */
    VEC(short) on_green = ((TO(short, X) ^ (short)(red_x ^ blue_row)) & (short)1) != (short)0;

    /* Each is four times a mean. */
    VEC(SUM) own = TAP(0, 0) * (SUM)4;
    VEC(SUM) across = TAP(-1, 0) + TAP(1, 0), down = TAP(0, -1) + TAP(0, 1);
    VEC(SUM) corners = (TAP(-1, -1) + TAP(-1, 1)) + (TAP(1, -1) + TAP(1, 1));
    VEC(OUT) green = THIS(quarter)(SELECT(SUM, on_green, own, across + down));
    VEC(OUT) near = THIS(quarter)(SELECT(SUM, on_green, across + across, own));
    VEC(OUT) far = THIS(quarter)(SELECT(SUM, on_green, down + down, corners));
    return colour == 1 ? green : (colour == 2) == blue_row ? near : far;
}
#endif

/* == border == */
/* The step only copies. Its border mode, BORDER_INSET, replaces the outermost pixels. */
STEP {
    return AT(0, 0);
}
