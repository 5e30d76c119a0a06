/* How short a sub-step must be for a spinning body, in either engine. A pace is a number of
 * sub-steps in a second. Moments and spins are in the body's axes. */

#define SN_MOST_SPIN_PIECES 4096
/* The turn in a sub-step, in rad, where a is 1 below; and the share by which L may wander. */
#define SN_PRECESSING_TURN 0.06
#define SN_MOST_WANDER 0.004

/* The pace for a body with the spin w and the angular momentum L, from two errors:
 *
 * - A spin that is integrated in the body's own axes precesses wrongly by about a (h w)^2 / 12,
 * where a is the most that a principal moment differs from the one that it spins on, as a share of
 * it.
 * - The spin lags the attitude by half a sub-step, so L seems to wander by up to h |w x L|.
 *
 * Each change of the sub-step shifts that lag, and so L, for good. The pace therefore depends only
 * on what a tumble keeps, its energy and the size of L, and holds for the fastest w that those
 * allow. */
static double sn_spin_pace(sn_vector moments, sn_vector w) {
    const sn_vector momentum = {moments.x * w.x, moments.y * w.y, moments.z * w.z};
    const double twice_energy = sn_inner(w, momentum);
    if (!(twice_energy > SN_TINY)) return 0;
    const double own = sn_inner(momentum, momentum) / twice_energy;
    const double least = sn_min(sn_min(moments.x, moments.y), moments.z);
    const double most = sn_max(sn_max(moments.x, moments.y), moments.z);
    /* The squares of the spin along L, and of the most that it has across L. */
    const double along = twice_energy / own;
    const double across = along * sn_max((own / least - 1) * (1 - own / most), 0);
    const double unlike = sn_max(most - own, own - least) / own;
    return sn_max(sn_sqrt((along + across) * sn_max(unlike, 0)) / SN_PRECESSING_TURN,
                  sn_sqrt(across) / SN_MOST_WANDER);
}

/* The number of pieces to cut a sub-step of h into. Raises the alarm if that is too many. */
static int32_t sn_spin_pieces(sn_common_state *common, double h, double pace) {
    if (h * pace < SN_MOST_SPIN_PIECES) return (int32_t)(h * pace) + 1;
    common->spin_alarm = 1;
    return SN_MOST_SPIN_PIECES;
}
