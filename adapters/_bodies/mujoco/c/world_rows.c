/* Our constraint rows, solved by MuJoCo together with its contacts.
 *
 * MuJoCo has no constraint for a swing cone, a capped motor or a rail, but its solver takes any
 * Jacobian. Its `efc_` arrays hold equality rows, then friction rows, limits and contacts, and our
 * models have only the last two. So for the solve, those arrays are swapped for longer ones that
 * start with our unbounded rows, our bounded ones and our one-sided ones. MuJoCo does not promise
 * that this works, which is why its version is pinned. */

/* A rigid row's compliance, as a share of its bodies' inverse inertia. This regularisation shares a
 * load among redundant rows, and keeps the solve well conditioned. */
#define SN_RIGID 1e-7
/* In m or rad. A rigid row that misses by this in one sub-step conflicts with another. */
#define SN_MOST_MISS 1e-3
/* Likewise. A change of speed that moves it by less is only the taking back of its creep. */
#define SN_LEAST_JUMP 1e-7

/* A rigid row with no bounds, for the caller to change. */
static sn_row *sn_add_row(sn_world *w, const sn_jacobian *jacobian, double speed) {
    sn_row *row = &w->rows[w->row_count++];
    *row = (sn_row){.jacobian = *jacobian,
                    .speed = speed,
                    .low = -SN_INFINITY,
                    .high = SN_INFINITY,
                    .damping = SN_INFINITY,
                    .inertia = 1};
    return row;
}

/* Begins a step toward `goal`. With a `mode` other than the last step's, it is there at once. */
static void sn_aim_ramp(const sn_world *w, sn_ramp *ramp, double goal, int mode, double step) {
    const double rate = mode == ramp->mode ? (goal - ramp->last) / step : 0;
    *ramp = (sn_ramp){goal, rate, w->state.time + step, mode};
}

/* What the target still lacks of its goal at the end of this sub-step. */
static inline double sn_lack_of(const sn_world *w, const sn_ramp *ramp, double h) {
    return ramp->rate * sn_max(ramp->end_time - w->state.time - h, 0);
}

/* A blow has no finite force. Its sub-step is solved first without it, for the joints' loads, and
 * then with it. Returns whether this is that second solve. It might have lasted for `time`. */
static int sn_is_struck(sn_world *w, double time) {
    if (w->blow == SN_NO_BLOW) w->blow = SN_BLOW_DUE, w->blow_time = time;
    w->blow_time = sn_min(w->blow_time, time);
    return w->blow == SN_BLOW_STRUCK;
}

/* The speed for a rigid row that jumps to `speed` by a blow, and would else have `smooth`. */
static double sn_jump(sn_world *w, double smooth, double speed, double h) {
    const int is_jump = h * sn_abs(speed - smooth) > SN_LEAST_JUMP;
    return !is_jump || sn_is_struck(w, sn_max(w->step, h)) ? speed : smooth;
}

static inline double sn_force_of(const sn_row *row) { return row ? row->force : 0; }

/* Whether the solve missed a rigid row's speed, so that its force means nothing. */
static inline int sn_is_violated(const sn_row *row, double h) {
    return !sn_is_finite(row->damping) && !row->saturated &&
           h * sn_abs(row->end_speed - row->speed) > SN_MOST_MISS;
}

/* force = offset + sign f, where MuJoCo's f is free, within its `width` either way, or positive. */
enum { SN_UNBOUNDED, SN_BOUNDED, SN_ONE_SIDED };
typedef struct {
    int kind;
    double offset, sign, width;
} sn_bounds;

static sn_bounds sn_bounds_of(const sn_row *row) {
    const double low = row->low, high = row->high;
    if (sn_is_finite(low) && sn_is_finite(high))
        return (sn_bounds){SN_BOUNDED, (low + high) / 2, 1, sn_max((high - low) / 2, 1e-30)};
    if (sn_is_finite(low)) return (sn_bounds){SN_ONE_SIDED, low, 1, 0};
    return sn_is_finite(high) ? (sn_bounds){SN_ONE_SIDED, high, -1, 0}
                              : (sn_bounds){SN_UNBOUNDED, 0, 1, 0};
}

/* Finds the inertia that each row with a damping per unit of it meets, with the locks holding. */
static void sn_scale_by_inertia(sn_world *w) {
    sn_row *const end = w->rows + w->row_count;
    int count = 0;
    for (const sn_row *row = w->rows; row < end; row++) count += row->per_inertia;
    if (!count) return;
    w->mj.mj_markStack(w->d);
    sn_matrix matrix = sn_new_matrix(w, w->row_count);
    double *compliance = SN_TAKE(w, double, w->row_count), *inverse = SN_TAKE(w, double, count);
    for (const sn_row *row = w->rows; row < end; row++)
        if (row->is_lock)
            compliance[matrix.count] = row->compliance,
            sn_append_jacobian(w, &matrix, &row->jacobian);
    const int held = matrix.count;
    for (const sn_row *row = w->rows; row < end; row++)
        if (row->per_inertia) sn_append_jacobian(w, &matrix, &row->jacobian);
    sn_inverse_inertia(w, &matrix, held, compliance, 1, inverse);
    for (sn_row *row = w->rows; row < end; row++)
        if (row->per_inertia) row->inertia = 1 / sn_max(*inverse++, row->compliance);
    w->mj.mj_freeStack(w->d);
}

#define SN_ROW_ARRAYS(X)                                                                           \
    X(int, efc_type)                                                                               \
    X(int, efc_id) X(int, efc_state) X(double, efc_frictionloss) X(double, efc_D) X(double, efc_R) \
        X(double, efc_aref) X(double, efc_b) X(double, efc_force) X(double, efc_pos)               \
            X(double, efc_margin) X(double, efc_vel) X(double, efc_diagA)
#define SN_SPARSE_ARRAYS(X) X(int, efc_J_rownnz) X(int, efc_J_rowadr) X(int, efc_J_rowsuper)
#define SN_ALL_ARRAYS(X) SN_ROW_ARRAYS(X) SN_SPARSE_ARRAYS(X) X(int, efc_J_colind) X(double, efc_J)

/* MuJoCo's own rows, while ours stand before them. */
typedef struct {
#define SN_MEMBER(type, name) type *name;
    SN_ALL_ARRAYS(SN_MEMBER)
    int nl, nefc, nJ;
    sn_matrix ours; /* in the order of their places */
} sn_swap;

static void sn_shift_contacts(mjData *d, int rows) {
    for (int n = 0; n < d->ncon; n++)
        if (d->contact[n].efc_address >= 0) d->contact[n].efc_address += rows;
}

/* Swaps in the longer arrays, which are on MuJoCo's stack. Call it after mj_forward. */
static void sn_insert_rows(sn_world *w, double h, sn_swap *own) {
    mjData *d = w->d;
    const int count = w->row_count, nv = (int)w->m->nv, total = count + d->nefc;
    sn_row *const end = w->rows + count;
    for (sn_row *row = w->rows; row < end; row++) {
        /* The compliance of a row that has a force comes from masses alone. With the moments
         * counted, a small body on a long arm would make the row soft. */
        double linear, angular;
        sn_free_mobilities(w, &row->jacobian, &linear, &angular);
        row->compliance = SN_RIGID * (linear > 0 ? linear : angular > 0 ? angular : 1);
    }
    sn_scale_by_inertia(w);

#define SN_KEEP(type, name) own->name = d->name;
#define SN_LENGTHEN(type, name)                                                                    \
    d->name = SN_TAKE(w, type, total);                                                             \
    for (int n = 0; n < total; n++) d->name[n] = n < count ? 0 : own->name[n - count];
    SN_ALL_ARRAYS(SN_KEEP)
    own->nl = d->nl, own->nefc = d->nefc, own->nJ = d->nJ;
    SN_ROW_ARRAYS(SN_LENGTHEN)
    sn_matrix *ours = &own->ours;
    *ours = sn_new_matrix(w, total);
    const int types[] = {mjCNSTR_EQUALITY, mjCNSTR_FRICTION_DOF, mjCNSTR_LIMIT_JOINT};
    int *const counts[] = {&d->ne, &d->nf, &d->nl};
    for (int kind = SN_UNBOUNDED; kind <= SN_ONE_SIDED; kind++)
        for (sn_row *row = w->rows; row < end; row++) {
            const sn_bounds bounds = sn_bounds_of(row);
            if (bounds.kind != kind) continue;
            const int at = row->place = ours->count;
            sn_append_jacobian(w, ours, &row->jacobian);
            row->start_speed = sn_row_times(ours, at, d->qvel);
            sn_add_row_to(ours, at, bounds.offset, d->qfrc_applied);
            for (int n = ours->starts[at]; n < ours->starts[at + 1]; n++)
                ours->values[n] *= bounds.sign, w->is_joined[ours->columns[n]] = 1;
            /* f = (aref - J acceleration) / R */
            const double r = sn_max(1 / (row->damping * row->inertia * h), row->compliance);
            d->efc_aref[at] =
                bounds.sign * ((row->speed - row->start_speed) / h - r * bounds.offset);
            d->efc_R[at] = r, d->efc_D[at] = 1 / r, d->efc_frictionloss[at] = bounds.width;
            d->efc_type[at] = types[kind], ++*counts[kind];
        }

    for (int n = 0; n < own->nefc; n++) sn_append_own_row(w, ours, n);
    if (w->mj.mj_isSparse(w->m)) {
        SN_SPARSE_ARRAYS(SN_LENGTHEN)
        for (int n = 0; n < total; n++) d->efc_J_rownnz[n] = ours->starts[n + 1] - ours->starts[n];
        d->efc_J_rowadr = ours->starts, d->efc_J_colind = ours->columns, d->efc_J = ours->values;
        d->nJ = ours->starts[total];
    } else {
        d->nJ = total * nv, d->efc_J = SN_TAKE(w, double, d->nJ);
        sn_clear(d->efc_J, (size_t)d->nJ);
        for (int n = 0; n < total; n++) sn_add_row_to(ours, n, 1, d->efc_J + n * nv);
    }
    d->nefc = total;
    sn_shift_contacts(d, count);
}

/* Reads our rows' forces, and gives MuJoCo its own arrays back, with theirs. */
static void sn_remove_rows(sn_world *w, const sn_swap *own) {
    mjData *d = w->d;
    for (sn_row *row = w->rows; row < w->rows + w->row_count; row++) {
        const sn_bounds bounds = sn_bounds_of(row);
        const double f = d->efc_force[row->place];
        row->force = bounds.offset + bounds.sign * f;
        row->saturated = bounds.kind == SN_BOUNDED ? sn_abs(f) >= bounds.width
                                                   : bounds.kind == SN_ONE_SIDED && f <= 0;
        row->end_speed = bounds.sign * sn_row_times(&own->ours, row->place, w->after);
    }
    for (int n = 0; n < own->nefc; n++) {
        own->efc_force[n] = d->efc_force[w->row_count + n];
        own->efc_state[n] = d->efc_state[w->row_count + n];
    }
#define SN_GIVE_BACK(type, name) d->name = own->name;
    SN_ALL_ARRAYS(SN_GIVE_BACK)
    d->ne = d->nf = 0, d->nl = own->nl, d->nefc = own->nefc, d->nJ = own->nJ;
    sn_shift_contacts(d, -w->row_count);
}
