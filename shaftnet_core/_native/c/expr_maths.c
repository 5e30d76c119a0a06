/* The maths functions of formulas. They use only + - * /, which IEEE 754 fixes, so every platform
 * gives the same bits. Each reduces its argument to a short range, where a polynomial is fitted.
 * A result is within 2 units in its last place, and NaN in any argument gives NaN. */

#ifndef SN_EXPR_MATHS_C
#define SN_EXPR_MATHS_C

#include "expr_coefficients.h"

#define SN_TWO_TO_52 4503599627370496.0
#define SN_SIGN_BIT ((uint64_t)1 << 63)
#define SN_HIDDEN_BIT ((uint64_t)1 << 52)
#define SN_INFINITY sn_from_bits((uint64_t)0x7ff << 52)
#define SN_NAN sn_from_bits((uint64_t)0xfff << 51)
#define SN_POLYNOMIAL(terms, x) sn_polynomial(terms, sizeof terms / sizeof *terms, x)

/* ---- The bits of a double. ---- */

typedef union {
    double value;
    uint64_t bits;
} sn_double_bits;

static inline uint64_t sn_bits(double value) { return (sn_double_bits){.value = value}.bits; }

static inline double sn_from_bits(uint64_t bits) { return (sn_double_bits){.bits = bits}.value; }

static inline double sn_with_sign(double size, double sign) {
    return sn_from_bits((sn_bits(size) & ~SN_SIGN_BIT) | (sn_bits(sign) & SN_SIGN_BIT));
}

static inline double sn_two_to(int32_t n) { return sn_from_bits((uint64_t)(n + 1023) << 52); }

/* x 2^n, in two steps since 2^n may be no double */
static inline double sn_times_two_to(double x, int32_t n) {
    return x * sn_two_to(n / 2) * sn_two_to(n - n / 2);
}

/* |x| = significand 2^exponent */
static inline uint64_t sn_significand(double x, int32_t *exponent) {
    const int32_t biased = (int32_t)(sn_bits(x) >> 52 & 0x7ff);
    *exponent = (biased ? biased : 1) - 1075;
    return (sn_bits(x) & (SN_HIDDEN_BIT - 1)) | (biased ? SN_HIDDEN_BIT : 0);
}

/* ---- Numbers of twice the precision, each the sum of two doubles. ---- */

typedef struct {
    double high, low;
} sn_wide;

static inline sn_wide sn_wide_of(const double *pieces) { return (sn_wide){pieces[0], pieces[1]}; }

static inline sn_wide sn_wide_negated(sn_wide a) { return (sn_wide){-a.high, -a.low}; }

/* Knuth's sum and Dekker's product lose nothing. */
static inline sn_wide sn_exact_sum(double a, double b) {
    const double sum = a + b, from_b = sum - a;
    return (sn_wide){sum, (a - (sum - from_b)) + (b - from_b)};
}

static inline double sn_upper_half(double a) {
    const double spread = a * 134217729.0; /* 2^27 + 1 */
    return spread - (spread - a);
}

static inline sn_wide sn_exact_product(double a, double b) {
    const double a1 = sn_upper_half(a), a2 = a - a1, b1 = sn_upper_half(b), b2 = b - b1;
    const double product = a * b;
    return (sn_wide){product, a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2};
}

static sn_wide sn_wide_sum(sn_wide a, sn_wide b) {
    const sn_wide sum = sn_exact_sum(a.high, b.high);
    return sn_exact_sum(sum.high, sum.low + (a.low + b.low));
}

static inline sn_wide sn_wide_plus(sn_wide a, double b) { return sn_wide_sum(a, (sn_wide){b, 0}); }

static sn_wide sn_wide_product(sn_wide a, sn_wide b) {
    const sn_wide product = sn_exact_product(a.high, b.high);
    return (sn_wide){product.high, product.low + (a.high * b.low + a.low * b.high)};
}

static sn_wide sn_wide_quotient(sn_wide a, sn_wide b) {
    const double first = a.high / b.high;
    const sn_wide back = sn_exact_product(first, b.high);
    return sn_exact_sum(first, (a.high - back.high - back.low + a.low - first * b.low) / b.high);
}

static inline double sn_polynomial(const double *terms, size_t count, double x) {
    double sum = terms[0];
    for (size_t i = 1; i < count; i++) sum = sum * x + terms[i];
    return sum;
}

/* ---- Whole numbers and remainders, which are exact. ---- */

/* Doubles from 2^52 on are whole, so adding it rounds, with ties to even. */
static double sn_round(double x) {
    if (!(sn_abs(x) < SN_TWO_TO_52)) return x;
    const double shift = sn_with_sign(SN_TWO_TO_52, x);
    return x + shift - shift;
}

static double sn_round_down(double x) {
    const double nearest = sn_round(x);
    return nearest > x ? nearest - 1 : nearest;
}

/* As in Python, the result has the sign of y. */
static double sn_modulo(double x, double y) {
    if (!(sn_abs(x) < SN_INFINITY && sn_abs(y) > 0)) return SN_NAN;
    if (sn_abs(x) >= sn_abs(y)) {
        int32_t from, to;
        const uint64_t divisor = sn_significand(y, &to);
        uint64_t rest = sn_significand(x, &from) % divisor;
        /* Long division, by the 11 bits that a significand leaves free. */
        for (; from > to; from -= 11) rest = (rest << (from - to < 11 ? from - to : 11)) % divisor;
        x = sn_with_sign(sn_times_two_to((double)(int64_t)rest, to), x);
    }
    if (x == 0) return sn_with_sign(0, y);
    return (x < 0) == (y < 0) ? x : x + y;
}

/* ---- Exponentials and logarithms. ---- */

/* exp x = result 2^n, by x = n ln 2 + r with |r| <= ln 2 / 2 */
static sn_wide sn_reduced_exp(sn_wide x, int32_t *n) {
    const double whole = sn_round(x.high * (1 / sn_ln2[0]));
    const sn_wide r = sn_exact_sum(x.high - whole * sn_ln2[0], x.low - whole * sn_ln2[1]);
    const sn_wide head = sn_exact_sum(1, r.high);
    const double tail = r.high * r.high * SN_POLYNOMIAL(sn_exp_terms, r.high);
    *n = (int32_t)whole;
    return (sn_wide){head.high, head.low + r.low * head.high + tail};
}

static double sn_wide_exp(sn_wide x) {
    if (!(sn_abs(x.high) < 750)) return x.high < 0 ? 0 : x.high * SN_INFINITY;
    int32_t n;
    const sn_wide reduced = sn_reduced_exp(x, &n);
    return sn_times_two_to(reduced.high + reduced.low, n);
}

static double sn_exp(double x) { return sn_wide_exp((sn_wide){x, 0}); }

/* tanh x = (exp 2x - 1) / (exp 2x + 1) */
static double sn_tanh(double x) {
    if (!(sn_abs(x) > 1e-8)) return x;
    if (sn_abs(x) > 20) return sn_with_sign(1, x);
    int32_t n;
    const sn_wide grown = sn_reduced_exp((sn_wide){2 * sn_abs(x), 0}, &n);
    const double one = sn_two_to(-n);
    const sn_wide ratio = sn_wide_quotient(sn_wide_plus(grown, -one), sn_wide_plus(grown, one));
    return sn_with_sign(ratio.high, x);
}

/* x = (1 + result) 2^n, with 1 + result between the roots of 1/2 and 2 */
static double sn_reduce_for_log(double x, double *n) {
    const int is_tiny = x < 1e-300;
    int32_t exponent;
    const double m = (double)(int64_t)sn_significand(is_tiny ? x * SN_TWO_TO_52 : x, &exponent);
    const int32_t places = m > 1.4142135623730951 * SN_TWO_TO_52 ? 53 : 52;
    *n = exponent + places - 52 * is_tiny;
    return m * sn_two_to(-places) - 1;
}

/* log(1 + f) = 2 atanh s, where s = f / (2 + f), and so 2 s = f - s f */
static double sn_log(double x) {
    if (!(x > 0 && x < SN_INFINITY)) return x == 0 ? -SN_INFINITY : x > 0 ? x : SN_NAN;
    double n;
    const double f = sn_reduce_for_log(x, &n), s = f / (2 + f), z = s * s;
    const sn_wide head = sn_exact_sum(n * sn_ln2[0], f);
    return head.high + (head.low + n * sn_ln2[1] - s * (f - z * SN_POLYNOMIAL(sn_log_terms, z)));
}

/* The same to about 68 bits, since a power multiplies its error by up to 750. */
static sn_wide sn_wide_log(double x) {
    double n;
    const double f = sn_reduce_for_log(x, &n);
    const sn_wide s = sn_wide_quotient((sn_wide){f, 0}, sn_exact_sum(2, f));
    const sn_wide z = sn_wide_product(s, s);
    const double tail = z.high * SN_POLYNOMIAL(sn_long_log_terms, z.high);
    sn_wide sum = sn_wide_plus(sn_wide_of(sn_two_fifths), tail);
    sum = sn_wide_sum(sn_wide_product(sum, z), sn_wide_of(sn_two_thirds));
    sum = sn_wide_plus(sn_wide_product(sum, z), 2);
    return sn_wide_sum((sn_wide){n * sn_ln2[0], n * sn_ln2[1]}, sn_wide_product(sum, s));
}

/* |x|^y = exp(y log |x|) */
static double sn_power(double x, double y) {
    if (y == 2) return x * x;
    if (x != x || y != y) return SN_NAN;
    const double size = sn_abs(x);
    const int is_whole = sn_round(y) == y, is_odd = is_whole && sn_round(y / 2) != y / 2;
    if (x < 0 && size < SN_INFINITY && !is_whole) return SN_NAN;
    double result;
    if (y == 0 || size == 1)
        result = 1;
    else if (size == 0 || size == SN_INFINITY || sn_abs(y) > 1e20)
        result = (size > 1) == (y > 0) ? SN_INFINITY : 0;
    else
        result = sn_wide_exp(sn_wide_product(sn_wide_log(size), (sn_wide){y, 0}));
    return is_odd ? sn_with_sign(result, x) : result;
}

/* ---- Angles. ---- */

/* Payne and Hanek's reduction. Of x 2 / pi, only 2 bits before the point and 190 after it matter,
 * so the significand is multiplied by that window of 2 / pi, in words of 32 bits. */
static sn_wide sn_reduce_huge_angle(double x, uint32_t *quadrant) {
    enum { WORDS = 6 };
    int32_t exponent;
    const uint64_t significand = sn_significand(x, &exponent);
    const uint32_t *turns = sn_turns + (exponent + 62) / 32;
    const int32_t shift = 32 - (exponent + 62) % 32;
    uint32_t product[WORDS];
    uint64_t carry = 0;
    for (int32_t i = WORDS - 1; i >= 0; i--) {
        const uint64_t word = (uint32_t)(((uint64_t)turns[i] << 32 | turns[i + 1]) >> shift);
        const uint64_t lower = word * (uint32_t)significand + (uint32_t)carry;
        product[i] = (uint32_t)lower;
        carry = (carry >> 32) + (lower >> 32) + word * (significand >> 32);
    }
    const int64_t nearest = ((int64_t)product[0] + (1 << 29)) >> 30;
    sn_wide rest = {(double)(product[0] - (nearest << 30)) * sn_two_to(-30), 0};
    for (int32_t i = 1; i < WORDS; i++)
        rest = sn_wide_plus(rest, product[i] * sn_two_to(-30 - 32 * i));
    *quadrant = (uint32_t)nearest;
    return sn_wide_product(rest, sn_wide_of(sn_right_angle));
}

/* x = quadrant pi / 2 + result, for x >= 0, with |result| <= pi / 4 */
static sn_wide sn_reduce_angle(double x, uint32_t *quadrant) {
    if (x > 1.5e6) return sn_reduce_huge_angle(x, quadrant);
    const double *pieces = sn_right_angle_pieces, n = sn_round(x * (1 / sn_right_angle[0]));
    const sn_wide first = sn_exact_sum(x - n * pieces[0], -n * pieces[1]);
    const sn_wide second = sn_exact_sum(first.high, -n * pieces[2]);
    *quadrant = (uint32_t)n;
    return (sn_wide){second.high, first.low + second.low - n * pieces[3]};
}

/* sin(quadrant pi / 2 + r) */
static sn_wide sn_reduced_sin(sn_wide r, uint32_t quadrant) {
    const double x = r.high, z = x * x;
    sn_wide result;
    if (quadrant & 1) {
        const sn_wide head = sn_exact_sum(1, -z / 2);
        const double tail = z * z * SN_POLYNOMIAL(sn_cos_terms, z) - x * r.low;
        result = sn_exact_sum(head.high, head.low + tail);
    } else {
        result = sn_exact_sum(x, x * z * SN_POLYNOMIAL(sn_sin_terms, z) + r.low * (1 - z / 2));
    }
    return quadrant & 2 ? sn_wide_negated(result) : result;
}

static double sn_sin(double x) {
    if (!(sn_abs(x) < SN_INFINITY)) return SN_NAN;
    uint32_t quadrant;
    const sn_wide r = sn_reduce_angle(sn_abs(x), &quadrant);
    return sn_with_sign(1, x) * sn_reduced_sin(r, quadrant).high;
}

static double sn_cos(double x) {
    if (!(sn_abs(x) < SN_INFINITY)) return SN_NAN;
    uint32_t quadrant;
    const sn_wide r = sn_reduce_angle(sn_abs(x), &quadrant);
    return sn_reduced_sin(r, quadrant + 1).high;
}

static double sn_tan(double x) {
    if (!(sn_abs(x) < SN_INFINITY)) return SN_NAN;
    uint32_t quadrant;
    const sn_wide r = sn_reduce_angle(sn_abs(x), &quadrant);
    const sn_wide sine = sn_reduced_sin(r, quadrant), cosine = sn_reduced_sin(r, quadrant + 1);
    return sn_with_sign(1, x) * sn_wide_quotient(sine, cosine).high;
}

/* atan(a / b), for 0 <= a <= b. Past pi / 8 it is pi / 4 + atan((a - b) / (a + b)). */
static sn_wide sn_octant_angle(double a, double b) {
    const sn_wide diagonal = {sn_right_angle[0] / 2, sn_right_angle[1] / 2};
    if (a == b) return a == 0 ? (sn_wide){0, 0} : diagonal;
    if (a / b < 1e-9) return (sn_wide){a / b, 0};
    /* Exact products need room on both sides. */
    const double scale = sn_two_to(b > 1e100 ? -600 : b < 1e-100 ? 600 : 0);
    a *= scale, b *= scale;
    const int is_steep = a > 0.41421356237309503 * b;
    const sn_wide u = is_steep ? sn_wide_quotient(sn_exact_sum(a, -b), sn_exact_sum(a, b))
                               : sn_wide_quotient((sn_wide){a, 0}, (sn_wide){b, 0});
    const double z = u.high * u.high;
    const double tail = u.high * z * SN_POLYNOMIAL(sn_atan_terms, z) + u.low * (1 - z);
    const sn_wide angle = sn_exact_sum(u.high, tail);
    return is_steep ? sn_wide_sum(diagonal, angle) : angle;
}

static double sn_atan2(double y, double x) {
    if (x != x || y != y) return SN_NAN;
    const double rise = sn_abs(y), run = sn_abs(x);
    const sn_wide right = sn_wide_of(sn_right_angle), straight = {2 * right.high, 2 * right.low};
    sn_wide angle = sn_octant_angle(sn_min(rise, run), sn_max(rise, run));
    if (rise > run) angle = sn_wide_sum(right, sn_wide_negated(angle));
    if (sn_bits(x) & SN_SIGN_BIT) angle = sn_wide_sum(straight, sn_wide_negated(angle));
    return sn_with_sign(angle.high, y);
}

/* ---- Random numbers, as a hash of a seed and a counter, so that they have no state. ---- */

/* One step of SplitMix64 (Steele, Lea and Flood, 2014). */
static uint64_t sn_scramble(uint64_t bits) {
    bits += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

/* Above 0 and below 1. Each `draw` is independent of the others. */
static double sn_uniform(double seed, double counter, uint64_t draw) {
    if (seed != seed || counter != counter) return SN_NAN;
    const uint64_t key = sn_scramble(sn_scramble(sn_bits(seed + 0.0)) ^ sn_bits(counter + 0.0));
    return ((double)(int64_t)(sn_scramble(key + draw) >> 12) + 0.5) / SN_TWO_TO_52;
}

/* Box and Muller:  sqrt(-2 log u) cos(2 pi v) */
static double sn_normal(double seed, double counter) {
    const double radius = sn_sqrt(-2 * sn_log(sn_uniform(seed, counter, 1)));
    return radius * sn_cos(4 * sn_right_angle[0] * sn_uniform(seed, counter, 2));
}

#endif
