/* Friction circles: two neighbouring grip rows whose torques share one limit, |(T1, T2)| <= L.
 *
 * Both rows stay soft and unbounded, and take the same extra compliance, the `give`:
 *     slip = (compliance + give) T,   give >= 0,   and give = 0 unless |T| = L.
 * What slips past the rows' own compliance then lies along T, as dry friction demands. 1 / |T| is
 * nearly linear in the give, so Newton's method on  1 - L / |T| = 0  needs few rounds.
 * A circle goes by its first row.
 */

#define SN_ON_CIRCLE 5e-10

static double sn_circle_torque(const sn_kernel *k, int32_t row) {
    return sn_sqrt(sn_dot(k->motion.torque + row, k->motion.torque + row, 2));
}

static void sn_set_give(sn_kernel *k, int32_t row, double give) {
    for (int32_t i = row; i < row + 2; i++) {
        k->live_rows[i].give = give;
        sn_set_row_cell(k, i, SN_SOFT, 1 / (k->rows[i].compliance + give));
    }
}

static double sn_circle_residual(const sn_kernel *k, int32_t row) {
    return 1 - k->rows[row].high / sn_max(sn_circle_torque(k, row), SN_TINY);
}

/* At standstill the torques are slips over a tiny compliance, and carry their rounding. `lenient`
 * allows for that. */
static int sn_circle_is_met(const sn_kernel *k, int32_t row, int lenient) {
    const double residual = sn_circle_residual(k, row);
    const double size = lenient ? k->size.torque[row] + k->size.torque[row + 1] : 0;
    const double tolerance = SN_ON_CIRCLE + SN_ROUNDING * size / k->rows[row].high;
    return (k->live_rows[row].give > 0 ? sn_abs(residual) : residual) <= tolerance;
}

/* One that is far inside its limit just loses its give. */
static int sn_circle_is_unknown(const sn_kernel *k, int32_t row) {
    return sn_circle_residual(k, row) > (k->live_rows[row].give > 0 ? -1e3 : 0);
}

/* The give per unit of residual that would be exact if the slips stayed as they are. */
static double sn_circle_scale(const sn_kernel *k, int32_t row) {
    const double compliance = sn_min(k->rows[row].compliance, k->rows[row + 1].compliance);
    return (compliance + k->live_rows[row].give) * sn_circle_torque(k, row) / k->rows[row].high;
}

/* More give acts, to first order, as that much more slip at the present torques. */
static void sn_load_give(const sn_kernel *k, int32_t row, double give, sn_load *load) {
    for (int32_t i = row; i < row + 2; i++) load->goal[i] = give * k->motion.torque[i];
}

/* The change of the residual that k->trial stands for:  L (T . dT) / |T|^3 */
static double sn_circle_response(const sn_kernel *k, int32_t row) {
    const double torque = sn_circle_torque(k, row);
    const double growth = sn_dot(k->motion.torque + row, k->trial.torque + row, 2) / torque;
    return k->rows[row].high / torque * growth / torque;
}

/* Newton's method alone can swing between two gives for ever. So each change of compliance + give
 * is held to a factor, the stride, which narrows at each reversal and widens otherwise. It is
 * negative after a fall. */
static void sn_change_give(sn_kernel *k, int32_t row, double change) {
    sn_live_row *live = &k->live_rows[row];
    const double compliance = sn_min(k->rows[row].compliance, k->rows[row + 1].compliance);
    const double total = compliance + live->give, last = sn_abs(live->stride);
    const double most = change * live->stride < 0 ? sn_sqrt(last) : sn_max(2, last * last);
    const double wanted = sn_max(total + change, compliance);
    const double next = last > 0 ? sn_clamp(wanted, total / most, total * most) : wanted;
    live->stride = next > total ? next / total : next < total ? -total / next : 0;
    sn_set_give(k, row, next > compliance ? live->give + (next - total) : 0);
}

/* Far from the limit, a Newton step that goes against the residual is not to be trusted. */
static void sn_step_circle(sn_kernel *k, int32_t row, double step, double scale) {
    const double residual = sn_circle_residual(k, row);
    sn_change_give(k, row,
                   scale * (step * residual < 0 && sn_abs(residual) > 0.1 ? residual : step));
}

static void sn_start_circle(sn_kernel *k, int32_t row) {
    k->live_rows[row].stride = 0;
    sn_set_give(k, row, k->rows[row].reach);
}

/* For a tick that found no solution: circles give until all are within their limits. Returns
 * whether any was not. */
static int sn_relieve_circles(sn_kernel *k) {
    int any = 0;
    for (int32_t n = 0; n < k->circles.count; n++) {
        const int32_t row = k->circles.rows[n];
        if (sn_circle_residual(k, row) <= SN_ON_CIRCLE) continue;
        sn_set_give(k, row, 2 * sn_circle_scale(k, row));
        any = 1;
    }
    return any;
}
