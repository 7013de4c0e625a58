/* == outliers == */
STEP {
    MEDIAN_OF_NINE(median, SPACING);
    VEC(IN) own = AT(0, 0);
    VEC(SPAN) distance = TO(SPAN, MAX(own, median)) - TO(SPAN, MIN(own, median));
    return SELECT(OUT, distance > NUMBER(SPAN, 0), median, own);
}
