/* Static friction: a row holds up to `peak` times its bound, but slides at the bound itself. */

/* A row that is sliding may stick as it comes to rest, so only its own way stays unraised. */
static void sn_raise_peaks(sn_kernel *k) {
    for (int32_t n = 0; n < k->peaked.count; n++) {
        const sn_row *row = &k->rows[k->peaked.rows[n]];
        sn_live_row *live = &k->live_rows[k->peaked.rows[n]];
        const double slide = live->start_slip != 0 ? live->start_slip
                             : row->held != 0      ? 0
                                                   : row->side;
        live->low = row->low * (slide < 0 ? 1 : row->peak);
        live->high = row->high * (slide > 0 ? 1 : row->peak);
    }
}

/* Returns whether any row slid at a raised bound. */
static int sn_drop_peaks(sn_kernel *k) {
    int dropped = 0;
    for (int32_t n = 0; n < k->peaked.count; n++) {
        const sn_row *row = &k->rows[k->peaked.rows[n]];
        sn_live_row *live = &k->live_rows[k->peaked.rows[n]];
        if (!live->side || live->still) continue;
        dropped |= sn_bound_at(live, live->side) != (live->side > 0 ? row->high : row->low);
        live->low = row->low;
        live->high = row->high;
    }
    return dropped;
}

/* Returns whether k->motion meets every law. Each round but the last drops a bound for good. */
static int sn_solve_tick(sn_kernel *k) {
    int settled;
    sn_raise_peaks(k);
    do settled = sn_solve_laws(k);
    while (sn_drop_peaks(k));
    return settled;
}
