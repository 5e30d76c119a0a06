/* GMRES for the outer loop's Newton step, whose matrix exists only as a solve with the factor. */

typedef void sn_operator(sn_kernel *k, const double *vector, double *product);

/* Gram-Schmidt: moves the parts of `vector` along the basis into `column`. Returns the norm left.
 */
static double sn_orthogonalise(const sn_outer *outer, int32_t dimension, double *vector,
                               double *column) {
    const int32_t count = outer->count;
    sn_clear(column, (size_t)dimension);
    /* A second pass removes what rounding left of the first. */
    for (int pass = 0; pass < 2; pass++)
        for (int32_t d = 0; d < dimension; d++) {
            const double *direction = outer->basis + d * count;
            const double along = sn_dot(direction, vector, count);
            column[d] += along;
            for (int32_t u = 0; u < count; u++) vector[u] -= along * direction[u];
        }
    return sn_sqrt(sn_dot(vector, vector, count));
}

/* outer->step = the least-squares solution of  apply(step) = outer->residual. */
static void sn_gmres(sn_kernel *k, sn_operator *apply) {
    const sn_outer *outer = &k->outer;
    const int32_t count = outer->count, limit = sn_krylov_dimension(count);
    const double norm = sn_sqrt(sn_dot(outer->residual, outer->residual, count));
    double cosine[SN_KRYLOV_LIMIT], sine[SN_KRYLOV_LIMIT], rotated[SN_KRYLOV_LIMIT + 1];
    int32_t dimension = 0;

    sn_clear(outer->step, (size_t)count);
    if (!(norm > 0)) return;
    for (int32_t u = 0; u < count; u++) outer->basis[u] = outer->residual[u] / norm;
    rotated[0] = norm;
    while (dimension < limit) {
        const int32_t last = dimension;
        double *next = outer->basis + (last + 1) * count, *column = outer->triangle + last * limit;
        apply(k, outer->basis + last * count, next);
        const double rest = sn_orthogonalise(outer, last + 1, next, column);
        for (int32_t d = 0; d < last; d++) {
            const double upper = column[d], lower = column[d + 1];
            column[d] = cosine[d] * upper + sine[d] * lower;
            column[d + 1] = cosine[d] * lower - sine[d] * upper;
        }
        const double diagonal = sn_sqrt(column[last] * column[last] + rest * rest);
        if (!(diagonal > 1e-12)) break;
        cosine[last] = column[last] / diagonal;
        sine[last] = rest / diagonal;
        column[last] = diagonal;
        rotated[last + 1] = -sine[last] * rotated[last];
        rotated[last] *= cosine[last];
        dimension++;
        if (sn_abs(rotated[dimension]) <= SN_ACCURATE * norm) break;
        for (int32_t u = 0; u < count; u++) next[u] /= rest;
    }
    for (int32_t d = dimension; d-- > 0;) {
        const double *column = outer->triangle + d * limit;
        const double along = rotated[d] / column[d];
        for (int32_t above = 0; above < d; above++) rotated[above] -= column[above] * along;
        for (int32_t u = 0; u < count; u++) outer->step[u] += along * outer->basis[d * count + u];
    }
}
