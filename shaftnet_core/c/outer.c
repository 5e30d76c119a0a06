/* The loop round the convex solve, for the laws that are no fixed box: bounds that follow another
 * row's torque, friction circles, rising curves, and flows.
 *
 * Its unknowns x are the bounds of the followers that slide, the gives of the circles that slide,
 * the anchors of rises too steep for the mass diagonal, and the flows' torques. The solve maps them
 * to what they should have been, G(x). Newton's method finds x = G(x); when that is slow, it
 * follows the linear pieces of G one at a time.
 */

enum { SN_OUTER_ROUNDS = 60, SN_BOLD_ROUNDS = 6, SN_RUNAWAY_LIMIT = 3 };

/* Unknowns are scaled by their size, but by no less than this share of their like's. */
#define SN_LEAST_SCALE 1e-3

/* A gear that just locks itself makes Newton's matrix singular. This sends it far, the right way.
 */
#define SN_LEAST_PULL 1e-9

/* Rounding bounds can be far too wide, so they count only once Newton has had its turn. */
static int sn_limits_are_met(sn_kernel *k, int32_t round) {
    const int lenient = round > 1 && k->followers.count + k->model->flow_count,
              late = round >= SN_OUTER_ROUNDS;
    int met = 1;
    if (lenient || late) sn_bound_rounding(k);
    for (int32_t n = 0; n < k->followers.count; n++)
        met &= sn_follower_is_met(k, k->followers.rows[n], lenient);
    for (int32_t n = 0; n < k->circles.count; n++)
        met &= sn_circle_is_met(k, k->circles.rows[n], late);
    for (int32_t f = 0; f < k->model->flow_count; f++) met &= sn_flow_is_met(k, f, round > 3);
    return met;
}

/* `residual` is in units of `scale`. It is also the plain step, x' = G(x). */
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
    /* An idle follower's torques are all rounding, and must not steer the others. */
    for (int32_t j = 0; j < k->model->dof_count; j++)
        least_scale = sn_max(least_scale, SN_CANCELLED * k->masses[j].torque_size);
    for (int32_t n = 0; n < k->followers.count; n++)
        least_scale =
            sn_max(least_scale, SN_LEAST_SCALE * sn_wanted_bound(k, k->followers.rows[n]));
    for (int32_t n = 0; n < k->followers.count; n++) {
        const int32_t i = k->followers.rows[n];
        const double bound = k->live_rows[i].high, wanted = sn_wanted_bound(k, i);
        const double scale = wanted + bound + least_scale;
        if (sn_follower_is_unknown(k, i))
            sn_add_unknown(outer, SN_BOUND, i, scale, (wanted - bound) / scale);
    }
    for (int32_t n = 0; n < k->circles.count; n++) {
        const int32_t i = k->circles.rows[n];
        if (sn_circle_is_unknown(k, i))
            sn_add_unknown(outer, SN_GIVE, i, sn_circle_scale(k, i), sn_circle_residual(k, i));
    }
    for (int32_t c = 0; c < k->model->curve_count; c++) {
        if (!sn_rise_is_steep(&k->rises[c])) continue;
        const double speed = sn_curve_end_speed(k, c), anchor = k->rises[c].anchor;
        const double scale = sn_abs(speed) + sn_abs(anchor) + SN_LEAST_SCALE * sn_curve_span(k, c);
        sn_add_unknown(outer, SN_ANCHOR, c, scale, (speed - anchor) / scale);
    }
    least_scale = 0;
    for (int32_t f = 0; f < k->model->flow_count; f++)
        least_scale = sn_max(least_scale, SN_LEAST_SCALE * sn_flow_scale(k, f));
    for (int32_t f = 0; f < k->model->flow_count; f++) {
        const double scale = sn_flow_scale(k, f) + least_scale;
        sn_add_unknown(outer, SN_FLOW, f, scale, sn_flow_miss(k, f) / scale);
        sn_relinearise_flow(k, f);
    }
}

/* k->trial = how the solution moves with the unknowns, while no row changes side. */
static void sn_respond_to_unknowns(sn_kernel *k, const double *step) {
    sn_load *load = sn_empty_trial_load(k);
    for (int32_t u = 0; u < k->outer.count; u++) {
        const sn_unknown *unknown = &k->outer.unknowns[u];
        const int32_t i = unknown->index;
        const double amount = step[u] * unknown->scale;
        if (unknown->kind == SN_BOUND)
            load->known[i] = k->live_rows[i].side * amount;
        else if (unknown->kind == SN_GIVE)
            sn_load_give(k, i, amount, load);
        else if (unknown->kind == SN_FLOW)
            load->known[k->model->flows[i].row] = amount;
        else
            load->push[k->model->curves[i].dof] =
                (k->rises[i].slope - k->rises[i].implicit_slope) * amount;
    }
    sn_respond(k, load, &k->trial);
}

/* product = how far the step lowers the residuals */
static void sn_apply_newton_matrix(sn_kernel *k, const double *step, double *product) {
    sn_respond_to_unknowns(k, step);
    for (int32_t u = 0; u < k->outer.count; u++) {
        const sn_unknown *unknown = &k->outer.unknowns[u];
        const int32_t i = unknown->index;
        if (unknown->kind == SN_BOUND)
            product[u] = (1 + SN_LEAST_PULL) * step[u] - sn_bound_response(k, i) / unknown->scale;
        else if (unknown->kind == SN_GIVE)
            product[u] = k->outer.damping * step[u] - sn_circle_response(k, i);
        else if (unknown->kind == SN_FLOW)
            product[u] = sn_flow_response(k, i) / unknown->scale;
        else
            product[u] = step[u] - k->trial.change[k->model->curves[i].dof] / unknown->scale;
    }
}

/* The share of k->trial at which this row changes side. */
static double sn_share_to_side_change(const sn_kernel *k, int32_t row) {
    const sn_live_row *live = &k->live_rows[row];
    if (live->side) {
        const double closing = -live->side * sn_row_times(k, row, k->trial.change);
        if (closing <= SN_ROUNDING * sn_row_change_size(k, row)) return SN_UNLIMITED;
        return sn_max(sn_overrun(k, row), 0) / closing;
    }
    const double rate = k->trial.torque[row];
    if (sn_abs(rate) <= SN_ROUNDING * k->size.torque[row]) return SN_UNLIMITED;
    return sn_max(((rate > 0 ? live->high : live->low) - k->motion.torque[row]) / rate, 0);
}

/* The share of the step at which G leaves its present piece. */
static double sn_share_to_next_piece(sn_kernel *k) {
    const sn_outer *outer = &k->outer;
    double share = SN_UNLIMITED;
    sn_respond_to_unknowns(k, outer->step);
    sn_fill_sizes(k, &k->trial_load);
    sn_size_changes(k, &k->size);
    sn_size_torques(k, &k->size);
    for (int32_t n = 0; n < k->bounded.count; n++)
        share = sn_min(share, sn_share_to_side_change(k, k->bounded.rows[n]));
    for (int32_t u = 0; u < outer->count; u++) {
        const sn_unknown *unknown = &outer->unknowns[u];
        const int32_t i = unknown->index;
        const double amount = outer->step[u] * unknown->scale;
        if (unknown->kind == SN_BOUND && sn_bound_response(k, i) < 0)
            share =
                sn_min(share, (sn_floor(k, i) - sn_wanted_bound(k, i)) / sn_bound_response(k, i));
        if (unknown->kind == SN_GIVE && amount < 0 && k->live_rows[i].give > 0)
            share = sn_min(share, k->live_rows[i].give / -amount);
        if (unknown->kind == SN_ANCHOR && amount != 0) {
            const sn_rise *rise = &k->rises[i];
            share = sn_min(share, ((amount > 0 ? rise->to : rise->from) - rise->anchor) / amount);
        }
    }
    return share;
}

/* Many tyres that slide together make Newton's matrix nearly singular. Damping it in proportion to
 * the residual (Levenberg) steadies the step, and vanishes at the solution. */
static double sn_damping(const sn_outer *outer, int32_t round) {
    double worst = 0;
    for (int32_t u = 0; u < outer->count; u++) worst = sn_max(worst, sn_abs(outer->residual[u]));
    return round < SN_BOLD_ROUNDS ? 0 : sn_min(worst, 1) / 2;
}

/* Whether Newton's step goes against the residual, among the unknowns of these kinds. One that has
 * been met drifts either way while others move, so only residuals above `least` count. */
static int sn_root_is_unstable(const sn_outer *outer, int kinds, double least) {
    double along = 0, worst = 0;
    for (int32_t u = 0; u < outer->count; u++) {
        if (!(outer->unknowns[u].kind & kinds)) continue;
        along += outer->step[u] * outer->residual[u];
        worst = sn_max(worst, sn_abs(outer->residual[u]));
    }
    return worst > least && !(along > 0);
}

/* Turns the plain step into a better one. Returns 1 if the bounds would grow for ever. */
static int sn_improve_step(sn_kernel *k, int32_t round) {
    const sn_outer *outer = &k->outer;
    const int32_t count = outer->count;
    k->outer.damping = sn_damping(outer, round);
    sn_gmres(k, sn_apply_newton_matrix);
    if (round >= SN_BOLD_ROUNDS && sn_root_is_unstable(outer, SN_FLOW, 1e-3)) {
        sn_copy(outer->step, outer->residual, (size_t)count);
        k->outer.flow_miss = 0;
        return 0;
    }
    if (outer->kinds == SN_FLOW) return 0;
    /* Run ahead to the next piece instead of to an unstable root. Circles have none. */
    const int unstable =
        !(outer->kinds & SN_GIVE) &&
        sn_root_is_unstable(outer, SN_BOUND | SN_ANCHOR, outer->kinds & SN_FLOW ? 1e-3 : 1e-13);
    if (unstable && round % 2 == 0) sn_copy(outer->step, outer->residual, (size_t)count);
    for (int32_t u = 0; u < count && unstable && round % 2; u++) outer->step[u] *= -1;
    if (!unstable && !(outer->kinds & SN_ANCHOR) && round < SN_BOLD_ROUNDS) return 0;

    const double share = sn_share_to_next_piece(k);
    if (unstable) k->outer.flow_miss = 0;
    if (share >= SN_HUGE || (share >= 1 && !unstable)) return unstable;
    /* Stop just inside the next piece, but go at least a plain step, shortened as rounds go by. */
    const double past = share * (1 + 1e-6), plain = round < 12 ? 1 : round < 24 ? 0.5 : 0.1;
    const int too_short = past * past * sn_dot(outer->step, outer->step, count) <
                          plain * plain * sn_dot(outer->residual, outer->residual, count);
    for (int32_t u = 0; u < count; u++)
        if (unstable && outer->unknowns[u].kind == SN_FLOW)
            outer->step[u] = 0;
        else
            outer->step[u] = too_short ? plain * outer->residual[u] : past * outer->step[u];
    return 0;
}

static void sn_take_outer_step(sn_kernel *k, int32_t round) {
    const sn_outer *outer = &k->outer;
    for (int32_t n = 0; n < k->followers.count; n++)
        if (!sn_follower_is_unknown(k, k->followers.rows[n]))
            sn_update_follower(k, k->followers.rows[n], round >= SN_BOLD_ROUNDS);
    for (int32_t n = 0; n < k->circles.count; n++) {
        const int32_t i = k->circles.rows[n];
        if (k->live_rows[i].give > 0 && !sn_circle_is_unknown(k, i))
            sn_change_give(k, i, -SN_UNLIMITED);
    }
    for (int32_t u = 0; u < outer->count; u++) {
        const sn_unknown *unknown = &outer->unknowns[u];
        const int32_t i = unknown->index;
        const double amount = outer->step[u] * unknown->scale;
        if (unknown->kind == SN_BOUND)
            sn_set_bound(&k->live_rows[i], sn_max(sn_floor(k, i), k->live_rows[i].high + amount));
        else if (unknown->kind == SN_GIVE)
            sn_step_circle(k, i, outer->step[u], unknown->scale);
        else if (unknown->kind == SN_FLOW)
            sn_move_flow(k, i, amount);
        else
            sn_move_rise(k, i, k->rises[i].anchor + amount);
    }
}

/* Moves each gentle rise whose piece the solution has left. */
static void sn_walk_rises(sn_kernel *k) {
    for (int32_t c = 0; c < k->model->curve_count; c++)
        if (!sn_rise_is_steep(&k->rises[c]) && !sn_rise_is_met(k, c))
            sn_move_rise(k, c, sn_curve_end_speed(k, c));
}

static int sn_close_outer_loop(sn_kernel *k) {
    const sn_model *model = k->model;
    int32_t round_limit = SN_OUTER_ROUNDS, runaways = 0;
    for (int32_t c = 0; c < model->curve_count; c++) {
        sn_start_rise(k, c);
        round_limit += 2 * model->curves[c].point_count;
    }
    for (int32_t round = 0;; round++) {
        k->effort.outer_rounds++;
        const int solved = sn_solve_convex(k);
        int gentle_met = 1, steep_met = 1;
        for (int32_t c = 0; c < model->curve_count; c++)
            if (!sn_rise_is_met(k, c))
                *(sn_rise_is_steep(&k->rises[c]) ? &steep_met : &gentle_met) = 0;
        if (sn_limits_are_met(k, round) && gentle_met && steep_met) return solved;
        if (round == round_limit) return 0;

        if (sn_retreat_flows(k)) continue;
        sn_gather_unknowns(k);
        if (!gentle_met)
            sn_walk_rises(k);
        else if (k->outer.count)
            runaways += sn_improve_step(k, round);
        if (runaways > SN_RUNAWAY_LIMIT) return 0;
        sn_take_outer_step(k, round);
    }
}

/* Bounds, gives and flows start where the last tick left them. */
static void sn_start_limits(sn_kernel *k) {
    for (int32_t n = 0; n < k->followers.count; n++) {
        const int32_t i = k->followers.rows[n];
        sn_set_bound(&k->live_rows[i], sn_max(sn_floor(k, i), k->rows[i].reach));
    }
    for (int32_t n = 0; n < k->circles.count; n++) sn_start_circle(k, k->circles.rows[n]);
    sn_start_flows(k);
}

/* Returns whether k->motion meets every law. An immovable part can wedge a follower so that no
 * solution exists: then the followers keep to their floors for this tick. */
static int sn_solve_laws(sn_kernel *k) {
    const int32_t follower_count = k->followers.count;
    sn_start_limits(k);
    if (sn_close_outer_loop(k)) return !k->clash[SN_RIGID] && sn_torques_balance(k);

    if (follower_count) {
        for (int32_t n = 0; n < follower_count; n++)
            sn_set_bound(&k->live_rows[k->followers.rows[n]], sn_floor(k, k->followers.rows[n]));
        k->followers.count = 0;
        sn_start_flows(k);
        sn_close_outer_loop(k);
        k->followers.count = follower_count;
    }
    for (int32_t round = 0; round < SN_OUTER_ROUNDS && sn_relieve_circles(k); round++)
        sn_solve_convex(k);
    return 0;
}
