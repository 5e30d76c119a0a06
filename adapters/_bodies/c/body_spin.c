/* How short a sub-step must be for a spinning body, in either engine. A pace is a number of
 * sub-steps in a second. Moments and spins are in the body's axes. */

#define SN_MOST_PIECES 4096

/* A spin w that is integrated in the body's own axes precesses wrongly by about a (h w)^2 / 12, where
 * a is the most that a principal moment differs from the moment about the spin, as a share of it. */
static double sn_precession_pace(sn_vector moments, sn_vector w) {
    const double squared = sn_inner(w, w);
    if (!(squared > SN_TINY)) return 0;
    const double own = (moments.x * w.x * w.x + moments.y * w.y * w.y + moments.z * w.z * w.z) / squared;
    const double unlike =
        sn_max(sn_max(sn_abs(moments.x - own), sn_abs(moments.y - own)), sn_abs(moments.z - own));
    return sn_sqrt(squared * unlike / own) / 0.06;
}

/* The spin lags the attitude by half a sub-step, so the angular momentum L of a tumbling body seems
 * to wander by up to h |w x L|. This keeps that to 0.3 %. */
static double sn_tumbling_pace(sn_vector moments, sn_vector w) {
    const sn_vector momentum = {moments.x * w.x, moments.y * w.y, moments.z * w.z};
    return sn_length(sn_wedge(w, momentum)) / (sn_length(momentum) + SN_TINY) / 0.003;
}

static double sn_spin_pace(sn_vector moments, sn_vector w) {
    return sn_max(sn_precession_pace(moments, w), sn_tumbling_pace(moments, w));
}

/* The number of pieces to cut a sub-step of h into. Raises the alarm if that is too many. */
static int32_t sn_spin_pieces(sn_common_state *common, double h, double pace) {
    if (h * pace < SN_MOST_PIECES) return (int32_t)(h * pace) + 1;
    common->spin_alarm = 1;
    return SN_MOST_PIECES;
}
