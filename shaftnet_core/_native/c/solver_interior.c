/* The fallback when pivoting has not finished: Mehrotra's predictor-corrector method on the bounded
 * rows, with the same factorisation. Its iteration count hardly grows with the network, whereas
 * pivoting frees a long chain one row at a time. Pivots then make its answer exact.
 *
 * With C a row's compliance (0 if it holds rigidly), it follows the barrier parameter mu to 0 in
 *     violation - C T = slip_above - slip_below,
 *     room_above slip_above = room_below slip_below = mu,
 * where room_above = high - T and room_below = T - low.
 */

enum { SN_INTERIOR_ROUNDS = 80, SN_FINISHING_ROUNDS = 4, SN_SPLITTING_ROUNDS = 32 };

/* A torque well above those of the tick, to stand in for a one-sided row's missing bound. */
static double sn_far_bound(const sn_kernel *k) {
    double total = SN_TINY;
    for (int32_t j = 0; j < k->model->dof_count; j++)
        total += sn_abs(k->load.force[j]) + k->factor.weight[j] * sn_abs(k->masses[j].base);
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        total += sn_abs(k->load.known[i]);
        if (live->compliant) total += live->weight * sn_abs(k->load.goal[i]);
    }
    return 1e6 * total;
}

/* Starts every row midway between its bounds. Returns the starting mu. */
static double sn_open_barriers(sn_kernel *k) {
    const double far = sn_far_bound(k);
    double mu = 1e-30;
    k->barrier_count = 0;
    SN_EACH_ROW (i, k->bounded) {
        const sn_live_row *live = &k->live_rows[i];
        sn_set_row_level(k, i, SN_ABSENT, 0);
        const double low = sn_has_bound_at(live, -1) ? live->low : -far;
        const double high = sn_has_bound_at(live, 1) ? live->high : far;
        k->load.known[i] = (low + high) / 2;
        if (low < high)
            k->barriers[k->barrier_count++] =
                (sn_barrier){.row = i, .room_above = (high - low) / 2};
    }
    sn_solve_linear(k);
    for (sn_barrier *b = k->barriers; b < k->barriers + k->barrier_count; b++) {
        const sn_live_row *live = &k->live_rows[b->row];
        b->torque = k->load.known[b->row];
        b->room_below = b->room_above;
        const double slip = live->violation - sn_compliance(live) * b->torque;
        b->slip_above = sn_max(slip, 0);
        b->slip_below = sn_max(-slip, 0);
        mu = sn_max(mu, sn_abs(slip) * 2 * b->room_above);
    }
    for (sn_barrier *b = k->barriers; b < k->barriers + k->barrier_count; b++) {
        b->slip_above += mu / (2 * b->room_above);
        b->slip_below += mu / (2 * b->room_below);
    }
    return mu;
}

/* The mean of room * slip after a step of this length. */
static double sn_mu_after(const sn_kernel *k, double length) {
    double sum = 0;
    for (const sn_barrier *b = k->barriers; b < k->barriers + k->barrier_count; b++) {
        const double moved = length * b->torque_step;
        sum += (b->room_above - moved) * (b->slip_above + length * b->slip_above_step) +
               (b->room_below + moved) * (b->slip_below + length * b->slip_below_step);
    }
    return sum / (2 * k->barrier_count);
}

/* Newton's step towards `mu`, corrected by `correction` times the last step's second-order term.
 * Returns the longest length that keeps every room and slip positive. */
static double sn_barrier_step(sn_kernel *k, double mu, double correction) {
    sn_load *load = &k->trial_load;
    double steepest = 1e-9;
    sn_copy(load->force, k->load.force, (size_t)k->model->dof_count);
    sn_copy(load->goal, k->load.goal, (size_t)k->model->row_count);
    sn_copy(load->known, k->load.known, (size_t)k->model->row_count);
    for (sn_barrier *b = k->barriers; b < k->barriers + k->barrier_count; b++) {
        /* Until the solve below, these two hold the slips that mu implies at the present rooms. */
        b->slip_above_step =
            (mu + correction * b->torque_step * b->slip_above_step) / b->room_above;
        b->slip_below_step =
            (mu - correction * b->torque_step * b->slip_below_step) / b->room_below;
        load->known[b->row] = b->torque;
        load->goal[b->row] += sn_compliance(&k->live_rows[b->row]) * b->torque +
                              b->slip_above_step - b->slip_below_step;
    }
    sn_solve_for_load(k, load, &k->trial);
    for (sn_barrier *b = k->barriers; b < k->barriers + k->barrier_count; b++) {
        b->torque_step = k->trial.torque[b->row] - b->torque;
        b->slip_above_step += b->slip_above * (b->torque_step / b->room_above - 1);
        b->slip_below_step -= b->slip_below * (b->torque_step / b->room_below + 1);
        steepest = sn_max(steepest, b->torque_step / b->room_above);
        steepest = sn_max(steepest, -b->torque_step / b->room_below);
        steepest = sn_max(steepest, -b->slip_above_step / b->slip_above);
        steepest = sn_max(steepest, -b->slip_below_step / b->slip_below);
    }
    return 1 / steepest;
}

/* One predictor-corrector round. Returns mu as it was before it. */
static double sn_barrier_round(sn_kernel *k) {
    for (sn_barrier *b = k->barriers; b < k->barriers + k->barrier_count; b++) {
        const double compliance = sn_compliance(&k->live_rows[b->row]) +
                                  b->slip_above / b->room_above + b->slip_below / b->room_below;
        sn_set_row_level(k, b->row, SN_SOFT, 1 / compliance);
        b->torque_step = b->slip_above_step = b->slip_below_step = 0;
    }
    const double mu = sn_mu_after(k, 0);
    const double predicted = sn_min(1, sn_barrier_step(k, 0, 0));
    const double fall = sn_mu_after(k, predicted) / mu;
    const double centring = sn_max(fall * fall * fall, 1e-3);
    const double length = sn_min(1, 0.99 * sn_barrier_step(k, centring * mu, predicted));

    for (sn_barrier *b = k->barriers; b < k->barriers + k->barrier_count; b++) {
        /* A row is taken to end at a bound if its room there shrinks faster than its slip. */
        const int above = b->room_above < b->room_below &&
                          -b->torque_step / b->room_above < b->slip_above_step / b->slip_above;
        const int below = b->room_below < b->room_above &&
                          b->torque_step / b->room_below < b->slip_below_step / b->slip_below;
        sn_live_row *live = &k->live_rows[b->row];
        live->active_bound = (int8_t)(sn_has_bound_at(live, above - below) ? above - below : 0);
        b->torque += length * b->torque_step;
        b->room_above -= length * b->torque_step;
        b->room_below += length * b->torque_step;
        b->slip_above += length * b->slip_above_step;
        b->slip_below += length * b->slip_below_step;
    }
    return mu;
}

/* Solves exactly for the present active set. Redundant held rows stay near the interior point, each
 * weighted by its room, so that the split stays within the bounds. */
static void sn_solve_about_interior_point(sn_kernel *k) {
    sn_apply_active_set(k);
    for (const sn_barrier *b = k->barriers; b < k->barriers + k->barrier_count; b++) {
        if (sn_row_level(k, b->row) != SN_HELD) continue;
        const double width = b->room_above + b->room_below;
        const double room = sn_max(sn_min(b->room_above, b->room_below), 1e-8 * width);
        sn_set_row_level(k, b->row, SN_HELD, room * (room / width));
        k->load.known[b->row] = b->torque;
    }
    sn_solve_linear(k);
}

static int sn_finish_exactly(sn_kernel *k) {
    /* A row with low = high passes the same torque at either bound, so its slip decides. */
    SN_EACH_ROW (i, k->bounded) {
        sn_live_row *live = &k->live_rows[i];
        if (live->low < live->high) continue;
        live->active_bound = sn_row_times(k, i, k->trial.change) > k->load.goal[i] ? 1 : -1;
    }
    for (int32_t round = 0; round < SN_FINISHING_ROUNDS; round++) {
        sn_solve_about_interior_point(k);
        if (!sn_review_active_set(k)) return 1;
        sn_switch_all_rows(k);
    }
    return 0;
}

static int sn_interior_point(sn_kernel *k) {
    k->effort.interior_runs++;
    const double first_mu = sn_open_barriers(k);
    double close_enough = 1e-10 * first_mu;
    for (int32_t round = 0; k->barrier_count && round < SN_INTERIOR_ROUNDS; round++) {
        const double mu = sn_barrier_round(k);
        if (!(mu > 1e-60 * first_mu)) break;
        if (mu >= close_enough) continue;
        if (sn_finish_exactly(k)) return 1;
        close_enough = 1e-4 * mu;
    }
    return 0;
}

/* Solves the tick for fixed bounds and linearised curves. Returns 0 if it ran out of rounds. */
static int sn_solve_convex(sn_kernel *k) {
    if (sn_pivot_active_set(k, SN_PIVOT_ROUNDS) != SN_UNSOLVED) return 1;
    if (!sn_interior_point(k)) return sn_pivot_active_set(k, SN_SPLITTING_ROUNDS) != SN_UNSOLVED;
    /* The speeds are final; what remains is the canonical split. */
    sn_save_active_set(k);
    if (sn_pivot_active_set(k, SN_SPLITTING_ROUNDS) != SN_UNSOLVED) return 1;
    sn_restore_active_set(k);
    sn_solve_about_interior_point(k);
    sn_review_active_set(k);
    return 1;
}
