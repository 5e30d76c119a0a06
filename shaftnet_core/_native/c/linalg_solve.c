/* Solves the linear system for one choice of which rows hold, and bounds the solution's rounding.
 */

/* Loops over a row's Jacobian entries. Every row has at least one, which saves the first test. */
#define SN_EACH_ENTRY(e, live)                                                                     \
    for (int32_t e = (live)->first_entry, more_ = 1; more_; more_ = ++e < (live)->end_entry)

static void sn_set_row_level(sn_kernel *k, int32_t row, int32_t level, double weight) {
    sn_set_equation(&k->factor, k->model->dof_count + row, level, weight);
}

static void sn_set_mass_weight(sn_kernel *k, int32_t dof, double weight) {
    sn_mass *mass = &k->masses[dof];
    sn_set_equation(&k->factor, dof, SN_SOFT, weight);
    mass->mobility = mass->fixed ? 0 : 1 / weight;
}

static inline int32_t sn_row_level(const sn_kernel *k, int32_t row) {
    return k->factor.level[k->model->dof_count + row];
}

static inline int sn_is_one_sided(const sn_live_row *live) {
    return (live->low <= -SN_UNLIMITED) != (live->high >= SN_UNLIMITED);
}

static inline double sn_bound_at(const sn_live_row *live, int direction) {
    return direction > 0 ? live->high : live->low;
}

static inline int sn_has_bound_at(const sn_live_row *live, int direction) {
    return sn_abs(sn_bound_at(live, direction)) < SN_UNLIMITED;
}

/* J x, for one row. */
static inline double sn_row_times(const sn_kernel *k, int32_t row, const double *by_dof) {
    const sn_live_row *live = &k->live_rows[row];
    double sum = 0;
    SN_EACH_ENTRY (e, live) sum += k->entries[e] * by_dof[k->model->entry_dofs[e]];
    return sum;
}

/* The size of J d, after sn_bound_rounding. */
static double sn_row_change_size(const sn_kernel *k, int32_t row) {
    const sn_live_row *live = &k->live_rows[row];
    double sum = 0;
    SN_EACH_ENTRY (e, live) sum += sn_abs(k->entries[e]) * k->size.change[k->model->entry_dofs[e]];
    return sum;
}

static sn_load *sn_empty_trial_load(sn_kernel *k) {
    sn_clear(k->trial_load.force, (size_t)k->model->dof_count);
    sn_clear(k->trial_load.goal, (size_t)k->model->row_count);
    sn_clear(k->trial_load.known, (size_t)k->model->row_count);
    return &k->trial_load;
}

/* Known torques move to the dofs' equations:  rhs = (force - J' known) / mass weight. */
static void sn_fill_rhs(const sn_kernel *k, const sn_load *load, const sn_motion *motion) {
    const int32_t dof_count = k->model->dof_count;
    double *by_equation = motion->by_equation;
    for (int32_t j = 0; j < dof_count; j++) by_equation[j] = load->force[j] * k->masses[j].mobility;
    SN_EACH_ROW (i, k->live) {
        const double known = load->known[i];
        motion->torque[i] = load->goal[i];
        if (known == 0) continue;
        SN_EACH_ENTRY (e, &k->live_rows[i]) {
            const int32_t j = k->model->entry_dofs[e];
            by_equation[j] -= k->entries[e] * known * k->masses[j].mobility;
        }
    }
}

static void sn_solve_for_load(sn_kernel *k, const sn_load *load, const sn_motion *motion) {
    sn_factorise_if_stale(k);
    sn_fill_rhs(k, load, motion);
    sn_factor_solve(k, motion);
    for (int32_t i = 0; i < k->model->row_count; i++) motion->torque[i] += load->known[i];
}

/* The torques on one dof come from sums that can run over every dof, and each term may add half a
 * unit in the last place. Past 900 dofs that is more than SN_ACCURATE, in a solve without fault. */
static inline double sn_balance_tolerance(int32_t dof_count) {
    return sn_max(SN_ACCURATE, dof_count * (SN_LAST_BITS / 4));
}

/* Substitutes `motion` into every equation, and records the residuals and their sizes. */
static void sn_measure_residuals(sn_kernel *k) {
    const int32_t dof_count = k->model->dof_count;
    const double *change = k->motion.change, *weight = k->factor.weight;
    int accurate = 1;
    for (int32_t j = 0; j < dof_count; j++) {
        const double inertial = weight[j] * change[j];
        k->masses[j].imbalance = k->load.force[j] - inertial;
        k->masses[j].torque_size = sn_abs(k->load.force[j]) + sn_abs(inertial);
    }
    SN_EACH_ROW (i, k->live) {
        const int32_t level = sn_row_level(k, i);
        sn_live_row *live = &k->live_rows[i];
        const double torque = k->motion.torque[i];
        double violation = -k->load.goal[i], size = live->goal_size;
        SN_EACH_ENTRY (e, live) {
            const int32_t j = k->model->entry_dofs[e];
            const double moved = k->entries[e] * change[j], exerted = k->entries[e] * torque;
            violation += moved;
            size += sn_abs(moved);
            k->masses[j].imbalance -= exerted;
            k->masses[j].torque_size += sn_abs(exerted);
        }
        live->violation = violation;
        live->violation_size = size;
        if (level == SN_SOFT) {
            const double w = weight[dof_count + i];
            accurate &= sn_abs(torque - k->load.known[i] - w * violation) <= SN_ACCURATE * w * size;
        } else if (level != SN_ABSENT) {
            accurate &= sn_abs(violation) <= SN_ACCURATE * size;
        }
    }
    const double tolerance = sn_balance_tolerance(dof_count);
    for (int32_t j = 0; j < dof_count; j++) {
        const sn_mass *mass = &k->masses[j];
        accurate &= mass->fixed | (sn_abs(mass->imbalance) <= tolerance * mass->torque_size);
    }
    k->accurate = accurate;
}

/* One round of iterative refinement. */
static void sn_refine(sn_kernel *k) {
    const int32_t dof_count = k->model->dof_count;
    sn_load *residual = sn_empty_trial_load(k);
    for (int32_t j = 0; j < dof_count; j++) residual->force[j] = k->masses[j].imbalance;
    SN_EACH_ROW (i, k->live) {
        residual->goal[i] = -k->live_rows[i].violation;
        if (sn_row_level(k, i) == SN_SOFT)
            residual->goal[i] +=
                (k->motion.torque[i] - k->load.known[i]) / k->factor.weight[dof_count + i];
    }
    sn_solve_for_load(k, residual, &k->trial);
    for (int32_t j = 0; j < dof_count; j++) k->motion.change[j] += k->trial.change[j];
    SN_EACH_ROW (i, k->live) k->motion.torque[i] += k->trial.torque[i];
    k->refined = 1;
    sn_measure_residuals(k);
}

static void sn_solve_linear(sn_kernel *k) {
    sn_solve_for_load(k, &k->load, &k->motion);
    k->refined = k->sized = 0;
    k->inconsistent[SN_HELD] = k->inconsistent[SN_RIGID] = 0;
    sn_measure_residuals(k);
    if (!k->accurate) sn_refine(k);
}

/* False only if the numbers span too many orders of magnitude for a double. */
static int sn_torques_balance(const sn_kernel *k) {
    double worst = 0, size = SN_TINY;
    for (int32_t j = 0; j < k->model->dof_count && !k->accurate; j++) {
        if (!k->masses[j].fixed) worst = sn_max(worst, sn_abs(k->masses[j].imbalance));
        size = sn_max(size, k->masses[j].torque_size);
    }
    return worst <= 1e-9 * size;
}

/* sn_fill_rhs in absolute values, into k->size. */
static void sn_fill_sizes(sn_kernel *k, const sn_load *load) {
    double *by_equation = k->size.by_equation;
    k->sized = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) by_equation[j] = sn_abs(load->force[j]);
    SN_EACH_ROW (i, k->live) {
        k->size.torque[i] = sn_abs(load->goal[i]);
        SN_EACH_ENTRY (e, &k->live_rows[i])
            by_equation[k->model->entry_dofs[e]] += sn_abs(k->entries[e] * load->known[i]);
    }
    for (int32_t j = 0; j < k->model->dof_count; j++) by_equation[j] *= k->masses[j].mobility;
}

/* A rigid or held equation that was reduced to 0 = rhs is inconsistent unless rhs is 0. */
static void sn_find_inconsistency(sn_kernel *k) {
    double *by_equation = k->trial.by_equation;
    sn_fill_rhs(k, &k->load, &k->trial);
    sn_rotate_forward(&k->factor, by_equation);
    for (int32_t j = 0; j < k->model->dof_count; j++) by_equation[k->factor.pivots[j].equation] = 0;
    SN_EACH_ROW (i, k->live) {
        const int32_t level = sn_row_level(k, i);
        if (level > SN_SOFT && sn_abs(k->trial.torque[i]) > SN_CANCELLED * k->size.torque[i])
            k->inconsistent[level] = 1;
    }
}

/* Nearly redundant rows inflate the sizes until any error would pass for rounding. So a size may be
 * at most this many times the real speeds or torques, which keeps the allowance under 1e-9 of them.
 */
#define SN_SIZE_CAP 1e5

static void sn_cap_sizes(sn_kernel *k) {
    double speed = 0, torque = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        const sn_mass *mass = &k->masses[j];
        speed = sn_max(speed, sn_abs(mass->base) + mass->torque_size * mass->mobility);
        torque = sn_max(torque, mass->torque_size);
    }
    for (int32_t j = 0; j < k->model->dof_count; j++)
        k->size.change[j] = sn_min(k->size.change[j], SN_SIZE_CAP * speed);
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        const double own =
            live->bounded && !sn_is_one_sided(live) ? live->high : sn_abs(k->motion.torque[i]);
        const double most = SN_SIZE_CAP * own + 100 * torque;
        k->size.torque[i] = sn_min(k->size.torque[i] + sn_abs(k->load.known[i]), most);
    }
}

/* Fills k->size and k->inconsistent for k->motion. Only decisions near a bound need them. */
static void sn_bound_rounding(sn_kernel *k) {
    if (k->sized) return;
    if (!k->refined) sn_refine(k);
    sn_fill_sizes(k, &k->load);
    SN_EACH_ROW (i, k->live) k->size.torque[i] = k->live_rows[i].goal_size;
    sn_size_changes(k, &k->size);
    if (!k->accurate) sn_find_inconsistency(k);
    sn_size_torques(k, &k->size);
    sn_cap_sizes(k);
    k->sized = 1;
}
