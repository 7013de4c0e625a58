/* == bilinear == */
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

/* == border == */
/* The step only copies. Its border mode, BORDER_INSET, replaces the outermost pixels. */
STEP {
    return AT(0, 0);
}
