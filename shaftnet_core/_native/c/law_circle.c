/* Friction circles: two neighbouring grip rows whose torques share one limit, |(T1, T2)| <= L.
 *
 * Both rows stay soft and unbounded, and take the same extra compliance x:
 *     slip = (compliance + x) T,   x >= 0,   and x = 0 unless |T| = L.
 * The sliding, x T, then lies along T, as dry friction demands. 1 / |T| is nearly linear in x, so
 * Newton's method on the residual  1 - L / |T|  needs few rounds. `row` is a circle's first row.
 */

#define SN_ON_CIRCLE 5e-10

static double sn_circle_torque(const sn_kernel *k, int32_t row) {
    return sn_sqrt(sn_dot(k->motion.torque + row, k->motion.torque + row, 2));
}

static void sn_soften_circle(sn_kernel *k, int32_t row, double extra_compliance) {
    for (int32_t i = row; i < row + 2; i++) {
        k->live_rows[i].extra_compliance = extra_compliance;
        sn_set_row_level(k, i, SN_SOFT, 1 / (k->rows[i].compliance + extra_compliance));
    }
}

static double sn_circle_residual(const sn_kernel *k, int32_t row) {
    return 1 - k->rows[row].high / sn_max(sn_circle_torque(k, row), SN_TINY);
}

/* At standstill T = slip / compliance magnifies the slip's rounding. `lenient` allows for that. */
static int sn_circle_is_met(const sn_kernel *k, int32_t row, int lenient) {
    const double residual = sn_circle_residual(k, row);
    const double size = lenient ? k->size.torque[row] + k->size.torque[row + 1] : 0;
    const double tolerance = SN_ON_CIRCLE + SN_ROUNDING * size / k->rows[row].high;
    return (k->live_rows[row].extra_compliance > 0 ? sn_abs(residual) : residual) <= tolerance;
}

/* A circle far inside its limit is left out of Newton's method, and its x is taken towards 0. */
static int sn_circle_is_unknown(const sn_kernel *k, int32_t row) {
    return sn_circle_residual(k, row) > (k->live_rows[row].extra_compliance > 0 ? -1e3 : 0);
}

/* The change of x for each unit of residual, which is exact if the slips stay as they are. */
static double sn_circle_scale(const sn_kernel *k, int32_t row) {
    const double compliance = sn_min(k->rows[row].compliance, k->rows[row + 1].compliance);
    return (compliance + k->live_rows[row].extra_compliance) * sn_circle_torque(k, row) /
           k->rows[row].high;
}

/* To first order, a change dx acts as a slip of dx T. */
static void sn_load_circle(const sn_kernel *k, int32_t row, double extra_compliance,
                           sn_load *load) {
    for (int32_t i = row; i < row + 2; i++) load->goal[i] = extra_compliance * k->motion.torque[i];
}

/* The change of the residual under the torque changes dT in k->trial:  L (T . dT) / |T|^3 */
static double sn_circle_response(const sn_kernel *k, int32_t row) {
    const double torque = sn_circle_torque(k, row);
    const double growth = sn_dot(k->motion.torque + row, k->trial.torque + row, 2) / torque;
    return k->rows[row].high / torque * growth / torque;
}

/* Newton's method alone can swing between two values for ever. So compliance + x may change only by
 * a factor that shrinks at each reversal and grows otherwise. last_factor is the factor of the last
 * change, negative if that was a decrease. */
static void sn_change_circle(sn_kernel *k, int32_t row, double change) {
    sn_live_row *live = &k->live_rows[row];
    const double compliance = sn_min(k->rows[row].compliance, k->rows[row + 1].compliance);
    const double total = compliance + live->extra_compliance, last = sn_abs(live->last_factor);
    const double most = change * live->last_factor < 0 ? sn_sqrt(last) : sn_max(2, last * last);
    const double wanted = sn_max(total + change, compliance);
    const double next = last > 0 ? sn_clamp(wanted, total / most, total * most) : wanted;
    live->last_factor = next > total ? next / total : next < total ? -total / next : 0;
    sn_soften_circle(k, row, next > compliance ? live->extra_compliance + (next - total) : 0);
}

/* Far from the limit, a Newton step against the residual is replaced by a fixed-point step. */
static void sn_step_circle(sn_kernel *k, int32_t row, double step, double scale) {
    const double residual = sn_circle_residual(k, row);
    sn_change_circle(k, row,
                     scale * (step * residual < 0 && sn_abs(residual) > 0.1 ? residual : step));
}

static void sn_start_circle(sn_kernel *k, int32_t row) {
    k->live_rows[row].last_factor = 0;
    sn_soften_circle(k, row, k->rows[row].warm_start);
}

/* For a tick that found no solution: softens each circle that is past its limit, and returns
 * whether there was one. */
static int sn_relieve_circles(sn_kernel *k) {
    int any = 0;
    SN_EACH_ROW (row, k->circles) {
        if (sn_circle_residual(k, row) <= SN_ON_CIRCLE) continue;
        sn_soften_circle(k, row, 2 * sn_circle_scale(k, row));
        any = 1;
    }
    return any;
}
