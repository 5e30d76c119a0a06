/* Events: the instants at which a friction sticks or slips, or a contact closes or opens. */

/* A row's phase is 0 while it sticks or is in contact, +-1 while it slides, and otherwise SN_OPEN.
 */
enum { SN_OPEN = 2 };

/* The laws of other rows only have a kink at a bound, which the error control copes with. */
static int sn_has_events(int32_t law) {
    return law == SN_LAW_HOLD || law == SN_LAW_GRIP || law == SN_LAW_SPRING;
}

static int8_t sn_phase(const sn_kernel *k, int32_t i) {
    const sn_row *row = &k->rows[i];
    if (!sn_has_events(k->model->shapes[i].law)) return SN_OPEN;
    if (row->held != 0) return 0;
    return (int8_t)(row->was_bounded != 0 ? sn_sign(row->active_bound) : SN_OPEN);
}

static void sn_note_phases(sn_kernel *k) {
    for (int32_t i = 0; i < k->model->row_count; i++) k->phases[i] = sn_phase(k, i);
}

/* Whether a row that slid now holds with the torque that it slid at. Its slip was then only
 * rounding, which a shorter stage may leave as it is, so there is no instant to search for. */
static int sn_sticks_at_bound(const sn_kernel *k, int32_t i) {
    const sn_live_row *live = &k->live_rows[i];
    if (live->compliant || live->active_bound) return 0;
    const double bound = sn_bound_at(live, sn_sign(k->rows[i].active_bound));
    return sn_abs(k->motion.torque[i] - bound) < SN_CANCELLED * sn_abs(bound);
}

/* Whether a solved stage passed no event. Where several rows hold together without slip, it does
 * not matter which of them are at their bounds. */
static int sn_passed_no_event(const sn_kernel *k) {
    int keeps = 1;
    SN_EACH_ROW (i, k->bounded) {
        const sn_live_row *live = &k->live_rows[i];
        const sn_row *row = &k->rows[i];
        keeps &= !sn_has_events(live->law) || live->active_bound == row->active_bound ||
                 (row->held != 0 && (!live->active_bound || live->still)) ||
                 sn_sticks_at_bound(k, i);
    }
    /* A followed capacity that reaches 0 turns its row off, which must not happen within a span. */
    if (k->model->first_followed != k->model->expression_count)
        SN_EACH_ROW (i, k->off) keeps &= k->rows[i].held == 0 && k->rows[i].was_bounded == 0;
    return keeps;
}

static int sn_any_row_switched(const sn_kernel *k) {
    int changes = 0;
    SN_EACH_ROW (i, k->bounded) changes |= k->live_rows[i].active_bound != k->rows[i].active_bound;
    return changes;
}

/* -1 for a change that is no event, such as a sliding clutch being opened. */
static int32_t sn_event_between(const sn_kernel *k, int32_t i, int8_t before, int8_t after) {
    const sn_row *row = &k->rows[i];
    const int is_contact = k->model->shapes[i].law == SN_LAW_SPRING;
    if (after == 0) return is_contact ? SN_CONTACT : SN_STICK;
    if (before == 0) return is_contact || after == SN_OPEN ? SN_RELEASE : SN_SLIP;
    return before + after == 0 && row->torque != 0 ? SN_REVERSE : -1;
}

/* Records an event for each row whose phase has changed. A row that breaks loose gently has no slip
 * to show at first, so its event dates from when it reached its bound. */
static void sn_record_events(sn_kernel *k, double now) {
    for (int32_t i = 0; i < k->model->row_count; i++) {
        const int8_t before = k->phases[i], after = k->phases[i] = sn_phase(k, i);
        const int32_t kind = before == after ? -1 : sn_event_between(k, i, before, after);
        if (kind < 0) continue;
        const double time = kind == SN_SLIP ? k->whole->switch_time : now;
        sn_note_event(k, (sn_event){time, k->rows[i].torque, i, kind});
    }
}
