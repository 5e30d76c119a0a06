/* The outer loop round the convex solve, for the laws that are not a fixed pair of bounds.
 *
 * Its unknowns x are the bounds of sliding followers, the extra compliances of sliding friction
 * circles, the anchors of steep curves, and the torques of nonlinear rows. A convex solve with
 * given x implies new values G(x), and the loop looks for x = G(x):
 *     fixed-point step:  dx = G(x) - x
 *     Newton's step:     (I - G') dx = G(x) - x
 * G is smooth only within a region, in which no row switches and no curve leaves its piece. When
 * Newton's method is slow, its steps are cut so that they cross one region at a time.
 */

enum { SN_UNDAMPED_ROUNDS = 6, SN_CAUTIOUS_FROM = 30 };

/* Each unknown is scaled by its size, but by at least this fraction of the largest of its kind. */
#define SN_LEAST_SCALE 1e-3

/* A gear on the verge of self-locking makes Newton's matrix singular. This shift of the diagonal
 * makes the step of its friction bound large but finite, with the sign of the residual, so that the
 * bound moves on to where the gear holds. */
#define SN_DIAGONAL_SHIFT 1e-9

/* A smaller residual may only reflect that the nonlinear rows have not yet converged. */
#define SN_DRIFT 1e-3

/* `residual` is in units of `scale`. The step starts out as the fixed-point step. */
static void sn_add_unknown(sn_outer *outer, int kind, int32_t index, double scale,
                           double residual) {
    outer->residual[outer->count] = outer->step[outer->count] = residual;
    outer->unknowns[outer->count++] = (sn_unknown){kind, index, scale};
    outer->kinds |= kind;
}

static void sn_gather_unknowns(sn_kernel *k) {
    sn_outer *outer = &k->outer;
    double least_scale = 0;
    outer->count = outer->kinds = 0;
    /* An unloaded follower's torques are all rounding, and must not steer the others. */
    for (int32_t j = 0; j < k->model->dof_count; j++)
        least_scale = sn_max(least_scale, SN_CANCELLED * k->masses[j].torque_size);
    SN_EACH_ROW (i, k->followers)
        least_scale = sn_max(least_scale, SN_LEAST_SCALE * sn_implied_bound(k, i));
    SN_EACH_ROW (i, k->followers) {
        const double bound = k->live_rows[i].high, wanted = sn_implied_bound(k, i);
        const double scale = wanted + bound + least_scale;
        if (sn_follower_is_unknown(k, i))
            sn_add_unknown(outer, SN_BOUND, i, scale, (wanted - bound) / scale);
    }
    SN_EACH_ROW (i, k->circles)
        if (sn_circle_is_unknown(k, i))
            sn_add_unknown(outer, SN_COMPLIANCE, i, sn_circle_scale(k, i),
                           sn_circle_residual(k, i));
    for (int32_t c = 0; c < k->model->curve_count; c++) {
        if (!sn_is_steep(&k->pieces[c])) continue;
        const double speed = sn_curve_end_speed(k, c), anchor = k->pieces[c].anchor;
        const double scale = sn_abs(speed) + sn_abs(anchor) + SN_LEAST_SCALE * sn_curve_width(k, c);
        sn_add_unknown(outer, SN_ANCHOR, c, scale, (speed - anchor) / scale);
    }
    least_scale = 0;
    for (int32_t f = 0; f < k->model->nonlinear_count; f++)
        least_scale = sn_max(least_scale, SN_LEAST_SCALE * sn_nonlinear_scale(k, f));
    for (int32_t f = 0; f < k->model->nonlinear_count; f++) {
        const double scale = sn_nonlinear_scale(k, f) + least_scale;
        sn_add_unknown(outer, SN_TORQUE, f, scale, sn_mismatch(k, f) / scale);
        sn_relinearise(k, f);
    }
    SN_ASSERT(outer->count <= sn_unknown_limit(k->model));
}

/* k->trial = the solution's response to this step of the unknowns, if no row switches. */
static void sn_respond_to_unknowns(sn_kernel *k, const double *step) {
    sn_load *load = sn_empty_trial_load(k);
    for (int32_t u = 0; u < k->outer.count; u++) {
        const sn_unknown *unknown = &k->outer.unknowns[u];
        const int32_t i = unknown->index;
        const double amount = step[u] * unknown->scale;
        if (unknown->kind == SN_BOUND)
            load->known[i] = k->live_rows[i].active_bound * amount;
        else if (unknown->kind == SN_COMPLIANCE)
            sn_load_circle(k, i, amount, load);
        else if (unknown->kind == SN_TORQUE)
            load->known[k->model->nonlinear_rows[i].row] = amount;
        else
            load->force[k->model->curves[i].dof] =
                (k->pieces[i].slope - k->pieces[i].implicit_slope) * amount;
    }
    sn_solve_for_load(k, load, &k->trial);
}

/* product = (I - G') step, which is how far the step lowers the residuals */
static void sn_apply_newton_matrix(sn_kernel *k, const double *step, double *product) {
    sn_respond_to_unknowns(k, step);
    for (int32_t u = 0; u < k->outer.count; u++) {
        const sn_unknown *unknown = &k->outer.unknowns[u];
        const int32_t i = unknown->index;
        if (unknown->kind == SN_BOUND)
            product[u] =
                (1 + SN_DIAGONAL_SHIFT) * step[u] - sn_bound_response(k, i) / unknown->scale;
        else if (unknown->kind == SN_COMPLIANCE)
            product[u] = k->outer.damping * step[u] - sn_circle_response(k, i);
        else if (unknown->kind == SN_TORQUE)
            product[u] = sn_nonlinear_response(k, i) / unknown->scale;
        else
            product[u] = step[u] - k->trial.change[k->model->curves[i].dof] / unknown->scale;
    }
}

/* The fraction of k->trial at which this row reaches or leaves a bound. */
static double sn_share_to_switch(const sn_kernel *k, int32_t row) {
    const sn_live_row *live = &k->live_rows[row];
    if (live->active_bound) {
        const double closing = -live->active_bound * sn_row_times(k, row, k->trial.change);
        if (closing <= SN_ROUNDING * sn_row_change_size(k, row)) return SN_UNLIMITED;
        return sn_max(sn_overrun(k, row), 0) / closing;
    }
    const double rate = k->trial.torque[row];
    if (sn_abs(rate) <= SN_ROUNDING * k->size.torque[row]) return SN_UNLIMITED;
    return sn_max(((rate > 0 ? live->high : live->low) - k->motion.torque[row]) / rate, 0);
}

/* The fraction of the step at which x leaves its present region. */
static double sn_share_to_next_region(sn_kernel *k) {
    const sn_outer *outer = &k->outer;
    double share = SN_UNLIMITED;
    sn_respond_to_unknowns(k, outer->step);
    sn_fill_sizes(k, &k->trial_load);
    sn_size_changes(k, &k->size);
    sn_size_torques(k, &k->size);
    SN_EACH_ROW (i, k->bounded) share = sn_min(share, sn_share_to_switch(k, i));
    for (int32_t u = 0; u < outer->count; u++) {
        const sn_unknown *unknown = &outer->unknowns[u];
        const int32_t i = unknown->index;
        const double amount = outer->step[u] * unknown->scale;
        if (unknown->kind == SN_BOUND && sn_bound_response(k, i) < 0)
            share =
                sn_min(share, (sn_floor(k, i) - sn_implied_bound(k, i)) / sn_bound_response(k, i));
        if (unknown->kind == SN_COMPLIANCE && amount < 0 && k->live_rows[i].extra_compliance > 0)
            share = sn_min(share, k->live_rows[i].extra_compliance / -amount);
        if (unknown->kind == SN_ANCHOR && amount != 0) {
            const sn_piece *piece = &k->pieces[i];
            share =
                sn_min(share, ((amount > 0 ? piece->to : piece->from) - piece->anchor) / amount);
        }
    }
    return share;
}

/* Many tyres that slide together make Newton's matrix nearly singular. Damping it in proportion to
 * the residual (Levenberg) steadies the step, and vanishes at the solution. */
static double sn_damping(const sn_outer *outer, int32_t round) {
    double worst = 0;
    for (int32_t u = 0; u < outer->count; u++) worst = sn_max(worst, sn_abs(outer->residual[u]));
    return round < SN_UNDAMPED_ROUNDS ? 0 : sn_min(worst, 1) / 2;
}

/* Whether Newton's step points against the residual, among the unknowns of these kinds: it then
 * leads to an unstable solution. An unknown that has converged drifts either way while others move,
 * so only residuals above `least` count. */
static int sn_root_is_unstable(const sn_outer *outer, int kinds, double least) {
    double along = 0, worst = 0;
    for (int32_t u = 0; u < outer->count; u++) {
        if (!(outer->unknowns[u].kind & kinds)) continue;
        along += outer->step[u] * outer->residual[u];
        worst = sn_max(worst, sn_abs(outer->residual[u]));
    }
    return worst > least && !(along > 0);
}

/* Stops just inside the next region, but goes at least as far as a fraction of the fixed-point
 * step. That fraction falls as the rounds go by. */
static void sn_stop_at_next_region(sn_outer *outer, double share, int32_t round) {
    const int32_t count = outer->count;
    const double past = share * (1 + 1e-6), least = round < 12 ? 1 : round < 24 ? 0.5 : 0.1;
    const int too_short = past * past * sn_dot(outer->step, outer->step, count) <
                          least * least * sn_dot(outer->residual, outer->residual, count);
    for (int32_t u = 0; u < count; u++)
        outer->step[u] = too_short ? least * outer->residual[u] : past * outer->step[u];
}

/* Takes this fraction of the fixed-point step, and turns off backtracking from it. */
static void sn_choose_fixed_point_step(sn_outer *outer, double share) {
    for (int32_t u = 0; u < outer->count; u++) outer->step[u] = share * outer->residual[u];
    outer->mismatch = 0;
}

/* Moves on to the next region instead of back to an unstable solution: along the residual in even
 * rounds, and against Newton's step in odd ones. Returns 1 if there is no next region. */
static int sn_leave_unstable_root(sn_kernel *k, int32_t round) {
    sn_outer *outer = &k->outer;
    for (int32_t u = 0; u < outer->count; u++)
        outer->step[u] = round % 2 ? -outer->step[u] : outer->residual[u];
    outer->mismatch = 0;
    const double share = sn_share_to_next_region(k);
    if (share >= SN_HUGE) return 1;
    sn_stop_at_next_region(outer, share, round);
    for (int32_t u = 0; u < outer->count; u++)
        if (outer->unknowns[u].kind == SN_TORQUE) outer->step[u] = 0;
    return 0;
}

/* Replaces the fixed-point step with a better one. Returns 1 if the bounds would grow for ever. */
static int sn_improve_step(sn_kernel *k, int32_t round) {
    sn_outer *outer = &k->outer;
    const int has_circles = outer->kinds & SN_COMPLIANCE, is_early = round < SN_UNDAMPED_ROUNDS;
    /* Newton's steps can cycle round a kink. An occasional fixed-point step breaks the cycle. */
    if (round >= SN_CAUTIOUS_FROM && round % 5 == 0 && !has_circles) {
        sn_choose_fixed_point_step(outer, 0.5);
        return 0;
    }
    outer->damping = sn_damping(outer, round);
    sn_gmres(k, sn_apply_newton_matrix);
    if (!is_early && sn_root_is_unstable(outer, SN_TORQUE, SN_DRIFT)) {
        sn_choose_fixed_point_step(outer, 1);
        return 0;
    }
    const double least = outer->kinds & SN_TORQUE ? SN_DRIFT : SN_ACCURATE;
    if (!has_circles && sn_root_is_unstable(outer, SN_BOUND | SN_ANCHOR, least))
        return sn_leave_unstable_root(k, round);
    if (outer->kinds == SN_TORQUE || (is_early && !(outer->kinds & SN_ANCHOR))) return 0;
    const double share = sn_share_to_next_region(k);
    if (share < 1) sn_stop_at_next_region(outer, share, round);
    return 0;
}

enum { SN_OUTER_ROUNDS = 60, SN_RUNAWAY_LIMIT = 3 };

/* The allowance for rounding can be far too wide, so it counts only after the first rounds. */
static int sn_limits_are_met(sn_kernel *k, int32_t round) {
    const int lenient = round > 1 && k->followers.count + k->model->nonlinear_count,
              late = round >= SN_OUTER_ROUNDS;
    int met = 1;
    if (lenient || late) sn_bound_rounding(k);
    SN_EACH_ROW (i, k->followers) met &= sn_follower_is_met(k, i, lenient);
    SN_EACH_ROW (i, k->circles) met &= sn_circle_is_met(k, i, late);
    for (int32_t f = 0; f < k->model->nonlinear_count; f++)
        met &= sn_nonlinear_is_met(k, f, round);
    return met;
}

static void sn_take_outer_step(sn_kernel *k, int32_t round) {
    const sn_outer *outer = &k->outer;
    SN_EACH_ROW (i, k->followers)
        if (!sn_follower_is_unknown(k, i)) sn_update_follower(k, i, round >= SN_UNDAMPED_ROUNDS);
    SN_EACH_ROW (i, k->circles)
        if (k->live_rows[i].extra_compliance > 0 && !sn_circle_is_unknown(k, i))
            sn_change_circle(k, i, -SN_UNLIMITED);
    for (int32_t u = 0; u < outer->count; u++) {
        const sn_unknown *unknown = &outer->unknowns[u];
        const int32_t i = unknown->index;
        const double amount = outer->step[u] * unknown->scale;
        if (unknown->kind == SN_BOUND)
            sn_set_bound(&k->live_rows[i], sn_max(sn_floor(k, i), k->live_rows[i].high + amount));
        else if (unknown->kind == SN_COMPLIANCE)
            sn_step_circle(k, i, outer->step[u], unknown->scale);
        else if (unknown->kind == SN_TORQUE)
            sn_step_nonlinear(k, i, amount, round >= SN_CAUTIOUS_FROM);
        else
            sn_move_anchor(k, i, k->pieces[i].anchor + amount);
    }
}

/* Moves the anchor of each curve that is not steep and whose piece the solution has left. */
static void sn_walk_curves(sn_kernel *k) {
    for (int32_t c = 0; c < k->model->curve_count; c++)
        if (!sn_is_steep(&k->pieces[c]) && !sn_curve_is_met(k, c))
            sn_move_anchor(k, c, sn_curve_end_speed(k, c));
}

/* Goes on from the unknowns as they stand. */
static int sn_run_outer_loop(sn_kernel *k, int32_t round_limit) {
    const sn_model *model = k->model;
    int32_t runaways = 0;
    for (int32_t c = 0; c < model->curve_count; c++) round_limit += 2 * model->curves[c].point_count;
    for (int32_t round = 0;; round++) {
        const int solved = sn_solve_convex(k);
        int gentle_met = 1, steep_met = 1;
        for (int32_t c = 0; c < model->curve_count; c++)
            if (!sn_curve_is_met(k, c))
                *(sn_is_steep(&k->pieces[c]) ? &steep_met : &gentle_met) = 0;
        if (sn_limits_are_met(k, round) && gentle_met && steep_met) return solved;
        if (round == round_limit) return 0;

        if (sn_backtrack(k)) continue;
        sn_gather_unknowns(k);
        if (!gentle_met)
            sn_walk_curves(k);
        else if (k->outer.count)
            runaways += sn_improve_step(k, round);
        if (runaways > SN_RUNAWAY_LIMIT) return 0;
        sn_take_outer_step(k, round);
    }
}
