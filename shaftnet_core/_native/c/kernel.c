/* The whole kernel as one translation unit, lowest layer first. Every symbol is static unless
 * SN_API says otherwise, so that several FMUs link into one program. */

/* Fused multiply-adds would give each processor its own last digits. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__)
#pragma GCC optimize("fp-contract=off")
#endif

#include "kernel.h"
#include "arithmetic.h"
#include "workspace.h"

#include "layout.c"
#include "formula.c"
#include "outputs.c"
#include "factor.c"
#include "linear.c"
#include "pivot.c"
#include "interior.c"
#include "curve.c"
#include "follower.c"
#include "circle.c"
#include "flow.c"
#include "krylov.c"
#include "newton.c"
#include "outer.c"
#include "breakaway.c"
#include "problem.c"
#include "advance.c"
#include "observer.c"
#include "polling.c"
#include "tick.c"
#include "events.c"
#include "stages.c"
#include "precise.c"
#include "requests.c"
#include "mobility.c"
#include "shaft.c"
#include "start.c"
#include "step.c"
#include "batch.c"
