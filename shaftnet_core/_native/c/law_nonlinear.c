/* Nonlinear rows, whose torque is any formula F of their dofs' end speeds: drag, or a converter.
 *
 * Each is a soft row, linearised along its own slip at the speeds last tried:
 *     T = known + weight (J d - goal).
 * The outer loop adjusts `known` until the mismatch F - T vanishes, which also covers the way that
 * F varies in other directions.
 */

/* The relative step of the finite differences. */
#define SN_QUOTIENT_SHARE 1e-8
/* An absolute tolerance, for the torque that F gives at speeds that are only rounding. */
#define SN_NO_TORQUE 1e-30

enum { SN_BACKTRACK_LIMIT = 6 };

static double sn_speed_size(const sn_kernel *k, const sn_live_row *live) {
    double size = 0;
    SN_EACH_ENTRY (e, live) {
        const sn_mass *mass = &k->masses[k->model->entry_dofs[e]];
        size += sn_abs(mass->base) + sn_abs(mass->end_speed);
    }
    return size;
}

/* Evaluates F and its derivatives at base + change, or at the base if `change` is NULL. */
static void sn_evaluate_tangent(sn_kernel *k, int32_t index, const double *change) {
    const sn_nonlinear_row *nonlinear = &k->model->nonlinear_rows[index];
    const sn_element *element = &k->model->elements[nonlinear->element];
    const sn_live_row *live = &k->live_rows[nonlinear->row];
    const int32_t *dofs = k->model->entry_dofs + live->first_entry;
    const int32_t count = live->end_entry - live->first_entry;
    sn_tangent *tangent = &k->tangents[index];
    SN_ASSERT(count <= 2);
    for (int32_t n = 0; n < count; n++)
        k->masses[dofs[n]].end_speed = k->masses[dofs[n]].base + (change ? change[dofs[n]] : 0);
    tangent->torque = sn_evaluate(k, element, nonlinear->formula);
    const double nudge = SN_QUOTIENT_SHARE * sn_speed_size(k, live) + SN_TINY;
    for (int32_t n = 0; n < count; n++) {
        double *speed = &k->masses[dofs[n]].end_speed;
        const double kept = *speed;
        *speed += nudge;
        tangent->slopes[n] =
            (sn_evaluate(k, element, nonlinear->formula) - tangent->torque) / nudge;
        *speed = kept;
    }
}

/* weight = the largest (dF / dv_j) / J_j over the row's dofs j, and at least 0 */
static void sn_weigh_nonlinear(sn_kernel *k, int32_t index) {
    const int32_t row = k->model->nonlinear_rows[index].row;
    sn_live_row *live = &k->live_rows[row];
    double weight = 0;
    SN_EACH_ENTRY (e, live)
        weight = sn_max(k->tangents[index].slopes[e - live->first_entry] / k->entries[e], weight);
    live->weight = weight > SN_TINY ? sn_min(weight, SN_HUGE) : 0;
    sn_set_row_level(k, row, live->weight > 0 ? SN_SOFT : SN_ABSENT, live->weight);
}

static void sn_start_nonlinear(sn_kernel *k) {
    for (int32_t f = 0; f < k->model->nonlinear_count; f++) {
        const int32_t row = k->model->nonlinear_rows[f].row;
        sn_evaluate_tangent(k, f, NULL);
        sn_weigh_nonlinear(k, f);
        k->load.known[row] = k->tangents[f].torque;
        k->load.goal[row] = k->outer.mismatch = 0;
    }
}

static double sn_mismatch(const sn_kernel *k, int32_t index) {
    return k->tangents[index].torque - k->motion.torque[k->model->nonlinear_rows[index].row];
}

/* A typical torque, from F and its derivatives, against which the mismatch is measured. */
static double sn_nonlinear_scale(const sn_kernel *k, int32_t index) {
    const int32_t row = k->model->nonlinear_rows[index].row;
    const sn_live_row *live = &k->live_rows[row];
    double scale = sn_abs(k->tangents[index].torque) + sn_abs(k->motion.torque[row]);
    for (int32_t n = 0; n < live->end_entry - live->first_entry; n++)
        scale += sn_abs(k->tangents[index].slopes[n]) * sn_speed_size(k, live) / 100;
    return scale + SN_TINY;
}

/* Later rounds allow for the rounding of the speeds. That allowance can be far too wide, so it waits
 * a little longer while the mismatch is still falling fast. */
static int sn_nonlinear_is_met(sn_kernel *k, int32_t index, int32_t round) {
    const int32_t row = k->model->nonlinear_rows[index].row;
    const sn_live_row *live = &k->live_rows[row];
    sn_evaluate_tangent(k, index, k->motion.change);
    const double mismatch = sn_abs(sn_mismatch(k, index));
    const int lenient =
        round > 3 && (round > 14 || sn_abs(k->tangents[index].last_move) < 100 * mismatch);
    double rounding = 0;
    SN_EACH_ENTRY (e, live) {
        const int32_t j = k->model->entry_dofs[e];
        const double speeds = sn_speed_size(k, live) + (lenient ? k->size.change[j] : 0);
        rounding += sn_abs(k->tangents[index].slopes[e - live->first_entry]) * speeds;
        rounding += k->masses[j].torque_size;
    }
    return mismatch <= 1e-12 * sn_nonlinear_scale(k, index) + SN_ROUNDING * rounding + SN_NO_TORQUE;
}

/* Linearises about k->motion, which stays the solution until `known` is moved. */
static void sn_relinearise(sn_kernel *k, int32_t index) {
    const int32_t row = k->model->nonlinear_rows[index].row;
    k->load.goal[row] = sn_row_times(k, row, k->motion.change);
    k->load.known[row] = k->motion.torque[row];
    sn_weigh_nonlinear(k, index);
}

static void sn_move_nonlinear(sn_kernel *k, int32_t index, double torque) {
    k->load.known[k->model->nonlinear_rows[index].row] += k->tangents[index].last_move = torque;
}

/* When `cautious`, a step that would undo most of the last one goes half way. */
static void sn_step_nonlinear(sn_kernel *k, int32_t index, double torque, int cautious) {
    const double last = k->tangents[index].last_move;
    const int swings = torque * last < 0 && sn_abs(torque) > sn_abs(last) / 2;
    sn_move_nonlinear(k, index, cautious && swings ? torque / 2 : torque);
}

/* Takes back half of a step that did not reduce the mismatch, and returns whether it did so. */
static int sn_backtrack(sn_kernel *k) {
    sn_outer *outer = &k->outer;
    double mismatch = 0, scale = 0;
    for (int32_t f = 0; f < k->model->nonlinear_count; f++) {
        mismatch += sn_abs(sn_mismatch(k, f));
        scale += sn_nonlinear_scale(k, f);
    }
    if (mismatch > 0.99 * outer->mismatch && mismatch > 1e-3 * scale &&
        outer->mismatch > 1e-4 * scale && outer->backtracks++ < SN_BACKTRACK_LIMIT) {
        for (int32_t f = 0; f < k->model->nonlinear_count; f++) {
            sn_move_nonlinear(k, f, -k->tangents[f].last_move / 2);
            k->tangents[f].last_move *= -1;
        }
        return 1;
    }
    outer->mismatch = mismatch;
    outer->backtracks = 0;
    return 0;
}

/* How far the changes in k->trial lower the mismatch:  dT - (dF / dv) . dv */
static double sn_nonlinear_response(const sn_kernel *k, int32_t index) {
    const int32_t row = k->model->nonlinear_rows[index].row;
    const sn_live_row *live = &k->live_rows[row];
    double response = k->trial.torque[row];
    SN_EACH_ENTRY (e, live)
        response -= k->tangents[index].slopes[e - live->first_entry] *
                    k->trial.change[k->model->entry_dofs[e]];
    return response;
}
