/* == bilinear == */
INLINE VEC(OUT) THIS(quarter)(VEC(SUM) sum) {
#if IS_REAL(IN)
    return sum * 0.25f;
#else
    return TO(OUT, (sum + (SUM)2) >> 2);
#endif
}

/* Beside green, a row has samples of one colour, which is near, and none of the far one. */
STEP {
    int colour = channel, blue_row = (Y ^ RED_Y) & 1;
    channel = 0; /* the mosaic's only one */
    VEC(short) on_green = ((TO(short, X) ^ (short)(RED_X ^ blue_row)) & (short)1) != (short)0;

    /* Each is four times a mean. */
    VEC(SUM) own = TAP(0, 0) * (SUM)4;
    VEC(SUM) across = TAP(-1, 0) + TAP(1, 0), down = TAP(0, -1) + TAP(0, 1);
    VEC(SUM) corners = (TAP(-1, -1) + TAP(-1, 1)) + (TAP(1, -1) + TAP(1, 1));
    VEC(OUT) green = THIS(quarter)(SELECT(SUM, on_green, own, across + down));
    VEC(OUT) near = THIS(quarter)(SELECT(SUM, on_green, across + across, own));
    VEC(OUT) far = THIS(quarter)(SELECT(SUM, on_green, down + down, corners));
    return colour == 1 ? green : (colour == 2) == blue_row ? near : far;
}

/* == ring == */
/* The border does the work. */
STEP {
    return AT(0, 0);
}
