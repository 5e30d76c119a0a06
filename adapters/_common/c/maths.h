/* Maths for the adapters. It rests on the kernel's, so every platform gives the same bits. */
#ifndef SN_MATHS_H
#define SN_MATHS_H

/* Fused multiply-adds would give each processor its own last digits. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__)
/* Its vectoriser fuses them even where contraction is off. */
#pragma GCC optimize("fp-contract=off", "no-tree-slp-vectorize")
#endif

#include "arithmetic.h"

/* No adapter calls all of these. */
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#endif
#include "expr_maths.c"
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

#define SN_HALF_TURN 3.141592653589793

static inline double sn_hypot(double x, double y) {
    const double squared = x * x + y * y;
    if (!SN_RARELY(squared > 1e300)) return sn_sqrt(squared);
    x *= 1e-160, y *= 1e-160;
    return 1e160 * sn_sqrt(x * x + y * y);
}

/* The kernel's polynomial after a plain reduction. It gives up a last bit for twice the speed. */
static inline double sn_atan(double x) {
    const double size = sn_abs(x);
    double base = 0, u = size;
    if (size > 2.414213562373095)
        base = SN_HALF_TURN / 2, u = -1 / size;
    else if (size > 0.41421356237309503)
        base = SN_HALF_TURN / 4, u = (size - 1) / (size + 1);
    else if (size < 1e-9)
        return x;
    const double z = u * u;
    return sn_with_sign(base + (u + u * z * SN_POLYNOMIAL(sn_atan_terms, z)), x);
}

#endif
