/* Sparse least squares with strict priority levels and no regularisation.
 *
 * Column by column, square-root-free Givens rotations merge the equations of each level into one
 * slot. The highest level present becomes the column's pivot and is substituted into the slots
 * below it, which move on to later columns. Replaying the rotations solves for speeds. Replaying
 * their transposes backwards gives the torques, with the least sum of T^2 / weight where equations
 * are redundant.
 *
 * Nothing passes from the soft level to the *hard* ones above it. So those are factorised first, and
 * stand while only soft weights change, as a throttle or a nonlinear row makes them do in each tick.
 */

static void sn_set_equation(sn_factor *factor, int32_t equation, int32_t level, double weight) {
    if (factor->level[equation] == level && factor->weight[equation] == weight) return;
    if (level == SN_SOFT && factor->level[equation] == SN_SOFT)
        factor->reweighed = 1;
    else
        factor->stale = 1;
    factor->level[equation] = level;
    factor->weight[equation] = weight;
}

/* a + b, but exactly 0 where they cancel, which is how a redundant row is recognised. NaN gives 0
 * too: otherwise an overflow would cause more fill-in than rotation_limit allows for. */
static inline double sn_cancel(double a, double b) {
    return sn_abs(a + b) > SN_CANCELLED * sn_abs(b) + SN_TINY ? a + b : 0;
}

/* The later columns in one row of the factor. */
typedef struct {
    const int32_t *columns;
    int32_t first, count;
} sn_fill;

static inline sn_fill sn_fill_of(const sn_kernel *k, int32_t column) {
    const sn_column *at = &k->model->columns[column];
    const int32_t first = at->first_fill;
    return (sn_fill){k->model->fill + first, first, at[1].first_fill - first};
}

static inline double *sn_tail_of(const sn_kernel *k, sn_fill fill, int32_t level) {
    return k->factor.tails + level * sn_fill_count(k->model) + fill.first;
}

static inline sn_slot *sn_slot_of(const sn_kernel *k, int32_t column, int32_t level) {
    return &k->factor.slots[(SN_LEVEL_COUNT - 1) * column + level - 1];
}

static inline int32_t sn_first_nonzero(const double *scattered, sn_fill fill) {
    for (int32_t f = 0; f < fill.count; f++)
        if (scattered[fill.columns[f]] != 0) return fill.columns[f];
    return -1;
}

static inline void sn_record_rotation(sn_kernel *k, sn_rotation rotation) {
    SN_ASSERT(k->factor.rotation_count < k->model->rotation_limit);
    k->factor.rotations[k->factor.rotation_count++] = rotation;
}

static inline void sn_scatter_row(sn_kernel *k, int32_t row) {
    const sn_row_shape *shape = &k->model->shapes[row];
    SN_SHORT_LOOP
    for (int32_t e = shape->first_entry; e < shape[1].first_entry; e++) {
        const int32_t dof = k->model->entry_dofs[e];
        if (!k->masses[dof].fixed) k->factor.scattered[dof] = k->entries[e];
    }
}

/* Completes a rotation of a row into a slot, and returns the weight that the row keeps. With weights
 * w (row) and D (slot), r = the row's lead / the slot's lead, and total = D + w r^2:
 *     slot' = (D slot + w r row) / total,  D' = total;    row' = row - r slot,  w' = w D / total */
static SN_INLINED double sn_weigh_rotation(sn_rotation *rotation, double *slot_weight, double weight) {
    const double own = *slot_weight, total = own + weight * rotation->ratio * rotation->ratio;
    const double keep = own / total, take = weight * rotation->ratio / total;
    rotation->keep = keep;
    rotation->take = take;
    *slot_weight = total;
    return weight * keep;
}

/* Rotates the scattered row into a slot, and returns the weight that the row keeps. */
static SN_INLINED double sn_rotate_into(sn_kernel *k, sn_fill fill, double *tail, double *slot_weight,
                                        double weight, sn_rotation rotation) {
    double *row = k->factor.scattered;
    const double weight_left = sn_weigh_rotation(&rotation, slot_weight, weight);
    SN_SHORT_LOOP
    for (int32_t f = 0; f < fill.count; f++) {
        const double kept = tail[f], moving = row[fill.columns[f]];
        tail[f] = sn_cancel(rotation.keep * kept, rotation.take * moving);
        row[fill.columns[f]] = sn_cancel(moving, -rotation.ratio * kept);
    }
    sn_record_rotation(k, rotation);
    return weight_left;
}

/* Substitutes a column's pivot into a lower slot's equation, and scatters what is left of that.
 * Returns the column at which it starts, or -1. */
static SN_INLINED int32_t sn_substitute(sn_kernel *k, int32_t column, int32_t level,
                                        int32_t equation, double lead) {
    const sn_fill fill = sn_fill_of(k, column);
    const sn_pivot *pivot = &k->factor.pivots[column];
    const double ratio = lead * pivot->inverse_lead, *tail = sn_tail_of(k, fill, level);
    SN_SHORT_LOOP
    for (int32_t f = 0; f < fill.count; f++)
        k->factor.scattered[fill.columns[f]] = sn_cancel(tail[f], -ratio * pivot->tail[f]);
    sn_record_rotation(k, (sn_rotation){equation, pivot->equation, ratio, 1, 0});
    return sn_first_nonzero(k->factor.scattered, fill);
}

/* Rotates the scattered row, which starts at `column`, into its hard level until it finds an empty
 * slot or nothing is left of it. */
static void sn_merge_hard(sn_kernel *k, int32_t equation, int32_t level, double weight,
                          int32_t column) {
    double *row = k->factor.scattered;
    while (column >= 0) {
        const sn_fill fill = sn_fill_of(k, column);
        sn_slot *slot = sn_slot_of(k, column, level);
        double *tail = sn_tail_of(k, fill, level);
        const double lead = row[column];
        row[column] = 0;
        if (lead != 0 && slot->equation < 0) {
            *slot = (sn_slot){equation, lead, weight};
            SN_SHORT_LOOP
            for (int32_t f = 0; f < fill.count; f++) {
                tail[f] = row[fill.columns[f]];
                row[fill.columns[f]] = 0;
            }
            return;
        }
        if (lead != 0)
            weight = sn_rotate_into(k, fill, tail, &slot->weight, weight,
                                    (sn_rotation){equation, slot->equation, lead / slot->lead, 0, 0});
        column = sn_first_nonzero(row, fill);
    }
}

/* No soft slot is empty, so a soft row is always reduced to 0 = rhs. */
static SN_INLINED void sn_merge_soft(sn_kernel *k, int32_t equation, double weight, int32_t column) {
    double *row = k->factor.scattered;
    while (column >= 0) {
        const sn_fill fill = sn_fill_of(k, column);
        const double lead = row[column];
        row[column] = 0;
        if (lead != 0)
            weight = sn_rotate_into(k, fill, sn_tail_of(k, fill, SN_SOFT),
                                    &k->factor.soft_weights[column], weight,
                                    (sn_rotation){equation, column, lead, 0, 0});
        column = sn_first_nonzero(row, fill);
    }
    k->factor.leftover_weight[equation] = weight;
}

static void sn_choose_pivot(sn_kernel *k, int32_t column) {
    const sn_fill fill = sn_fill_of(k, column);
    const sn_slot *held = sn_slot_of(k, column, SN_HELD), *rigid = sn_slot_of(k, column, SN_RIGID);
    const int32_t level = rigid->equation >= 0 ? SN_RIGID : held->equation >= 0 ? SN_HELD : SN_SOFT;
    sn_pivot *pivot = &k->factor.pivots[column];
    *pivot = (sn_pivot){column, 1, sn_tail_of(k, fill, level)};
    if (level == SN_SOFT) return;
    const sn_slot *top = sn_slot_of(k, column, level);
    SN_ASSERT(top->lead != 0 && k->factor.scattered[column] == 0);
    pivot->equation = top->equation;
    pivot->inverse_lead = 1 / top->lead;
    if (level == SN_RIGID && held->equation >= 0)
        sn_merge_hard(k, held->equation, SN_HELD, held->weight,
                      sn_substitute(k, column, SN_HELD, held->equation, held->lead));
}

/* Also chooses the pivots, and lists the soft rows. */
static SN_NOT_INLINED void sn_factorise_hard(sn_kernel *k) {
    const sn_model *model = k->model;
    sn_factor *factor = &k->factor;
    factor->rotation_count = factor->soft_row_count = 0;
    sn_clear(factor->leftover_weight, (size_t)(model->dof_count + model->row_count));
    for (int32_t j = 0; j < model->dof_count; j++)
        sn_slot_of(k, j, SN_HELD)->equation = sn_slot_of(k, j, SN_RIGID)->equation = -1;
    for (int32_t j = 0, r = 0; j < model->dof_count; j++) {
        for (; r < model->columns[j + 1].first_row; r++) {
            const int32_t row = model->rows_by_column[r], equation = model->dof_count + row;
            const int32_t level = factor->level[equation];
            if (level == SN_SOFT) factor->soft_rows[factor->soft_row_count++] = r;
            if (level <= SN_SOFT) continue;
            sn_scatter_row(k, row);
            sn_merge_hard(k, equation, level, factor->weight[equation], j);
        }
        sn_choose_pivot(k, j);
    }
    factor->plain_rotation_count = factor->hard_rotation_count = factor->rotation_count;
    factor->plain_column_count = factor->plain_row_count = 0;
}

/* The first columns are *plain* as long as every soft equation has only one coefficient, as those of
 * parts that gears join do. Each is then merged in one rotation, whose ratio no weight affects. */
static inline void sn_reweigh_plain(sn_kernel *k) {
    const sn_factor *factor = &k->factor;
    const sn_rotation *end = factor->rotations + factor->plain_rotation_count;
    for (sn_rotation *r = factor->rotations + factor->hard_rotation_count; r < end; r++) {
        if (r->pivot >= k->model->dof_count) continue; /* a substitution */
        const int is_dof = r->moving < k->model->dof_count;
        const double weight = (is_dof ? factor->soft_weights : factor->weight)[r->moving];
        factor->leftover_weight[r->moving] =
            sn_weigh_rotation(r, &factor->soft_weights[r->pivot], weight);
    }
}

static SN_NOT_INLINED void sn_factorise_soft(sn_kernel *k) {
    const sn_model *model = k->model;
    sn_factor *factor = &k->factor;
    const int32_t *next = factor->soft_rows + factor->plain_row_count;
    const int32_t *end = factor->soft_rows + factor->soft_row_count;
    const int32_t first_fill = model->columns[factor->plain_column_count].first_fill;
    int is_plain = factor->stale; /* the plain columns are counted once for each hard factor */
    SN_SHORT_LOOP
    for (int32_t j = 0; j < model->dof_count; j++) factor->soft_weights[j] = factor->weight[j];
    SN_SHORT_LOOP
    for (int32_t f = first_fill; f < sn_fill_count(model); f++) factor->tails[f] = 0;
    sn_reweigh_plain(k);
    factor->rotation_count = factor->plain_rotation_count;
    for (int32_t j = factor->plain_column_count; j < model->dof_count; j++) {
        for (; next < end && *next < model->columns[j + 1].first_row; next++) {
            const int32_t row = model->rows_by_column[*next], equation = model->dof_count + row;
            const sn_row_shape *shape = &model->shapes[row];
            sn_scatter_row(k, row);
            is_plain = is_plain && shape[1].first_entry == shape->first_entry + 1 &&
                       factor->scattered[j] != 0;
            sn_merge_soft(k, equation, factor->weight[equation], j);
        }
        if (factor->pivots[j].equation != j) {
            const int32_t column = sn_substitute(k, j, SN_SOFT, j, 1);
            is_plain = is_plain && column >= 0 && sn_fill_of(k, j).count == 1;
            sn_merge_soft(k, j, factor->soft_weights[j], column);
        }
        if (!is_plain) continue;
        factor->plain_column_count = j + 1;
        factor->plain_rotation_count = factor->rotation_count;
        factor->plain_row_count = (int32_t)(next - factor->soft_rows);
    }
}

static inline void sn_factorise_if_stale(sn_kernel *k) {
    sn_factor *factor = &k->factor;
    if (!(factor->stale | factor->reweighed)) return;
    if (factor->stale) sn_factorise_hard(k);
    sn_factorise_soft(k);
    factor->stale = factor->reweighed = 0;
    k->effort.factorisations++;
}

/* Each store that the next rotation reads makes it wait. So an equation stays in a variable for as
 * long as it is the moving one, and a substitution does not store the pivot that it leaves as it is. */
static void sn_rotate_forward(const sn_factor *factor, double *by_equation) {
    const sn_rotation *end = factor->rotations + factor->rotation_count;
    for (const sn_rotation *r = factor->rotations; r < end;) {
        const int32_t equation = r->moving;
        double moving = by_equation[equation];
        do {
            const double pivot = by_equation[r->pivot];
            if (r->take != 0) by_equation[r->pivot] = r->keep * pivot + r->take * moving;
            moving -= r->ratio * pivot;
        } while (++r < end && r->moving == equation);
        by_equation[equation] = moving;
    }
}

/* The transposes of the same rotations, last first. */
static inline void sn_rotate_back(const sn_factor *factor, double *by_equation) {
    const sn_rotation *first = factor->rotations;
    for (const sn_rotation *r = first + factor->rotation_count; r > first;) {
        const int32_t equation = r[-1].moving;
        double moving = by_equation[equation];
        do {
            r--;
            const double pivot = by_equation[r->pivot];
            by_equation[r->pivot] = r->keep * pivot - r->ratio * moving;
            if (r->take != 0) moving += r->take * pivot;
        } while (r > first && r[-1].moving == equation);
        by_equation[equation] = moving;
    }
}

/* Turns the right-hand side in motion->by_equation into changes of speed and torques. */
static void sn_factor_solve(sn_kernel *k, const sn_motion *motion) {
    const sn_factor *factor = &k->factor;
    const int32_t equation_count = k->model->dof_count + k->model->row_count;
    double *by_equation = motion->by_equation, *change = motion->change;
    k->effort.solves++;

    sn_rotate_forward(factor, by_equation);
    for (int32_t j = k->model->dof_count; j-- > 0;) {
        const sn_fill fill = sn_fill_of(k, j);
        const sn_pivot *pivot = &factor->pivots[j];
        double rest = by_equation[pivot->equation];
        SN_SHORT_LOOP
        for (int32_t f = 0; f < fill.count; f++) rest -= pivot->tail[f] * change[fill.columns[f]];
        change[j] = rest * pivot->inverse_lead;
    }
    /* A soft equation reduced to 0 = rhs has the torque -weight * rhs, and all others have 0. */
    for (int32_t c = 0; c < equation_count; c++) by_equation[c] *= -factor->leftover_weight[c];
    sn_rotate_back(factor, by_equation);
}

/* The first half of the same solve in absolute values: the sizes of the rotated right-hand side and
 * of the changes of speed. */
static void sn_size_changes(const sn_kernel *k, const sn_motion *size) {
    const sn_factor *factor = &k->factor;
    double *by_equation = size->by_equation;
    for (int32_t i = 0; i < factor->rotation_count; i++) {
        const sn_rotation *r = &factor->rotations[i];
        const double moving = by_equation[r->moving], pivot = by_equation[r->pivot];
        by_equation[r->moving] = moving + sn_abs(r->ratio) * pivot;
        by_equation[r->pivot] = r->keep * pivot + sn_abs(r->take) * moving;
    }
    for (int32_t j = k->model->dof_count; j-- > 0;) {
        const sn_fill fill = sn_fill_of(k, j);
        const sn_pivot *pivot = &factor->pivots[j];
        double sum = by_equation[pivot->equation];
        for (int32_t f = 0; f < fill.count; f++)
            sum += sn_abs(pivot->tail[f]) * size->change[fill.columns[f]];
        size->change[j] = sum * sn_abs(pivot->inverse_lead);
    }
}

/* The second half: sizes of the torques. */
static void sn_size_torques(const sn_kernel *k, const sn_motion *size) {
    const sn_factor *factor = &k->factor;
    double *by_equation = size->by_equation;
    for (int32_t c = 0; c < k->model->dof_count + k->model->row_count; c++)
        by_equation[c] *= factor->leftover_weight[c];
    for (int32_t i = factor->rotation_count; i-- > 0;) {
        const sn_rotation *r = &factor->rotations[i];
        const double moving = by_equation[r->moving], pivot = by_equation[r->pivot];
        by_equation[r->moving] = moving + sn_abs(r->take) * pivot;
        by_equation[r->pivot] = r->keep * pivot + sn_abs(r->ratio) * moving;
    }
}
