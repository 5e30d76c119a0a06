/* The loop round the convex solve, for the laws that are no fixed box: bounds that follow another
 * row's torque, friction circles, rising curves, and flows. */

enum { SN_OUTER_ROUNDS = 60, SN_RUNAWAY_LIMIT = 3 };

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
            sn_step_flow(k, i, amount, round >= SN_PATIENT_ROUNDS);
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
    int32_t round_limit = SN_OUTER_ROUNDS * (model->flow_count ? 2 : 1), runaways = 0;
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
