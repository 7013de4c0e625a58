/* == bits == */
STEP {
    VEC(uchar) bits = 0;
    UNROLL
    for (int i = 0; i < 8; i++)
        bits |= SELECT(uchar, AT(i, 0) != (IN)0, 1 << i, 0);
    int width = site->launch->input_width;
    return bits & SELECT(uchar, X == width / 8, (1 << width % 8) - 1, 255);
}
