/* Small arithmetic that needs no C library, assertions, and the tolerances that stages share. */
#ifndef SN_ARITHMETIC_H
#define SN_ARITHMETIC_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define sn_abs __builtin_fabs
#define sn_sqrt __builtin_sqrt
#define SN_INLINED inline __attribute__((always_inline))
#define SN_NOT_INLINED __attribute__((noinline))
#define SN_RARELY(condition) __builtin_expect(condition, 0)
#else
#include <math.h>
#define sn_abs fabs
#define sn_sqrt sqrt
#define SN_INLINED inline
#define SN_NOT_INLINED
#define SN_RARELY(condition) (condition)
#endif

/* Before a loop of a few rounds, such as a row's entries. Unrolling it would cost more than it saves. */
#if defined(__clang__)
#define SN_SHORT_LOOP _Pragma("clang loop unroll(disable) vectorize(disable)")
#else
#define SN_SHORT_LOOP
#endif

/* A debug build (-DSN_DEBUG) checks the invariants. Any other build only checks their syntax. */
#ifdef SN_DEBUG
#include <assert.h>
#define SN_ASSERT assert
#else
#define SN_ASSERT(condition) ((void)sizeof(condition))
#endif

/* Relative tolerances: each is a fraction of the sum of the absolute values that made up a result.
 */
#define SN_LAST_BITS 4.5e-16 /* two units in the last place */
#define SN_ROUNDING 1e-14    /* a smaller result counts as zero */
#define SN_ACCURATE 1e-13    /* a larger residual asks for refinement */
#define SN_CANCELLED 1e-10   /* rows that agree this well are the same row */

/* Decaying values stop here, well above the denormals that slow a processor down. */
#define SN_TINY 1e-150
#define SN_HUGE 1e150

static inline double sn_min(double a, double b) { return a < b ? a : b; }

static inline double sn_max(double a, double b) { return a > b ? a : b; }

static inline double sn_clamp(double value, double low, double high) {
    return sn_min(sn_max(value, low), high);
}

static inline int sn_sign(double value) { return (value > 0) - (value < 0); }

static inline double sn_zero_below(double value, double threshold) {
    return sn_abs(value) <= threshold ? 0 : value;
}

static inline void sn_copy(double *to, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = from[i];
}

static inline void sn_clear(double *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = 0;
}

static inline double sn_dot(const double *a, const double *b, int32_t count) {
    double sum = 0;
    for (int32_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

/* How many of the rising `xs` are x or less, by bisection. */
static inline int32_t sn_count_up_to(const double *xs, int32_t count, double x) {
    int32_t low = 0, high = count;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (xs[middle] <= x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Straight lines between points of rising x, and flat past the ends. */
static inline double sn_interpolate(const double *xs, const double *ys, int32_t count, double x) {
    const int32_t above = sn_count_up_to(xs, count, x);
    if (above == 0 || above == count) return ys[above ? count - 1 : 0];
    const double share = (x - xs[above - 1]) / (xs[above] - xs[above - 1]);
    return ys[above - 1] + share * (ys[above] - ys[above - 1]);
}

#endif
