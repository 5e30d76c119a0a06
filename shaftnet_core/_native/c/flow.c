/* Flows: rows whose torque is any formula F of their dofs' end speeds, such as drag or a converter.
 *
 * A flow is a soft row, linearised along its own slip at the speeds last tried:
 *     T = known + weight (J d - goal).
 * What F owes to other directions, the outer loop makes up in `known`.
 */

/* The share of the speeds by which a difference quotient moves one. */
#define SN_QUOTIENT_SHARE 1e-8
/* What a flow makes of speeds that are only rounding. */
#define SN_NO_TORQUE 1e-30

enum { SN_RETREAT_LIMIT = 6 };

static double sn_flow_speeds(const sn_kernel *k, const sn_live_row *live) {
    double size = 0;
    SN_EACH_ENTRY (e, live) {
        const sn_mass *mass = &k->masses[k->model->entry_dofs[e]];
        size += sn_abs(mass->base) + sn_abs(mass->end_speed);
    }
    return size;
}

/* Evaluates F at base + change; with no `change`, at the base. */
static void sn_touch_flow(sn_kernel *k, int32_t index, const double *change) {
    const sn_flow *flow = &k->model->flows[index];
    const sn_element *element = &k->model->elements[flow->element];
    const sn_live_row *live = &k->live_rows[flow->row];
    const int32_t *dofs = k->model->entry_dofs + live->first_entry;
    const int32_t count = live->end_entry - live->first_entry;
    sn_tangent *tangent = &k->tangents[index];
    for (int32_t n = 0; n < count; n++)
        k->masses[dofs[n]].end_speed = k->masses[dofs[n]].base + (change ? change[dofs[n]] : 0);
    tangent->torque = sn_evaluate(k, element, flow->formula);
    const double nudge = SN_QUOTIENT_SHARE * sn_flow_speeds(k, live) + SN_TINY;
    for (int32_t n = 0; n < count; n++) {
        double *speed = &k->masses[dofs[n]].end_speed;
        const double kept = *speed;
        *speed += nudge;
        tangent->slopes[n] = (sn_evaluate(k, element, flow->formula) - tangent->torque) / nudge;
        *speed = kept;
    }
}

/* The steepest that F is along the row, by any one dof. */
static void sn_weigh_flow(sn_kernel *k, int32_t index) {
    const int32_t row = k->model->flows[index].row;
    sn_live_row *live = &k->live_rows[row];
    double weight = 0;
    SN_EACH_ENTRY (e, live)
        weight = sn_max(k->tangents[index].slopes[e - live->first_entry] / k->entries[e], weight);
    live->weight = weight > SN_TINY ? sn_min(weight, SN_HUGE) : 0;
    sn_set_row_cell(k, row, live->weight > 0 ? SN_SOFT : SN_ABSENT, live->weight);
}

static void sn_start_flows(sn_kernel *k) {
    for (int32_t f = 0; f < k->model->flow_count; f++) {
        const int32_t row = k->model->flows[f].row;
        sn_touch_flow(k, f, NULL);
        sn_weigh_flow(k, f);
        k->load.known[row] = k->tangents[f].torque;
        k->load.goal[row] = k->outer.flow_miss = 0;
    }
}

static double sn_flow_miss(const sn_kernel *k, int32_t index) {
    return k->tangents[index].torque - k->motion.torque[k->model->flows[index].row];
}

/* Torques of the size that F and its slopes reach. */
static double sn_flow_scale(const sn_kernel *k, int32_t index) {
    const int32_t row = k->model->flows[index].row;
    const sn_live_row *live = &k->live_rows[row];
    double scale = sn_abs(k->tangents[index].torque) + sn_abs(k->motion.torque[row]);
    for (int32_t n = 0; n < live->end_entry - live->first_entry; n++)
        scale += sn_abs(k->tangents[index].slopes[n]) * sn_flow_speeds(k, live) / 100;
    return scale + SN_TINY;
}

/* `lenient` allows for the rounding of the speeds. */
static int sn_flow_is_met(sn_kernel *k, int32_t index, int lenient) {
    const int32_t row = k->model->flows[index].row;
    const sn_live_row *live = &k->live_rows[row];
    sn_touch_flow(k, index, k->motion.change);
    double rounding = 0;
    SN_EACH_ENTRY (e, live) {
        const int32_t j = k->model->entry_dofs[e];
        const double speeds = sn_flow_speeds(k, live) + (lenient ? k->size.change[j] : 0);
        rounding += sn_abs(k->tangents[index].slopes[e - live->first_entry]) * speeds;
        rounding += k->masses[j].torque_size;
    }
    return sn_abs(sn_flow_miss(k, index)) <=
           1e-12 * sn_flow_scale(k, index) + SN_ROUNDING * rounding + SN_NO_TORQUE;
}

/* Linearises about k->motion, which stays the solution until `known` is moved. */
static void sn_relinearise_flow(sn_kernel *k, int32_t index) {
    const int32_t row = k->model->flows[index].row;
    k->load.goal[row] = sn_row_times(k, row, k->motion.change);
    k->load.known[row] = k->motion.torque[row];
    sn_weigh_flow(k, index);
}

static void sn_move_flow(sn_kernel *k, int32_t index, double torque) {
    k->load.known[k->model->flows[index].row] += k->tangents[index].last_move = torque;
}

/* When `cautious`, a step that would undo most of the last one goes half way. */
static void sn_step_flow(sn_kernel *k, int32_t index, double torque, int cautious) {
    const double last = k->tangents[index].last_move;
    const int swings = torque * last < 0 && sn_abs(torque) > sn_abs(last) / 2;
    sn_move_flow(k, index, cautious && swings ? torque / 2 : torque);
}

/* Takes back half of a step that left the flows further off than they were. Returns whether it did.
 */
static int sn_retreat_flows(sn_kernel *k) {
    sn_outer *outer = &k->outer;
    double miss = 0, scale = 0;
    for (int32_t f = 0; f < k->model->flow_count; f++) {
        miss += sn_abs(sn_flow_miss(k, f));
        scale += sn_flow_scale(k, f);
    }
    if (miss > 0.99 * outer->flow_miss && miss > 1e-3 * scale && outer->flow_miss > 1e-4 * scale &&
        outer->retreats++ < SN_RETREAT_LIMIT) {
        for (int32_t f = 0; f < k->model->flow_count; f++) {
            sn_move_flow(k, f, -k->tangents[f].last_move / 2);
            k->tangents[f].last_move *= -1;
        }
        return 1;
    }
    outer->flow_miss = miss;
    outer->retreats = 0;
    return 0;
}

/* How far k->trial lowers the miss. */
static double sn_flow_response(const sn_kernel *k, int32_t index) {
    const int32_t row = k->model->flows[index].row;
    const sn_live_row *live = &k->live_rows[row];
    double response = k->trial.torque[row];
    SN_EACH_ENTRY (e, live)
        response -= k->tangents[index].slopes[e - live->first_entry] *
                    k->trial.change[k->model->entry_dofs[e]];
    return response;
}
