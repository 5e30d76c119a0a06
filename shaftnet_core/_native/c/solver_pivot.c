/* Finds the active set, which says for each bounded row whether it holds or slides, by block
 * principal pivoting from the last guess. With C a row's compliance (0 if it holds rigidly):
 *     active_bound =  0:   violation = C T,      low <= T <= high
 *     active_bound = +1:   violation >= C T,     T = high
 *     active_bound = -1:   violation <= C T,     T = low
 *
 * Where several rows hold one motion, many splits of the torque are valid. The canonical one is the
 * limit of a vanishing compliance in proportion to 1 / bound: the least sum of T^2 / bound.
 */

typedef enum { SN_UNSOLVED, SN_VALID, SN_CANONICAL } sn_outcome;

enum { SN_PIVOT_ROUNDS = 16 };

static double sn_compliance(const sn_live_row *live) {
    return live->compliant ? 1 / live->weight : 0;
}

static inline void sn_apply_active_bound(sn_kernel *k, int32_t row) {
    const sn_live_row *live = &k->live_rows[row];
    SN_ASSERT(live->bounded && !(live->low > live->high));
    if (live->active_bound) {
        sn_set_row_level(k, row, SN_ABSENT, 0);
        k->load.known[row] = sn_bound_at(live, live->active_bound);
    } else {
        sn_set_row_level(k, row, live->compliant ? SN_SOFT : SN_HELD, live->weight);
        k->load.known[row] = 0;
    }
}

static void sn_apply_active_set(sn_kernel *k) {
    SN_EACH_ROW (i, k->bounded) sn_apply_active_bound(k, i);
}

/* active_bound * (violation - C T). A row may stay at its bound while this is not negative. */
static inline double sn_overrun(const sn_kernel *k, int32_t row) {
    const sn_live_row *live = &k->live_rows[row];
    const double needed = live->compliant ? k->load.known[row] / live->weight : 0;
    return live->active_bound * (live->violation - needed);
}

/* True in an ordinary tick: the active set is valid by so much that rounding cannot matter. */
static int sn_valid_by_margin(sn_kernel *k) {
    int valid = k->accurate;
    SN_EACH_ROW (i, k->bounded) {
        sn_live_row *live = &k->live_rows[i];
        live->tied = live->still = 0;
        if (!live->active_bound)
            valid &= (k->motion.torque[i] >= live->low) & (k->motion.torque[i] <= live->high);
        else if (live->compliant)
            valid &= sn_overrun(k, i) >= 0;
        else
            valid &= (live->active_bound * live->base_slip > 0) &
                     (sn_overrun(k, i) > 1e-9 * live->violation_size);
    }
    return valid;
}

static int8_t sn_next_bound(sn_kernel *k, int32_t row) {
    sn_live_row *live = &k->live_rows[row];
    double slip_size = live->goal_size + sn_row_change_size(k, row);
    if (live->active_bound) {
        const double overrun = sn_overrun(k, row);
        if (live->compliant) slip_size += sn_abs(k->load.known[row]) / live->weight;
        if (overrun < -SN_ROUNDING * slip_size) return 0;
        /* In a loop whose ratios agree to SN_CANCELLED, a slip of that order is a tie as well. */
        const int is_tied = overrun <= SN_ROUNDING * slip_size + SN_CANCELLED * live->goal_size;
        live->tied = !live->compliant && is_tied;
        live->still = !live->compliant && overrun <= SN_ROUNDING * slip_size;
        return live->active_bound;
    }
    /* Rows that cannot all hold share the slip, and its sign shows which way each must slide. */
    if (k->inconsistent[SN_HELD] && !live->compliant &&
        sn_abs(live->violation) > SN_CANCELLED / 100 * slip_size) {
        if (sn_has_bound_at(live, sn_sign(live->violation)))
            return (int8_t)sn_sign(live->violation);
        k->inconsistent[SN_RIGID] = 1;
        return 0;
    }
    const double torque = k->motion.torque[row], rounding = SN_ROUNDING * k->size.torque[row];
    return (int8_t)((torque > live->high + rounding) - (torque < live->low - rounding));
}

/* Sets every next_bound, and returns how many rows must switch. */
static int32_t sn_review_active_set(sn_kernel *k) {
    int32_t wrong = 0;
    sn_bound_rounding(k);
    SN_EACH_ROW (i, k->bounded) {
        sn_live_row *live = &k->live_rows[i];
        live->tied = live->still = 0;
        live->next_bound = sn_next_bound(k, i);
        wrong += live->next_bound != live->active_bound;
    }
    return wrong;
}

/* A tied row stays at its bound only if the vanishing compliance would load it that far. So let
 * every held row creep by T / weight, and test whether weight * (J d) reaches the bound. */
static int32_t sn_review_ties(sn_kernel *k) {
    int32_t ties = 0, wrong = 0;
    SN_EACH_ROW (i, k->bounded) ties += k->live_rows[i].tied;
    if (!ties) return 0;

    sn_load *creep = sn_empty_trial_load(k);
    SN_EACH_ROW (i, k->bounded)
        if (sn_row_level(k, i) == SN_HELD)
            creep->goal[i] = k->motion.torque[i] / k->live_rows[i].weight;
    sn_solve_for_load(k, creep, &k->trial);
    SN_EACH_ROW (i, k->bounded) {
        sn_live_row *live = &k->live_rows[i];
        if (!live->tied) continue;
        const double pull = live->weight * sn_row_times(k, i, k->trial.change);
        if (live->active_bound * (pull - k->load.known[i]) < -1e-9 * sn_abs(k->load.known[i])) {
            live->next_bound = 0;
            wrong++;
        }
    }
    return wrong;
}

static void sn_switch_all_rows(sn_kernel *k) {
    SN_EACH_ROW (i, k->bounded) k->live_rows[i].active_bound = k->live_rows[i].next_bound;
}

/* Murty's rule: switching only the last wrong row cannot cycle. */
static void sn_switch_last_row(sn_kernel *k) {
    for (int32_t n = k->bounded.count; n-- > 0;) {
        sn_live_row *live = &k->live_rows[k->bounded.rows[n]];
        if (live->active_bound == live->next_bound) continue;
        live->active_bound = live->next_bound;
        return;
    }
}

static void sn_save_active_set(sn_kernel *k) {
    SN_EACH_ROW (i, k->bounded) k->live_rows[i].saved_bound = k->live_rows[i].active_bound;
}

static void sn_restore_active_set(sn_kernel *k) {
    SN_EACH_ROW (i, k->bounded) k->live_rows[i].active_bound = k->live_rows[i].saved_bound;
}

/* Leaves k->motion as the solution for the final active set. All wrong rows switch at once while
 * that makes them fewer, and for three rounds more. After that they switch one at a time. */
static sn_outcome sn_pivot_active_set(sn_kernel *k, int32_t round_limit) {
    sn_outcome outcome = SN_UNSOLVED;
    int32_t fewest = k->bounded.count + 1, patience = 0;
    for (int32_t round = 1;; round++) {
        if (!k->active_set_current) sn_apply_active_set(k);
        if (!k->solved_ahead) sn_solve_linear(k);
        k->solved_ahead = 0;
        if ((k->has_margin = sn_valid_by_margin(k))) return SN_CANONICAL;
        k->active_set_current = 0;
        int32_t wrong = sn_review_active_set(k);
        if (!wrong) {
            wrong = sn_review_ties(k);
            if (!wrong) return SN_CANONICAL;
            outcome = SN_VALID;
            sn_save_active_set(k);
        }
        if (round == round_limit) break;
        if (wrong < fewest) {
            fewest = wrong;
            patience = 4;
        }
        if (patience-- > 0)
            sn_switch_all_rows(k);
        else
            sn_switch_last_row(k);
    }
    if (outcome == SN_VALID) {
        sn_restore_active_set(k);
        sn_apply_active_set(k);
        sn_solve_linear(k);
        sn_review_active_set(k);
    }
    return outcome;
}
