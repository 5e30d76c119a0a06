/* Static friction: a row holds up to `peak` times its bound, but slides at the bound itself. */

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

/* Returns whether k->motion meets every law. The loop ends, since no bound is raised twice. */
static int sn_solve_tick(sn_kernel *k) {
    int settled;
    sn_raise_peaks(k);
    do settled = sn_solve_laws(k);
    while (sn_drop_peaks(k));
    return settled;
}
