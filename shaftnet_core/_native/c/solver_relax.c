/* What to do when Newton's method fails: it may cycle between regions, or stall at a kink where the
 * residual is least but not 0. Relaxation follows the residual instead, as the machine would:
 *     dx = gain (G(x) - x)
 * Each unknown has its own gain, which halves when its residual changes sign and grows otherwise.
 * That leads near a stable solution, from where Newton's method is tried again. */

enum { SN_RELAXED_ROUNDS = 100, SN_RETRIED_ROUNDS = 15 };

#define SN_FIRST_GAIN 0.25
#define SN_LEAST_GAIN 1e-3
/* A gear that all but locks itself needs a large gain. A nonlinear row never takes more than 1. */
#define SN_MOST_GAIN 1e6
#define SN_RUNAWAY_BOUND 1e100

/* `gain` carries the sign of the last residual. */
static double sn_relaxed_step(double *gain, double residual, double most) {
    const double last = sn_abs(*gain);
    const double next = residual * *gain < 0 ? last / 2 : sn_clamp(1.5 * last, SN_LEAST_GAIN, most);
    *gain = residual < 0 ? -next : next;
    return next * residual;
}

static void sn_relax_once(sn_kernel *k) {
    SN_EACH_ROW (i, k->followers) {
        sn_live_row *live = &k->live_rows[i];
        const double wanted = sn_implied_bound(k, i), carried = sn_abs(k->motion.torque[i]);
        /* A bound that is not reached has no effect, so it may fall at once. */
        const double bound = sn_min(live->high, sn_max(carried, wanted));
        const double step = sn_relaxed_step(&live->last_factor, wanted - bound, SN_MOST_GAIN);
        sn_set_bound(live, sn_max(sn_floor(k, i), bound + step));
    }
    SN_EACH_ROW (i, k->circles)
        sn_change_circle(k, i, sn_circle_scale(k, i) * sn_circle_residual(k, i));
    for (int32_t c = 0; c < k->model->curve_count; c++) {
        sn_piece *piece = &k->pieces[c];
        const double miss = sn_curve_end_speed(k, c) - piece->anchor;
        const double step =
            sn_is_steep(piece) ? sn_relaxed_step(&piece->gain, miss, SN_MOST_GAIN) : miss;
        sn_move_anchor(k, c, piece->anchor + step);
    }
    for (int32_t f = 0; f < k->model->nonlinear_count; f++) {
        sn_evaluate_tangent(k, f, k->motion.change);
        sn_relinearise(k, f);
        sn_move_nonlinear(k, f, sn_relaxed_step(&k->tangents[f].gain, sn_mismatch(k, f), 1));
    }
}

/* The unknowns start where the last tick left them. */
static void sn_start_limits(sn_kernel *k) {
    SN_EACH_ROW (i, k->followers)
        sn_set_bound(&k->live_rows[i], sn_max(sn_floor(k, i), k->rows[i].warm_start));
    SN_EACH_ROW (i, k->circles) sn_start_circle(k, i);
    sn_start_nonlinear(k);
    sn_start_curves(k);
}

/* No other unknowns help where rigid rows contradict each other, or the numbers are too extreme. */
static int sn_is_hopeless(const sn_kernel *k) {
    return k->inconsistent[SN_RIGID] || !sn_torques_balance(k);
}

/* The bound of a jammed follower grows for ever, and would end by overpowering a one-sided row. */
static int sn_bound_runs_away(const sn_kernel *k) {
    SN_EACH_ROW (i, k->followers)
        if (k->live_rows[i].high > SN_RUNAWAY_BOUND) return 1;
    return 0;
}

static int sn_relax_and_retry(sn_kernel *k) {
    if (sn_is_hopeless(k)) return 0;
    sn_start_limits(k);
    SN_EACH_ROW (i, k->followers) k->live_rows[i].last_factor = SN_FIRST_GAIN;
    for (int32_t c = 0; c < k->model->curve_count; c++) k->pieces[c].gain = SN_FIRST_GAIN;
    for (int32_t f = 0; f < k->model->nonlinear_count; f++) k->tangents[f].gain = SN_FIRST_GAIN;
    for (int32_t round = 0; round < SN_RELAXED_ROUNDS; round++) {
        if (!sn_solve_convex(k) || sn_is_hopeless(k)) return 0;
        sn_relax_once(k);
        if (sn_bound_runs_away(k)) return 0;
    }
    return sn_run_outer_loop(k, SN_RETRIED_ROUNDS);
}

/* Call sn_start_limits first. Returns whether k->motion meets every law. A driven part can jam a
 * follower so that no solution exists. The followers' bounds then stay at their floors. */
static int sn_solve_laws(sn_kernel *k) {
    const int32_t follower_count = k->followers.count;
    const int32_t rounds = SN_OUTER_ROUNDS * (k->model->nonlinear_count ? 2 : 1);
    if (sn_run_outer_loop(k, rounds) || sn_relax_and_retry(k)) return !sn_is_hopeless(k);

    if (follower_count) {
        for (int32_t n = 0; n < follower_count; n++)
            sn_set_bound(&k->live_rows[k->followers.rows[n]], sn_floor(k, k->followers.rows[n]));
        k->followers.count = 0;
        sn_start_nonlinear(k);
        sn_start_curves(k);
        sn_run_outer_loop(k, rounds);
        k->followers.count = follower_count;
    }
    for (int32_t round = 0; round < SN_OUTER_ROUNDS && sn_relieve_circles(k); round++)
        sn_solve_convex(k);
    return 0;
}
