/* Shares the load among joints that hold the same motion twice.
 *
 * The solve gives one of many sets of lock forces f0 that move the bodies alike, and which one
 * depends on the tree. With A the wrenches of unit lock forces on the bodies, the set with the least
 * sum of f^2 / c is
 *
 *     f = c A' u,    (A c A') u = A f0
 *
 * as if each lock were a spring of stiffness c. The matrix has six rows for each body, and is banded
 * in the order of the links' `rank`, so a long chain of loops costs in proportion to its length. */

/* A torque counts as much as a force on this share of the longest arm. So joints carry a moment as
 * a couple of forces wherever they can, at any scale. */
#define SN_TORQUE_ARM 0.01
/* A mechanism's freedoms leave the matrix singular. This share is added to its diagonal, and the
 * error of that is then refined away. */
#define SN_SHARING_SHIFT 1e-13
/* A lock is redundant if sharing changes a trial force of about 1 by more than this. */
#define SN_LEAST_SHARE 1e-5
enum { SN_SHARING_ROUNDS = 3 };

typedef struct {
    sn_joint *joint;
    double wrenches[2][6];
    int at[2]; /* each end's first row in the matrix; -1 for one that cannot move */
    int is_torque;
    double stiffness, excess; /* c, and f0 - f */
} sn_support;

/* A lower triangle, whose row n holds the columns from first[n] to n. */
typedef struct {
    int size, *first;
    double **rows;
} sn_skyline;

/* Lists a joint's locks, with the forces that its reaction has on them. Returns their number. */
static int sn_list_supports(const sn_world *w, const sn_part *part, sn_support *supports) {
    sn_joint *j = part->self;
    int count = 0;
    if (sn_is_soft(&w->links[j->near.body]) || sn_is_soft(&w->links[j->far.body])) return 0;
    for (int32_t n = 0; n < (j->state.in_tree != 0 ? 6 : j->row_count); n++) {
        sn_jacobian jacobian;
        sn_support *support = &supports[count];
        if (j->state.in_tree != 0) {
            const sn_axis_joint *a = part->self;
            if (a->is_free[n]) continue;
            const sn_vector way = sn_direction_of(&a->now, n);
            jacobian = sn_axis_jacobian(w, j, n, way);
            support->excess = sn_inner(way, n < 3 ? j->reaction.force : j->reaction.torque);
        } else {
            const sn_row *row = &w->rows[j->first_row + n];
            if (!row->is_lock) continue;
            jacobian = row->jacobian, support->excess = row->force;
        }
        for (int end = 0; end < 2; end++) {
            const sn_screw *wrench = &jacobian.own[end].wrench;
            sn_put(sn_put(support->wrenches[end], wrench->linear), wrench->angular);
        }
        support->is_torque = sn_length(jacobian.own[0].wrench.linear) == 0;
        support->joint = j, count++;
    }
    return count;
}

/* Gives rows to the bodies that the supports touch, and room for the matrix. */
static sn_skyline sn_lay_out_supports(sn_world *w, sn_support *supports, int count) {
    int *places = SN_TAKE(w, int, w->link_count);
    sn_skyline k = {0, NULL, NULL};
    for (int32_t n = 0; n < w->link_count; n++) places[n] = -1;
    for (int pass = 0; pass < 2; pass++) {
        for (int n = 0; n < 2 * count; n++) {
            sn_support *s = &supports[n / 2];
            const sn_link *link = &w->links[(n % 2 ? s->joint->far : s->joint->near).body];
            if (!pass && sn_is_rigid(link)) places[link->rank] = 0;
            s->at[n % 2] = sn_is_rigid(link) ? places[link->rank] : -1;
        }
        for (int32_t n = 0; n < w->link_count && !pass; n++)
            if (!places[n]) places[n] = k.size, k.size += 6;
    }
    k.first = SN_TAKE(w, int, k.size), k.rows = SN_TAKE(w, double *, k.size);
    for (int n = 0; n < k.size; n++) k.first[n] = n - n % 6;
    for (const sn_support *s = supports; s < supports + count; s++) {
        const int low = s->at[s->at[1] < s->at[0]], high = s->at[s->at[1] >= s->at[0]];
        for (int n = high; n < high + 6 && low >= 0; n++)
            if (low < k.first[n]) k.first[n] = low;
    }
    size_t room = 0;
    for (int n = 0; n < k.size; n++) room += (size_t)(n + 1 - k.first[n]);
    double *values = SN_TAKE(w, double, room);
    sn_clear(values, room);
    for (int n = 0; n < k.size; values += n + 1 - k.first[n], n++) k.rows[n] = values;
    return k;
}

static inline double *sn_entry(const sn_skyline *k, int row, int column) {
    return k->rows[row] + (column - k->first[row]);
}

/* Cholesky's method, in place. The diagonal takes its inverse. */
static void sn_factorise(const sn_skyline *k) {
    for (int i = 0; i < k->size; i++) {
        const double shift = SN_SHARING_SHIFT * *sn_entry(k, i, i);
        for (int j = k->first[i]; j <= i; j++) {
            const int from = k->first[i] > k->first[j] ? k->first[i] : k->first[j];
            double *entry = sn_entry(k, i, j);
            const double rest =
                *entry - sn_dot(sn_entry(k, i, from), sn_entry(k, j, from), j - from);
            if (j < i)
                *entry = rest * *sn_entry(k, j, j);
            else /* What rounding alone has left of a pivot is a freedom, which takes no load. */
                *entry = rest > shift ? 1 / sn_sqrt(rest + shift) : 0;
        }
    }
}

static void sn_substitute(const sn_skyline *k, double *x) {
    for (int i = 0; i < k->size; i++)
        x[i] = (x[i] - sn_dot(k->rows[i], x + k->first[i], i - k->first[i])) * *sn_entry(k, i, i);
    for (int i = k->size - 1; i >= 0; i--) {
        const double known = x[i] *= *sn_entry(k, i, i);
        for (int j = k->first[i]; j < i; j++) x[j] -= known * *sn_entry(k, i, j);
    }
}

/* Takes each support's `excess` from f0 to f0 - f. */
static void sn_find_excess(sn_world *w, sn_support *supports, int count, double torque_arm) {
    sn_support *const end = supports + count;
    const sn_skyline k = sn_lay_out_supports(w, supports, count);
    double longest = 0, *u = SN_TAKE(w, double, k.size);
    for (const sn_support *s = supports; s < end; s++)
        for (int e = 0; e < 2 && !s->is_torque; e++)
            if (s->at[e] >= 0)
                longest = sn_max(longest, sn_dot(s->wrenches[e] + 3, s->wrenches[e] + 3, 3));
    for (sn_support *s = supports; s < end; s++) {
        s->stiffness = s->is_torque && longest > SN_TINY ? torque_arm * torque_arm * longest : 1;
        for (int a = 0; a < 2; a++)
            for (int i = 0; i < 6 && s->at[a] >= 0; i++) {
                const double part = s->stiffness * s->wrenches[a][i];
                for (int b = 0; b < 2 && part != 0; b++) {
                    if (s->at[b] < 0 || s->at[b] > s->at[a]) continue;
                    double *row = sn_entry(&k, s->at[a] + i, s->at[b]);
                    for (int j = 0; j < (a == b ? i + 1 : 6); j++)
                        row[j] += part * s->wrenches[b][j];
                }
            }
    }
    sn_factorise(&k);
    for (int round = 0; round < SN_SHARING_ROUNDS; round++) {
        sn_clear(u, (size_t)k.size);
        for (const sn_support *s = supports; s < end; s++)
            for (int e = 0; e < 2; e++)
                for (int i = 0; i < 6 && s->at[e] >= 0; i++)
                    u[s->at[e] + i] += s->excess * s->wrenches[e][i];
        sn_substitute(&k, u);
        for (sn_support *s = supports; s < end; s++)
            for (int e = 0; e < 2; e++)
                if (s->at[e] >= 0)
                    s->excess -= s->stiffness * sn_dot(s->wrenches[e], u + s->at[e], 6);
    }
}

/* Marks the joints that have a redundant lock. */
static void sn_find_redundant(sn_world *w, const sn_joints *joints, sn_support *supports) {
    int count = 0;
    for (const sn_part *part = joints->each; part < joints->each + joints->count; part++) {
        ((sn_joint *)part->self)->state.is_redundant = 0;
        count += sn_list_supports(w, part, supports + count);
    }
    /* Forces with no pattern, so that none of the redundancies is missed. */
    for (int n = 0; n < count; n++) supports[n].excess = sn_unwrap(1.0 + 2.4 * n * n, 0);
    sn_find_excess(w, supports, count, 1);
    for (const sn_support *s = supports; s < supports + count; s++)
        if (sn_abs(s->excess) > SN_LEAST_SHARE) s->joint->state.is_redundant = 1;
}

/* Corrects the reactions that the joints have just measured. */
static void sn_share_loads(sn_world *w, const sn_joints *joints) {
    int has_changed = 0, has_loop = 0, is_shared = 0, count = 0;
    for (int32_t n = 0; n < joints->count; n++) {
        sn_joint *j = joints->each[n].self;
        /* An end that has been moved is not seated, so this tells of that too. */
        const double holding = j->state.engaged * (1 + j->state.seated);
        has_changed |= holding != j->state.was_holding, j->state.was_holding = holding;
        has_loop |= j->row_count && w->rows[j->first_row].is_lock;
        is_shared |= j->state.is_redundant != 0;
    }
    if (!is_shared && !(has_changed && has_loop)) return;
    w->mj.mj_markStack(w->d);
    sn_support *supports = SN_TAKE(w, sn_support, 6 * joints->count);
    if (has_changed) sn_find_redundant(w, joints, supports);
    for (const sn_part *part = joints->each; part < joints->each + joints->count; part++)
        if (((sn_joint *)part->self)->state.is_redundant != 0)
            count += sn_list_supports(w, part, supports + count);
    sn_find_excess(w, supports, count, SN_TORQUE_ARM);
    for (const sn_support *s = supports; s < supports + count; s++) {
        /* A lock's force acts at the anchor. */
        sn_vector *load = s->is_torque ? &s->joint->reaction.torque : &s->joint->reaction.force;
        *load = sn_moved(*load, -s->excess, sn_vector_at(s->wrenches[0] + 3 * s->is_torque));
    }
    w->mj.mj_freeStack(w->d);
}
