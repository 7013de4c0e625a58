/* Double precision in integer arithmetic, because not every device has `double`. Each operation
 * rounds as IEEE 754 does, so a few numbers for each frame can equal numpy's bit for bit. There are
 * no infinities and no NaN. */

/* The value is mantissa * 2^exponent. The mantissa is 0, or its magnitude has exactly 53 bits. */
typedef struct {
    long mantissa;
    int exponent;
} SoftDouble;

/* `value` / 2^shift, rounded to the nearest integer, and halves to even. `shift` is positive. */
INLINE long shift_rounding(long value, int shift) {
    return (value + (1L << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
}

/* `value` * 2^exponent, where the magnitude of `value` is well under 2^63. */
INLINE SoftDouble soft_scaled(long value, int exponent) {
    int excess = 11 - (int)clz(abs(value));
    long mantissa = excess > 0 ? shift_rounding(value, excess) : value * (1L << -excess);
    int carry = abs(mantissa) >> 53;
    return (SoftDouble){mantissa >> carry, value ? exponent + excess + carry : -10000};
}

#define soft_whole(value) soft_scaled(value, 0)

/* From the bits of a finite float or double. */
INLINE SoftDouble soft_unpack(ulong bits, int exponent_bits, int fraction_bits) {
    int field = bits >> fraction_bits & ((1 << exponent_bits) - 1);
    long magnitude = (bits & ((1L << fraction_bits) - 1)) | (long)(field != 0) << fraction_bits;
    return soft_scaled(bits >> (exponent_bits + fraction_bits) ? -magnitude : magnitude,
                       max(field, 1) + 1 - (1 << (exponent_bits - 1)) - fraction_bits);
}

#define soft_float(value) soft_unpack(as_uint(value), 8, 23)

/* The double that the host has copied into two parameters. */
#define SOFT_PARAMETER(index)                                                                      \
    soft_unpack(upsample((uint)PARAMETER((index) + 1).whole, (uint)PARAMETER(index).whole), 11, 52)

/* The bits of the double. For numbers that are not negative, they sort as the numbers do. */
INLINE long soft_bits(SoftDouble a) {
    long bits = ((long)max(a.exponent + 1074, 0) << 52) + abs(a.mantissa);
    return a.exponent < -1074 ? 0 : bits | (a.mantissa & LEAST(long));
}

/* The nearest float. */
INLINE float soft_to_float(SoftDouble a) {
    return ldexp((float)(int)shift_rounding(a.mantissa, 29), max(a.exponent + 29, -200));
}

/* Rounded down. A magnitude above 2^53 gives one of at least 2^52. */
INLINE long soft_floor(SoftDouble a) {
    return a.mantissa >> clamp(-a.exponent, 0, 63);
}

INLINE SoftDouble soft_negate(SoftDouble a) {
    return (SoftDouble){-a.mantissa, a.exponent};
}

/* In the operations below, bits that are dropped before rounding set the lowest bit that stays. */
INLINE long aligned_mantissa(SoftDouble a, int exponent) {
    int shift = min(exponent - a.exponent, 62);
    long value = a.mantissa * 256;
    return value >> shift | (long)((value & ((1L << shift) - 1)) != 0);
}

INLINE SoftDouble soft_add(SoftDouble a, SoftDouble b) {
    int exponent = max(a.exponent, b.exponent);
    return soft_scaled(aligned_mantissa(a, exponent) + aligned_mantissa(b, exponent), exponent - 8);
}

#define soft_subtract(a, b) soft_add(a, soft_negate(b))

INLINE SoftDouble soft_multiply(SoftDouble a, SoftDouble b) {
    ulong x = abs(a.mantissa) << 10, y = abs(b.mantissa) << 10;
    long product = mul_hi(x, y) | (ulong)(x * y != 0);
    return soft_scaled((a.mantissa ^ b.mantissa) < 0 ? -product : product,
                       a.exponent + b.exponent + 44);
}

/* `a` is not negative, and `b` is positive. */
INLINE SoftDouble soft_divide(SoftDouble a, SoftDouble b) {
    long quotient = 0, rest = a.mantissa;
    for (int bit = 0; bit < 57; bit++) {
        bool fits = rest >= b.mantissa;
        quotient = 2 * quotient + fits;
        rest = 2 * (fits ? rest - b.mantissa : rest);
    }
    return soft_scaled(quotient | (long)(rest != 0), a.exponent - b.exponent - 56);
}
