/* == above == */
/* Parameter 0 is the least value above the level. If the type has none, parameter 1 is 0. */
STEP {
    return SELECT(uchar, AT(0, 0) >= NUMBER(IN, 0), NUMBER(uchar, 1), 0);
}

/* == measured == */
STEP {
    return SELECT(uchar, ABOVE_LEVEL(AT(0, 0)), 255, 0);
}
