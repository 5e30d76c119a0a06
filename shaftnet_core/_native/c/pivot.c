/* Finds which bounded rows hold and which slide, by block principal pivoting from the last guess.
 *
 * A row between its bounds (side 0) obeys its law. A row at a bound (side +-1) gives that torque,
 * and must slip that way. Where several rows hold one motion, the canonical split is the one that a
 * vanishing compliance of 1 / bound would give: the least sum of T^2 / bound.
 */

typedef enum { SN_UNSOLVED, SN_VALID, SN_CANONICAL } sn_outcome;

enum { SN_PIVOT_ROUNDS = 16 };

static double sn_compliance(const sn_live_row *live) {
    return live->compliant ? 1 / live->weight : 0;
}

static inline void sn_apply_side(sn_kernel *k, int32_t row) {
    const sn_live_row *live = &k->live_rows[row];
    if (live->side) {
        sn_set_row_cell(k, row, SN_ABSENT, 0);
        k->load.known[row] = sn_bound_at(live, live->side);
    } else {
        sn_set_row_cell(k, row, live->compliant ? SN_SOFT : SN_HELD, live->weight);
        k->load.known[row] = 0;
    }
}

static void sn_apply_sides(sn_kernel *k) {
    for (int32_t n = 0; n < k->bounded.count; n++) sn_apply_side(k, k->bounded.rows[n]);
}

/* How far a row at a bound has slipped past what that torque needs; it may stay there from 0 up. */
static inline double sn_overrun(const sn_kernel *k, int32_t row) {
    const sn_live_row *live = &k->live_rows[row];
    const double needed = live->compliant ? k->load.known[row] / live->weight : 0;
    return live->side * (live->excess - needed);
}

/* True in the common tick: every row is on its side by a margin that needs no rounding bounds. */
static int sn_plainly_valid(sn_kernel *k) {
    int valid = k->accurate;
    for (int32_t n = 0; n < k->bounded.count; n++) {
        const int32_t i = k->bounded.rows[n];
        sn_live_row *live = &k->live_rows[i];
        live->tied = live->still = 0;
        if (!live->side)
            valid &= (k->motion.torque[i] >= live->low) & (k->motion.torque[i] <= live->high);
        else if (live->compliant)
            valid &= sn_overrun(k, i) >= 0;
        else
            valid &= (live->side * live->gap > 0) & (sn_overrun(k, i) > 1e-9 * live->excess_size);
    }
    return valid;
}

static int8_t sn_wanted_side(sn_kernel *k, int32_t row) {
    sn_live_row *live = &k->live_rows[row];
    double slip_size = live->goal_size + sn_row_change_size(k, row);
    if (live->side) {
        const double overrun = sn_overrun(k, row);
        if (live->compliant) slip_size += sn_abs(k->load.known[row]) / live->weight;
        if (overrun < -SN_ROUNDING * slip_size) return 0;
        /* In a loop whose ratios agree to SN_CANCELLED, a slip that small is a tie as well. */
        const int is_tied = overrun <= SN_ROUNDING * slip_size + SN_CANCELLED * live->goal_size;
        live->tied = !live->compliant && is_tied;
        live->still = !live->compliant && overrun <= SN_ROUNDING * slip_size;
        return live->side;
    }
    /* Rows that cannot all hold share the slip, and its sign shows which way each must give. */
    if (k->clash[SN_HELD] && !live->compliant &&
        sn_abs(live->excess) > SN_CANCELLED / 100 * slip_size) {
        if (sn_has_bound_at(live, sn_sign(live->excess))) return (int8_t)sn_sign(live->excess);
        k->clash[SN_RIGID] = 1;
        return 0;
    }
    const double torque = k->motion.torque[row], rounding = SN_ROUNDING * k->size.torque[row];
    return (int8_t)((torque > live->high + rounding) - (torque < live->low - rounding));
}

/* Sets every next_side, and returns how many rows are on the wrong side. */
static int32_t sn_review_sides(sn_kernel *k) {
    int32_t wrong = 0;
    sn_bound_rounding(k);
    for (int32_t n = 0; n < k->bounded.count; n++) {
        sn_live_row *live = &k->live_rows[k->bounded.rows[n]];
        live->tied = live->still = 0;
        live->next_side = sn_wanted_side(k, k->bounded.rows[n]);
        wrong += live->next_side != live->side;
    }
    return wrong;
}

/* A tied row stays at its bound only if the vanishing compliance would carry it there: let every
 * held row give by T / weight, and ask whether weight * (J d) reaches the bound. */
static int32_t sn_review_ties(sn_kernel *k) {
    int32_t ties = 0, wrong = 0;
    for (int32_t n = 0; n < k->bounded.count; n++) ties += k->live_rows[k->bounded.rows[n]].tied;
    if (!ties) return 0;

    sn_load *give = sn_empty_trial_load(k);
    for (int32_t n = 0; n < k->bounded.count; n++) {
        const int32_t i = k->bounded.rows[n];
        if (sn_row_level(k, i) == SN_HELD)
            give->goal[i] = k->motion.torque[i] / k->live_rows[i].weight;
    }
    sn_respond(k, give, &k->trial);
    for (int32_t n = 0; n < k->bounded.count; n++) {
        const int32_t i = k->bounded.rows[n];
        sn_live_row *live = &k->live_rows[i];
        if (!live->tied) continue;
        const double pull = live->weight * sn_row_times(k, i, k->trial.change);
        if (live->side * (pull - k->load.known[i]) < -1e-9 * sn_abs(k->load.known[i])) {
            live->next_side = 0;
            wrong++;
        }
    }
    return wrong;
}

static void sn_take_next_sides(sn_kernel *k) {
    for (int32_t n = 0; n < k->bounded.count; n++) {
        sn_live_row *live = &k->live_rows[k->bounded.rows[n]];
        live->side = live->next_side;
    }
}

/* Murty's rule: moving only the last wrong row cannot cycle. */
static void sn_take_last_next_side(sn_kernel *k) {
    for (int32_t n = k->bounded.count; n-- > 0;) {
        sn_live_row *live = &k->live_rows[k->bounded.rows[n]];
        if (live->side == live->next_side) continue;
        live->side = live->next_side;
        return;
    }
}

static void sn_remember_valid_sides(sn_kernel *k) {
    for (int32_t n = 0; n < k->bounded.count; n++) {
        sn_live_row *live = &k->live_rows[k->bounded.rows[n]];
        live->valid_side = live->side;
    }
}

static void sn_recall_valid_sides(sn_kernel *k) {
    for (int32_t n = 0; n < k->bounded.count; n++) {
        sn_live_row *live = &k->live_rows[k->bounded.rows[n]];
        live->side = live->valid_side;
    }
}

/* Leaves k->motion as the solution for the sides that it leaves. All wrong rows move at once while
 * that makes them fewer, give or take three rounds; otherwise they move one at a time. */
static sn_outcome sn_pivot_sides(sn_kernel *k, int32_t round_limit) {
    sn_outcome outcome = SN_UNSOLVED;
    int32_t fewest = k->bounded.count + 1, patience = 0;
    for (int32_t round = 1;; round++) {
        if (!k->in_step) sn_apply_sides(k);
        sn_solve_linear(k);
        if ((k->plain = sn_plainly_valid(k))) return SN_CANONICAL;
        k->in_step = 0;
        int32_t wrong = sn_review_sides(k);
        if (!wrong) {
            wrong = sn_review_ties(k);
            if (!wrong) return SN_CANONICAL;
            outcome = SN_VALID;
            sn_remember_valid_sides(k);
        }
        if (round == round_limit) break;
        if (wrong < fewest) {
            fewest = wrong;
            patience = 4;
        }
        if (patience-- > 0)
            sn_take_next_sides(k);
        else
            sn_take_last_next_side(k);
    }
    if (outcome == SN_VALID) {
        sn_recall_valid_sides(k);
        sn_apply_sides(k);
        sn_solve_linear(k);
        sn_review_sides(k);
    }
    return outcome;
}
