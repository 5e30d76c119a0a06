/* The loop round the convex solve, for what is not convex: bounds that follow another row's torque,
 * and rising curves.
 *
 * Its unknowns x are the bounds of the followers that slide, and the anchors of rises too steep for
 * the mass diagonal. The solve maps them, piecewise linearly, to what they should have been, G(x).
 * Newton's method finds x = G(x); when that is slow, it follows the pieces one at a time.
 */

enum { SN_OUTER_ROUNDS = 60, SN_BOLD_ROUNDS = 6, SN_RUNAWAY_LIMIT = 3 };

/* Unknowns are scaled by their size, but by no less than this share of their like's. */
#define SN_LEAST_SCALE 1e-3

static int sn_followers_are_met(sn_kernel *k, int32_t round) {
    const int lenient = round > 1;
    int met = 1;
    if (lenient && k->followers.count) sn_bound_rounding(k);
    for (int32_t n = 0; n < k->followers.count; n++) {
        const int32_t i = k->followers.rows[n];
        const sn_live_row *live = &k->live_rows[i];
        const double wanted = (k->outer.wishes[n] = sn_follower_wish(k, i)).bound;
        const double miss =
            live->side ? sn_abs(wanted - live->high) : sn_abs(k->motion.torque[i]) - wanted;
        met &= miss <= sn_follower_tolerance(k, i, wanted, lenient);
    }
    return met;
}

static int sn_follower_is_unknown(const sn_kernel *k, int32_t follower) {
    return k->live_rows[k->followers.rows[follower]].side && k->outer.wishes[follower].binding;
}

static void sn_add_unknown(sn_outer *outer, sn_unknown unknown, double residual) {
    outer->residual[outer->count] = outer->step[outer->count] = residual / unknown.scale;
    outer->unknowns[outer->count++] = unknown;
}

/* Also sets the plain step, x' = G(x). Returns whether any unknown is a curve. */
static int sn_gather_unknowns(sn_kernel *k) {
    sn_outer *outer = &k->outer;
    int any_curve = 0;
    double least_scale = 0;
    outer->count = 0;
    for (int32_t n = 0; n < k->followers.count; n++)
        least_scale = sn_max(least_scale, SN_LEAST_SCALE * outer->wishes[n].bound);
    for (int32_t n = 0; n < k->followers.count; n++) {
        const int32_t i = k->followers.rows[n];
        const double bound = k->live_rows[i].high, wanted = outer->wishes[n].bound;
        if (sn_follower_is_unknown(k, n))
            sn_add_unknown(outer, (sn_unknown){i, -1, wanted + bound + least_scale}, wanted - bound);
    }
    for (int32_t c = 0; c < k->model->curve_count; c++) {
        if (!sn_rise_is_steep(&k->rises[c])) continue;
        const double speed = sn_curve_end_speed(k, c), anchor = k->rises[c].anchor;
        const double scale = sn_abs(speed) + sn_abs(anchor) + SN_LEAST_SCALE * sn_curve_span(k, c);
        sn_add_unknown(outer, (sn_unknown){-1, c, scale}, speed - anchor);
        any_curve = 1;
    }
    return any_curve;
}

/* k->trial = how the solution moves with the unknowns, while no row changes side. */
static void sn_respond_to_unknowns(sn_kernel *k, const double *step) {
    sn_load *load = sn_empty_trial_load(k);
    for (int32_t u = 0; u < k->outer.count; u++) {
        const sn_unknown *unknown = &k->outer.unknowns[u];
        const double amount = step[u] * unknown->scale;
        if (unknown->row >= 0) {
            load->known[unknown->row] = k->live_rows[unknown->row].side * amount;
        } else {
            const sn_rise *rise = &k->rises[unknown->curve];
            load->push[k->model->curves[unknown->curve].dof] =
                (rise->slope - rise->implicit_slope) * amount;
        }
    }
    sn_respond(k, load, &k->trial);
}

/* The change of G that k->trial stands for. */
static double sn_unknown_response(const sn_kernel *k, const sn_unknown *unknown) {
    if (unknown->row < 0) return k->trial.change[k->model->curves[unknown->curve].dof];
    return sn_wish_response(k, unknown->row);
}

/* product = (I - G') step */
static void sn_apply_newton_matrix(sn_kernel *k, const double *step, double *product) {
    sn_respond_to_unknowns(k, step);
    for (int32_t u = 0; u < k->outer.count; u++) {
        const sn_unknown *unknown = &k->outer.unknowns[u];
        product[u] = step[u] - sn_unknown_response(k, unknown) / unknown->scale;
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

/* The share of the step at which G stops being linear. */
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
        if (unknown->row >= 0) {
            const int32_t i = unknown->row;
            const double above_floor = sn_follower_wish(k, i).bound - sn_allowed_bound(k, i, 0);
            const double rate = sn_wish_response(k, i);
            if (rate < 0) share = sn_min(share, above_floor / -rate);
        } else if (outer->step[u] != 0) {
            const sn_rise *rise = &k->rises[unknown->curve];
            const double edge = outer->step[u] > 0 ? rise->to : rise->from;
            share = sn_min(share, (edge - rise->anchor) / (outer->step[u] * unknown->scale));
        }
    }
    return share;
}

/* Newton's step is only as good as the circles' tangents, so it is cut back towards the plain step
 * until no pair turns far. Returns 0, and does nothing, if the unknowns call for following pieces. */
static int sn_limit_turns(sn_kernel *k, int32_t round) {
    const sn_outer *outer = &k->outer;
    const double most = 1.5 / (5 + round);
    double turn = 0;
    int32_t grips = 0;
    for (int32_t u = 0; u < outer->count; u++) {
        const sn_unknown *unknown = &outer->unknowns[u];
        if (unknown->row < 0 || !sn_is_grip(k, unknown->row)) continue;
        turn = sn_max(turn, sn_abs(outer->step[u]) * unknown->scale / k->rows[unknown->row].high);
        grips++;
    }
    if (!grips || (grips < outer->count && round >= SN_OUTER_ROUNDS / 2)) return 0;
    for (int32_t u = 0; u < outer->count && turn > most; u++)
        outer->step[u] = outer->residual[u] + (outer->step[u] - outer->residual[u]) * most / turn;
    return 1;
}

/* Turns the plain step into a better one. Returns 1 if nothing would stop the bounds from growing. */
static int sn_improve_step(sn_kernel *k, int32_t round, int any_curve) {
    const sn_outer *outer = &k->outer;
    const int32_t count = outer->count;
    sn_gmres(k, sn_apply_newton_matrix);
    if (sn_limit_turns(k, round)) return 0;
    /* A root that lies against the residual is unstable: run ahead to the next piece instead. */
    const int unstable = !(sn_dot(outer->step, outer->residual, count) > 0);
    if (unstable) sn_copy(outer->step, outer->residual, (size_t)count);
    if (!unstable && !any_curve && round < SN_BOLD_ROUNDS) return 0;

    const double share = sn_share_to_next_piece(k);
    if (share >= SN_HUGE || (share >= 1 && !unstable)) return unstable;
    /* Stop just inside the next piece, but go at least a plain step, shortened as rounds go by. */
    const double past = share * (1 + 1e-6), plain = round < 12 ? 1 : round < 24 ? 0.5 : 0.1;
    const int too_short = past * past * sn_dot(outer->step, outer->step, count) <
                          plain * plain * sn_dot(outer->residual, outer->residual, count);
    for (int32_t u = 0; u < count; u++)
        outer->step[u] = too_short ? plain * outer->residual[u] : past * outer->step[u];
    return 0;
}

static void sn_take_outer_step(sn_kernel *k, int32_t round) {
    const sn_outer *outer = &k->outer;
    for (int32_t n = 0; n < k->followers.count; n++) {
        sn_live_row *live = &k->live_rows[k->followers.rows[n]];
        const double wanted = outer->wishes[n].bound;
        const double excess = sn_abs(k->motion.torque[k->followers.rows[n]]) - wanted;
        if (sn_follower_is_unknown(k, n)) continue;
        /* Late on, held locks move half way, which stops two of them trading a load for ever. */
        const int halve = round >= SN_BOLD_ROUNDS && !live->side && live->law == SN_LAW_HOLD &&
                          excess > 1e-3 * wanted;
        sn_set_bound(live, halve ? wanted + excess / 2 : wanted);
    }
    for (int32_t u = 0; u < outer->count; u++) {
        const sn_unknown *unknown = &outer->unknowns[u];
        const double amount = outer->step[u] * unknown->scale;
        if (unknown->row >= 0) {
            sn_live_row *live = &k->live_rows[unknown->row];
            sn_set_bound(live, sn_allowed_bound(k, unknown->row, live->high + amount));
        } else {
            sn_move_rise(k, unknown->curve, k->rises[unknown->curve].anchor + amount);
        }
    }
    for (int32_t n = 0; n < k->followers.count; n++)
        if (sn_is_grip(k, k->followers.rows[n]) && outer->wishes[n].binding)
            sn_return_to_circle(k, k->followers.rows[n]);
}

/* Moves each gentle rise whose piece the solution has left. Returns whether any moved. */
static int sn_walk_rises(sn_kernel *k) {
    int moved = 0;
    for (int32_t c = 0; c < k->model->curve_count; c++) {
        if (sn_rise_is_steep(&k->rises[c]) || sn_rise_is_met(k, c)) continue;
        sn_move_rise(k, c, sn_curve_end_speed(k, c));
        moved = 1;
    }
    return moved;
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
            if (!sn_rise_is_met(k, c)) *(sn_rise_is_steep(&k->rises[c]) ? &steep_met : &gentle_met) = 0;
        if (sn_followers_are_met(k, round) && gentle_met && steep_met) return solved;
        if (round == round_limit) return 0;

        const int any_curve = sn_gather_unknowns(k);
        if (!gentle_met)
            sn_walk_rises(k);
        else if (k->outer.count)
            runaways += sn_improve_step(k, round, any_curve);
        if (runaways > SN_RUNAWAY_LIMIT) return 0;
        sn_take_outer_step(k, round);
    }
}

/* Returns whether k->motion meets every law. An immovable part can wedge a follower so that no
 * solution exists: then the followers take safe bounds for this tick. */
static int sn_solve_tick(sn_kernel *k) {
    const int32_t follower_count = k->followers.count;
    for (int32_t n = 0; n < follower_count; n++)
        sn_set_bound(&k->live_rows[k->followers.rows[n]], sn_first_bound(k, k->followers.rows[n]));
    if (sn_close_outer_loop(k)) return !k->clash[SN_RIGID] && sn_torques_balance(k);
    if (!follower_count) return 0;

    for (int32_t n = 0; n < follower_count; n++)
        sn_set_bound(&k->live_rows[k->followers.rows[n]], sn_safe_bound(k, k->followers.rows[n]));
    k->followers.count = 0;
    sn_close_outer_loop(k);
    k->followers.count = follower_count;
    return 0;
}
