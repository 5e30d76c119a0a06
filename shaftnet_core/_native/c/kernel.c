/* The whole kernel as one translation unit, lowest layer first. Every symbol is static unless
 * SN_API says otherwise, so that several FMUs link into one program. */

/* Fused multiply-adds would give each processor its own last digits. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__)
/* Its vectoriser fuses them even where contraction is off. */
#pragma GCC optimize("fp-contract=off", "no-tree-slp-vectorize")
#endif

#include "kernel.h"
#include "arithmetic.h"
#include "workspace.h"

#include "layout.c"
#include "expr_maths.c"
#include "expr_table.c"
#include "expr_formula.c"
#include "linalg_factor.c"
#include "linalg_solve.c"
#include "linalg_gmres.c"
#include "solver_pivot.c"
#include "solver_interior.c"
#include "law_curve.c"
#include "law_follower.c"
#include "law_circle.c"
#include "law_nonlinear.c"
#include "solver_outer.c"
#include "solver_relax.c"
#include "solver_breakaway.c"
#include "solver_problem.c"
#include "step_advance.c"
#include "step_observer.c"
#include "step_euler.c"
#include "step_events.c"
#include "expr_delay.c"
#include "expr_ringing.c"
#include "expr_sample.c"
#include "step_sdirk.c"
#include "step_sampled.c"
#include "step_requests.c"
#include "coupling_mobility.c"
#include "coupling_shaft.c"
#include "step_first_outputs.c"
#include "step_start.c"
#include "step.c"
#include "batch.c"
