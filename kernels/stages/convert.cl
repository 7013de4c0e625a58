/* == plain == */
STEP {
    VEC(IN) value = AT(0, 0);
    return SATURATE(IN, value);
}

/* == scaled == */
STEP {
    VEC(float) value = MAD(TO(float, AT(0, 0)), NUMBER(float, 0), NUMBER(float, 1));
    return SATURATE(float, value);
}
