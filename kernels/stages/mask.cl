/* == invalid == */
/* Parameters 0 and 1 are the greatest and the least valid value. */
STEP {
    VEC(IN) own = AT(0, 0);
    VEC(OUT) fill = NUMBER(OUT, 2);
    VEC(OUT) value = SELECT(OUT, own > NUMBER(IN, 0), fill, TO(OUT, own));
    value = SELECT(OUT, own < NUMBER(IN, 1), fill, value);
#if MEASURED
    value = SELECT(OUT, ABOVE_LEVEL(own), fill, value);
#endif
#if HAS_MAP
    value = SELECT(OUT, IMAGE(map) != 0.0f, fill, value);
#endif
    return value;
}
