/* Jacobian rows as a sparse matrix over MuJoCo's speeds, and the inertia that they meet. */

typedef struct {
    int count;
    int *starts, *columns; /* row n runs from starts[n] to starts[n + 1] */
    double *values;
} sn_matrix;

static sn_matrix sn_new_matrix(sn_world *w, int most_rows) {
    const size_t room = (size_t)most_rows * (size_t)w->m->nv;
    const sn_matrix matrix = {0, SN_TAKE(w, int, most_rows + 1), SN_TAKE(w, int, room),
                              SN_TAKE(w, double, room)};
    matrix.starts[0] = 0;
    return matrix;
}

static void sn_append_jacobian(sn_world *w, sn_matrix *matrix, const sn_jacobian *j) {
    const mjModel *m = w->m;
    const sn_term *terms = sn_terms(j);
    int first = (int)m->nv, last = -1, end = matrix->starts[matrix->count];
    for (int32_t t = 0; t < j->count; t++) {
        const sn_link *link = &w->links[terms[t].body];
        for (int32_t n = 0; n < sn_share_count(link); n++) {
            sn_screw share;
            const int id = m->body_weldid[sn_share(w, link, &terms[t].wrench, n, &share)];
            if (!m->body_dofnum[id]) continue;
            int dof = m->body_dofadr[id] + m->body_dofnum[id] - 1;
            if (dof > last) last = dof;
            for (; dof >= 0; dof = m->dof_parentid[dof]) {
                const double part = sn_force_on_dof(w, dof, &share);
                w->sums[dof] += part, w->sizes[dof] += sn_abs(part);
                if (dof < first) first = dof;
            }
        }
    }
    for (int dof = first; dof <= last; dof++) {
        /* The freedoms that both ends of a joint share cancel, but for rounding. */
        if (sn_abs(w->sums[dof]) > 1e-12 * w->sizes[dof])
            matrix->columns[end] = dof, matrix->values[end++] = w->sums[dof];
        w->sums[dof] = w->sizes[dof] = 0;
    }
    matrix->starts[++matrix->count] = end;
}

/* Appends one of MuJoCo's own constraint rows. */
static void sn_append_own_row(const sn_world *w, sn_matrix *matrix, int row) {
    const mjData *d = w->d;
    const int is_sparse = w->mj.mj_isSparse(w->m), nv = (int)w->m->nv;
    const int first = is_sparse ? d->efc_J_rowadr[row] : row * nv;
    int end = matrix->starts[matrix->count];
    for (int n = 0; n < (is_sparse ? d->efc_J_rownnz[row] : nv); n++, end++) {
        matrix->columns[end] = is_sparse ? d->efc_J_colind[first + n] : n;
        matrix->values[end] = d->efc_J[first + n];
    }
    matrix->starts[++matrix->count] = end;
}

static inline double sn_row_times(const sn_matrix *matrix, int row, const double *x) {
    double sum = 0;
    for (int n = matrix->starts[row]; n < matrix->starts[row + 1]; n++)
        sum += matrix->values[n] * x[matrix->columns[n]];
    return sum;
}

static inline void sn_add_row_to(const sn_matrix *matrix, int row, double times, double *x) {
    for (int n = matrix->starts[row]; n < matrix->starts[row + 1]; n++)
        x[matrix->columns[n]] += times * matrix->values[n];
}

/* J x, for any x over MuJoCo's speeds. */
static double sn_jacobian_times(sn_world *w, const sn_jacobian *j, const double *x) {
    w->mj.mj_markStack(w->d);
    sn_matrix matrix = sn_new_matrix(w, 1);
    sn_append_jacobian(w, &matrix, j);
    const double product = sn_row_times(&matrix, 0, x);
    w->mj.mj_freeStack(w->d);
    return product;
}

/* W = G M^-1 G' - G M^-1 C' (C M^-1 C' + R)^-1 C M^-1 G', with M the mass matrix.
 *
 * The matrix holds the `held` rows C, whose compliance is R, and then the rows G. `inverse` takes W
 * by rows, or only its diagonal. This is Cholesky's method on the whole, stopped after C. */
static void sn_inverse_inertia(sn_world *w, const sn_matrix *matrix, int held,
                               const double *compliance, int is_diagonal, double *inverse) {
    const int count = matrix->count - held;
    w->mj.mj_markStack(w->d);
    double *lower = SN_TAKE(w, double, matrix->count *held), *x = SN_TAKE(w, double, w->m->nv);
    for (int i = 0; i < matrix->count; i++) {
        double *own = lower + i * held;
        sn_clear(x, (size_t)w->m->nv);
        sn_add_row_to(matrix, i, 1, x);
        w->mj.mj_solveM(w->m, w->d, x, x, 1);
        for (int j = 0; j <= i; j++) {
            if (is_diagonal && j >= held) j = i;
            const double *other = lower + j * held;
            const double rest =
                sn_row_times(matrix, j, x) - sn_dot(own, other, j < held ? j : held);
            if (j < held)
                own[j] = j < i ? rest / other[j] : sn_sqrt(sn_max(rest, 0) + compliance[i]);
            else if (is_diagonal)
                inverse[i - held] = rest;
            else
                inverse[(i - held) * count + j - held] = inverse[(j - held) * count + i - held] =
                    rest;
        }
    }
    w->mj.mj_freeStack(w->d);
}
