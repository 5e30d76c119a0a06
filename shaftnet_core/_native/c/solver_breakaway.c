/* Breaking loose. With static friction, a row holds up to `peak` times its bound, but slides at the
 * bound itself. A self-locking gear holds if it can. */

/* Raises the bounds to the breakaway torque. A sliding row keeps the sliding torque in the
 * direction of its slip, and gets the raised bound only in the other, since it may stick as it
 * comes to rest. */
static void sn_raise_peaks(sn_kernel *k) {
    SN_EACH_ROW (i, k->peaked) {
        const sn_row *row = &k->rows[i];
        sn_live_row *live = &k->live_rows[i];
        const double slide = live->start_slip != 0 ? live->start_slip
                             : row->held != 0      ? 0
                                                   : row->active_bound;
        live->low = row->low * (slide < 0 ? 1 : row->peak);
        live->high = row->high * (slide > 0 ? 1 : row->peak);
    }
}

/* Lowers the bounds of the rows that slide. Returns whether any slid at a raised bound. */
static int sn_drop_peaks(sn_kernel *k) {
    int dropped = 0;
    SN_EACH_ROW (i, k->peaked) {
        const sn_row *row = &k->rows[i];
        sn_live_row *live = &k->live_rows[i];
        if (!live->active_bound || live->still) continue;
        dropped |= sn_bound_at(live, live->active_bound) !=
                   (live->active_bound > 0 ? row->high : row->low);
        live->low = row->low;
        live->high = row->high;
    }
    return dropped;
}

/* Whether a follower that can lock itself, such as a worm's friction, has just broken loose. */
static int sn_lock_broke_loose(const sn_kernel *k) {
    SN_EACH_ROW (i, k->followers) {
        const sn_live_row *live = &k->live_rows[i];
        if (live->active_bound && !live->still && live->start_slip == 0 && !live->compliant &&
            k->rows[i].counter_gain >= 1)
            return 1;
    }
    return 0;
}

/* A self-locking gear at rest may have two solutions: it holds, or its load runs away on a light
 * tooth torque. Bounds that start too low find the second, so this tries from far above as well,
 * and keeps that answer if the gear holds. */
static int sn_solve_preferring_rest(sn_kernel *k) {
    sn_start_limits(k);
    const int settled = sn_solve_laws(k);
    if (!sn_lock_broke_loose(k)) return settled;

    double ample = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++)
        ample = sn_max(ample, 1e6 * k->masses[j].torque_size);
    sn_start_limits(k);
    SN_EACH_ROW (i, k->followers) {
        sn_live_row *live = &k->live_rows[i];
        if (live->start_slip != 0 || live->compliant) continue;
        sn_set_bound(live, sn_max(ample, sn_floor(k, i)));
        live->active_bound = 0;
    }
    if (sn_solve_laws(k) && !sn_lock_broke_loose(k)) return 1;
    sn_start_limits(k);
    return sn_solve_laws(k);
}

/* In most ticks no row switches, and one linear solve shows that without entering the loops. */
static int sn_solve_without_switching(sn_kernel *k) {
    if (!k->active_set_current || k->model->nonlinear_count) return 0;
    sn_start_curves(k);
    sn_solve_linear(k);
    int met = k->has_margin = sn_valid_by_margin(k);
    for (int32_t c = 0; c < k->model->curve_count; c++) met &= sn_curve_is_exact(k, c);
    k->solved_ahead = !met;
    return met;
}

/* Returns whether k->motion meets every law. The loop ends, since no bound is raised twice. */
static int sn_solve_tick(sn_kernel *k) {
    int settled;
    if (sn_solve_without_switching(k)) return 1;
    sn_raise_peaks(k);
    do settled = sn_solve_preferring_rest(k);
    while (sn_drop_peaks(k));
    return settled;
}
