/* One step for the outer loop's unknowns x.
 *
 * They are the bounds of the followers that slide, the gives of the circles that slide, the anchors
 * of rises too steep for the mass diagonal, and the flows' torques. The solve maps them to what
 * they should have been, G(x). Newton's method finds x = G(x); when that is slow, it follows the
 * linear pieces of G one at a time.
 */

enum { SN_BOLD_ROUNDS = 6, SN_PATIENT_ROUNDS = 30 };

/* Unknowns are scaled by their size, but by no less than this share of their like's. */
#define SN_LEAST_SCALE 1e-3

/* A gear that just locks itself makes Newton's matrix singular. This sends it far, the right way.
 */
#define SN_LEAST_PULL 1e-9

/* A smaller residual may be only the drift that the flows cause. */
#define SN_DRIFT 1e-3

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

/* Stops just inside the next piece, but goes at least a plain step, shortened as rounds go by. */
static void sn_stop_at_next_piece(sn_outer *outer, double share, int32_t round) {
    const int32_t count = outer->count;
    const double past = share * (1 + 1e-6), plain = round < 12 ? 1 : round < 24 ? 0.5 : 0.1;
    const int too_short = past * past * sn_dot(outer->step, outer->step, count) <
                          plain * plain * sn_dot(outer->residual, outer->residual, count);
    for (int32_t u = 0; u < count; u++)
        outer->step[u] = too_short ? plain * outer->residual[u] : past * outer->step[u];
}

/* A share of the plain step, from which the flows are not to retreat. */
static void sn_choose_plain_step(sn_outer *outer, double share) {
    for (int32_t u = 0; u < outer->count; u++) outer->step[u] = share * outer->residual[u];
    outer->flow_miss = 0;
}

/* Goes on to the next piece instead of back to an unstable root: by turns along the residual, and
 * along Newton's step reversed. Returns 1 if there is no next piece. */
static int sn_run_ahead(sn_kernel *k, int32_t round) {
    sn_outer *outer = &k->outer;
    for (int32_t u = 0; u < outer->count; u++)
        outer->step[u] = round % 2 ? -outer->step[u] : outer->residual[u];
    outer->flow_miss = 0;
    const double share = sn_share_to_next_piece(k);
    if (share >= SN_HUGE) return 1;
    sn_stop_at_next_piece(outer, share, round);
    for (int32_t u = 0; u < outer->count; u++)
        if (outer->unknowns[u].kind == SN_FLOW) outer->step[u] = 0;
    return 0;
}

/* Turns the plain step into a better one. Returns 1 if the bounds would grow for ever. */
static int sn_improve_step(sn_kernel *k, int32_t round) {
    sn_outer *outer = &k->outer;
    const int has_circles = outer->kinds & SN_GIVE, is_bold = round < SN_BOLD_ROUNDS;
    /* Newton's steps can circle a kink for ever. Now and then, a plain one shakes them off. */
    if (round >= SN_PATIENT_ROUNDS && round % 5 == 0 && !has_circles) {
        sn_choose_plain_step(outer, 0.5);
        return 0;
    }
    outer->damping = sn_damping(outer, round);
    sn_gmres(k, sn_apply_newton_matrix);
    if (!is_bold && sn_root_is_unstable(outer, SN_FLOW, SN_DRIFT)) {
        sn_choose_plain_step(outer, 1);
        return 0;
    }
    const double least = outer->kinds & SN_FLOW ? SN_DRIFT : SN_ACCURATE;
    if (!has_circles && sn_root_is_unstable(outer, SN_BOUND | SN_ANCHOR, least))
        return sn_run_ahead(k, round);
    if (outer->kinds == SN_FLOW || (is_bold && !(outer->kinds & SN_ANCHOR))) return 0;
    const double share = sn_share_to_next_piece(k);
    if (share < 1) sn_stop_at_next_piece(outer, share, round);
    return 0;
}
