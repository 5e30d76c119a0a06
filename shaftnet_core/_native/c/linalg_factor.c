/* Sparse least squares with strict priority levels and no regularisation.
 *
 * Column by column, square-root-free Givens rotations merge the equations of each level into one
 * slot. The highest level present becomes the column's pivot and is substituted into the slots
 * below it, which move on to later columns. Replaying the rotations solves for speeds. Replaying
 * their transposes backwards gives the torques, with the least sum of T^2 / weight where equations
 * are redundant.
 */

static void sn_set_equation(sn_factor *factor, int32_t equation, int32_t level, double weight) {
    if (factor->level[equation] == level && factor->weight[equation] == weight) return;
    factor->level[equation] = level;
    factor->weight[equation] = weight;
    factor->stale = 1;
}

/* a + b, but exactly 0 where they cancel, which is how a redundant row is recognised. NaN gives 0
 * too: otherwise an overflow would cause more fill-in than rotation_limit allows for. */
static inline double sn_cancel(double a, double b) {
    return sn_abs(a + b) > SN_CANCELLED * sn_abs(b) + SN_TINY ? a + b : 0;
}

/* The later columns in one row of the factor. */
typedef struct {
    const int32_t *columns;
    int32_t count;
    double *tails; /* levels x count */
} sn_fill;

static inline sn_fill sn_fill_of(const sn_kernel *k, int32_t column) {
    const sn_column *at = &k->model->columns[column];
    const sn_fill fill = {k->model->fill + at->first_fill, at[1].first_fill - at->first_fill,
                          k->factor.tails + SN_LEVEL_COUNT * at->first_fill};
    return fill;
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

/* Rotates the scattered row, which starts at `column`, into its level until it finds an empty slot
 * or nothing is left of it. With weights w (row) and D (slot), r = the row's lead / the slot's
 * lead, and total = D + w r^2:
 *     slot' = (D slot + w r row) / total,  D' = total;    row' = row - r slot,  w' = w D / total */
static void sn_merge(sn_kernel *k, int32_t equation, int32_t level, double weight, int32_t column) {
    sn_factor *factor = &k->factor;
    double *row = factor->scattered;
    while (column >= 0) {
        const sn_fill fill = sn_fill_of(k, column);
        sn_slot *slot = &factor->slots[SN_LEVEL_COUNT * column + level];
        double *tail = fill.tails + level * fill.count;
        const double lead = row[column];
        row[column] = 0;
        if (lead != 0 && slot->equation < 0) {
            *slot = (sn_slot){equation, lead, weight};
            for (int32_t f = 0; f < fill.count; f++) {
                tail[f] = row[fill.columns[f]];
                row[fill.columns[f]] = 0;
            }
            return;
        }
        if (lead != 0) {
            const double ratio = lead / slot->lead;
            const double total = slot->weight + weight * ratio * ratio;
            const double keep = slot->weight / total, take = weight * ratio / total;
            for (int32_t f = 0; f < fill.count; f++) {
                const double kept = tail[f], moving = row[fill.columns[f]];
                tail[f] = sn_cancel(keep * kept, take * moving);
                row[fill.columns[f]] = sn_cancel(moving, -ratio * kept);
            }
            slot->weight = total;
            weight *= keep;
            sn_record_rotation(k, (sn_rotation){equation, slot->equation, ratio, keep, take});
        }
        column = sn_first_nonzero(row, fill);
    }
    if (level == SN_SOFT) factor->leftover_weight[equation] = weight;
}

static void sn_merge_rows_of(sn_kernel *k, int32_t column) {
    const sn_model *model = k->model;
    for (int32_t r = model->columns[column].first_row; r < model->columns[column + 1].first_row;
         r++) {
        const int32_t row = model->rows_by_column[r], equation = model->dof_count + row;
        if (k->factor.level[equation] == SN_ABSENT) continue;
        for (int32_t e = model->shapes[row].first_entry; e < model->shapes[row + 1].first_entry;
             e++) {
            const int32_t dof = model->entry_dofs[e];
            if (!k->masses[dof].fixed) k->factor.scattered[dof] = k->entries[e];
        }
        sn_merge(k, equation, k->factor.level[equation], k->factor.weight[equation], column);
    }
}

static void sn_eliminate(sn_kernel *k, int32_t column) {
    sn_factor *factor = &k->factor;
    const sn_fill fill = sn_fill_of(k, column);
    const sn_slot *slots = &factor->slots[SN_LEVEL_COUNT * column];
    int32_t top = SN_RIGID;
    while (slots[top].equation < 0) top--;
    SN_ASSERT(top >= SN_SOFT && slots[top].lead != 0 && factor->scattered[column] == 0);
    const sn_pivot pivot = {slots[top].equation, 1 / slots[top].lead,
                            fill.tails + top * fill.count};
    factor->pivots[column] = pivot;

    for (int32_t level = 0; level < top; level++) {
        if (slots[level].equation < 0) continue;
        const double ratio = slots[level].lead * pivot.inverse_lead;
        const double *tail = fill.tails + level * fill.count;
        for (int32_t f = 0; f < fill.count; f++)
            factor->scattered[fill.columns[f]] = sn_cancel(tail[f], -ratio * pivot.tail[f]);
        sn_record_rotation(k, (sn_rotation){slots[level].equation, pivot.equation, ratio, 1, 0});
        sn_merge(k, slots[level].equation, level, slots[level].weight,
                 sn_first_nonzero(factor->scattered, fill));
    }
}

static void sn_factorise_if_stale(sn_kernel *k) {
    const sn_model *model = k->model;
    sn_factor *factor = &k->factor;
    if (!factor->stale) return;
    factor->stale = 0;
    factor->rotation_count = 0;
    k->effort.factorisations++;
    sn_clear(factor->leftover_weight, (size_t)(model->dof_count + model->row_count));
    /* Each dof's own equation fills its soft slot, so that every column has a pivot. */
    for (int32_t j = 0; j < model->dof_count; j++) {
        const sn_fill fill = sn_fill_of(k, j);
        sn_slot *slots = &factor->slots[SN_LEVEL_COUNT * j];
        slots[SN_SOFT] = (sn_slot){j, 1, factor->weight[j]};
        slots[SN_HELD].equation = slots[SN_RIGID].equation = -1;
        sn_clear(fill.tails, (size_t)fill.count);
    }
    for (int32_t j = 0; j < model->dof_count; j++) {
        sn_merge_rows_of(k, j);
        sn_eliminate(k, j);
    }
}

static void sn_rotate_forward(const sn_factor *factor, double *by_equation) {
    const sn_rotation *end = factor->rotations + factor->rotation_count;
    for (const sn_rotation *r = factor->rotations; r < end; r++) {
        const double moving = by_equation[r->moving], pivot = by_equation[r->pivot];
        by_equation[r->moving] = moving - r->ratio * pivot;
        by_equation[r->pivot] = r->keep * pivot + r->take * moving;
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
        for (int32_t f = 0; f < fill.count; f++) rest -= pivot->tail[f] * change[fill.columns[f]];
        change[j] = rest * pivot->inverse_lead;
    }
    /* A soft equation reduced to 0 = rhs has the torque -weight * rhs, and all others have 0. */
    for (int32_t c = 0; c < equation_count; c++) by_equation[c] *= -factor->leftover_weight[c];
    for (const sn_rotation *r = factor->rotations + factor->rotation_count;
         r > factor->rotations;) {
        r--;
        const double moving = by_equation[r->moving], pivot = by_equation[r->pivot];
        by_equation[r->moving] = moving + r->take * pivot;
        by_equation[r->pivot] = r->keep * pivot - r->ratio * moving;
    }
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
