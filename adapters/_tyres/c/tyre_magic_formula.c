/* The Magic Formula (5.2, PAC2002 and 6.1): the forces, the aligning moment and relaxation.
 *
 * Equation numbers are those of Pacejka, Tire and Vehicle Dynamics, 3rd edition. Forces are worked
 * out per unit load. Each is written as a secant: a positive stiffness times the distance of the
 * slip from the slip that gives no force.
 */

/* A fit can give nonsense outside the measured loads and slips. These bounds keep it physical. */
#define SN_LEAST_OF_NOMINAL 0.1
#define SN_LEAST_WEIGHT 0.01
#define SN_MOST_ANGLE (0.97 * SN_HALF_TURN)
#define SN_NO_GRIP 1e-9
/* Nearer than this to a curve's zero, its secant would be rounding noise. */
#define SN_NEAR_ZERO 1e-9
enum { SN_ZERO_ROUNDS = 30 };

/* y = D sin(C atan(Bx - E (Bx - atan Bx))) + Sv, with x = slip + Sh, rising through 0. */
typedef struct {
    double b, c, d, e_above, e_below, sh, sv;
    double zero; /* the slip at which y = 0 */
} sn_magic_curve;

/* The pure curves at one load and speed. */
typedef struct {
    sn_magic_curve along, across;
    double dfz;  /* the load's excess over the nominal one, as a share of it */
    double fade; /* of the forces at zero slip */
    double gamma; /* the inclination, or from version 6.1 its sine */
} sn_magic_curves;

typedef struct {
    double kx, ky;     /* the secants */
    double alpha_zero; /* the side slip that gives no side force */
    int is_past;       /* a pure curve is past its peak */
} sn_magic_combined;

/* Bx - E (Bx - atan Bx) */
static inline double sn_magic_bent(double bx, double e) {
    return e == 0 ? bx : bx - e * (bx - sn_atan(bx));
}

static sn_magic_curve sn_magic_curve_of(double slope, double c, double d, double e_above,
                                        double e_below, double sh, double sv) {
    /* A larger shift could leave the curve with no zero. */
    const double most_shift = d * sn_min(c, 1) / 2;
    sn_magic_curve curve = {
        slope / (c * d), c, d, sn_min(1, e_above), sn_min(1, e_below), sh, 0, -sh};
    if (sv == 0) return curve;
    curve.sv = sn_clamp(sv, -most_shift, most_shift);
    /* Newton's method on Bx - E (Bx - atan Bx) = tan(asin(-Sv/D)/C). */
    const double sine = -curve.sv / d;
    const double target = sn_tan(sn_atan(sine / sn_sqrt(1 - sine * sine)) / c);
    const double bend = target > 0 ? curve.e_above : curve.e_below;
    double bx = target;
    for (int round = 0; round < SN_ZERO_ROUNDS; round++) {
        const double residual = sn_magic_bent(bx, bend) - target;
        if (sn_abs(residual) < 1e-15) break;
        bx -= residual / (1 - bend * bx * bx / (1 + bx * bx));
    }
    curve.zero = bx / curve.b - sh;
    return curve;
}

/* y / (slip - zero). Sets *is_past if the slip is past the peak. */
static double sn_magic_slope(const sn_magic_curve *curve, double slip, int *is_past) {
    if (sn_abs(slip - curve->zero) < SN_NEAR_ZERO) slip = curve->zero + SN_NEAR_ZERO;
    const double bx = curve->b * (slip + curve->sh), distance = slip - curve->zero;
    const double angle =
        curve->c * sn_atan(sn_magic_bent(bx, bx > 0 ? curve->e_above : curve->e_below));
    const double secant = (curve->d * sn_sin(angle) + curve->sv) / distance;
    if (sn_abs(angle) <= SN_HALF_TURN / 2) return secant;
    *is_past = 1;
    return sn_max(SN_LEAST_OF_NOMINAL * curve->d / sn_abs(distance),
                  sn_abs(angle) > SN_HALF_TURN ? 0 : secant);
}

/* The largest |y| on one side. With C under 1 it is only approached. */
static double sn_magic_peak(const sn_magic_curve *curve, double sign) {
    const double e = sign >= 0 ? curve->e_above : curve->e_below, right = SN_HALF_TURN / 2;
    const double angle = curve->c * (e < 1 ? right : sn_atan(right));
    return (angle < right ? curve->d * sn_sin(angle) : curve->d) +
           (sign >= 0 ? curve->sv : -curve->sv);
}

/* G = g(slip + Sh)/g(Sh), with g(x) = cos(C atan(Bx - E (Bx - atan Bx))) (4.E51, 4.E59) */
static double sn_magic_weight(double b, double c, double e, double shift, double slip) {
    double weight = sn_cos(c * sn_atan(sn_magic_bent(b * (slip + shift), e)));
    if (shift != 0) weight /= sn_cos(c * sn_atan(sn_magic_bent(b * shift, e)));
    return sn_max(weight, SN_LEAST_WEIGHT);
}

/* The radius of the friction ellipse in the direction of (fx, fy), or along x if that is 0. */
static double sn_magic_ellipse(const sn_magic_curves *pure, double fx, double fy) {
    const double x = sn_abs(fx) + 1e-6 * pure->along.d;
    return sn_hypot(x, fy) /
           sn_hypot(x / sn_magic_peak(&pure->along, fx), fy / sn_magic_peak(&pure->across, fy));
}

/* |nominal + change dfz|, kept from reaching 0. */
static double sn_magic_at_load(double nominal, double change, double dfz) {
    return sn_abs(nominal) * sn_max(1 + change / nominal * dfz, SN_LEAST_OF_NOMINAL);
}

/* 1 - loss, kept from reaching 0. */
static inline double sn_magic_less(double loss) { return sn_max(1 - loss, SN_LEAST_OF_NOMINAL); }

/* Fx0 (4.E9 to 4.E18) and Fy0 (4.E19 to 4.E29), the latter negated if it falls. */
static sn_magic_curves sn_magic_pure(const sn_tyre_fit *c, double relative_load, double grip,
                                     double fade, double inclination) {
    const double dfz = relative_load - 1;
    double gamma = inclination, stiffest_load = c->stiffest_load;
    if (c->is_version_6 && inclination != 0) {
        gamma = sn_sin(inclination);
        stiffest_load *= sn_magic_less(-c->PKY5 * gamma * gamma / c->PKY2);
    }
    const double gx = inclination * c->LGAX, gy = gamma * c->LGAY;
    const double angle =
        sn_min(SN_MOST_ANGLE, c->slope_shape * sn_atan(relative_load / stiffest_load));
    const double slope_y =
        c->slope_y * sn_sin(angle) / relative_load * sn_magic_less(c->PKY3 * sn_abs(gy));
    const double ex = (c->PEX1 + (c->PEX2 + c->PEX3 * dfz) * dfz) * c->LEX;
    const double ey = (c->PEY1 + c->PEY2 * dfz) * c->LEY;
    const double even = 1 + c->PEY5 * gy * gy, skew = c->PEY3 + c->PEY4 * gy;
    /* Camber shifts the curve up (4.E28), and along by what its stiffness then lacks (4.E27). */
    double lift = 0, shift = 0;
    if (gy != 0) {
        lift = (c->PVY3 + c->PVY4 * dfz) * gy * c->camber_shift_scale * c->LMUY * grip;
        const double thrust = (c->PKY6 + c->PKY7 * dfz) * gy * c->camber_slope_scale;
        shift = c->is_version_6 ? -c->falls * (thrust - lift) / slope_y
                                : c->PHY3 * gy * c->camber_shift_scale;
    }
    const sn_magic_curve along = sn_magic_curve_of(
        sn_magic_at_load(c->PKX1, c->PKX2, dfz) * sn_exp(c->PKX3 * dfz) * c->slope_x,
        c->PCX1 * c->LCX,
        sn_magic_at_load(c->PDX1, c->PDX2, dfz) * c->friction_x * grip *
            sn_magic_less(c->PDX3 * gx * gx),
        ex * (1 - c->PEX4),
        ex * (1 + c->PEX4),
        (c->PHX1 + c->PHX2 * dfz) * c->LHX * fade,
        (c->PVX1 + c->PVX2 * dfz) * c->LVX * c->LMUX * grip * fade);
    const sn_magic_curve across = sn_magic_curve_of(
        slope_y,
        c->PCY1 * c->LCY,
        sn_magic_at_load(c->PDY1, c->PDY2, dfz) * c->friction_y * grip *
            sn_magic_less(c->PDY3 * gy * gy),
        ey * (even - skew),
        ey * (even + skew),
        ((c->PHY1 + c->PHY2 * dfz) * c->LHY + shift) * fade,
        -c->falls * ((c->PVY1 + c->PVY2 * dfz) * c->LVY * c->LMUY * grip + lift) * fade);
    return (sn_magic_curves){along, across, dfz, fade, gamma};
}

static sn_magic_combined sn_magic_combine(const sn_tyre_fit *c, const sn_magic_curves *pure,
                                          double kappa, double alpha) {
    const sn_magic_curve *along = &pure->along, *across = &pure->across;
    const double dfz = pure->dfz, gamma = pure->gamma;
    const double bx = c->RBX1 + c->RBX3 * gamma * gamma, by = c->RBY1 + c->RBY4 * gamma * gamma;
    sn_magic_combined both = {0, 0, across->zero, 0};
    both.kx = sn_magic_slope(along, kappa, &both.is_past);
    both.ky = sn_magic_slope(across, alpha, &both.is_past);
    if (c->uses_ellipse) {
        /* Each force gives way to the other's slip, and together they stay in the ellipse. */
        both.kx /= sn_hypot(1, both.kx * (alpha - across->zero) / across->d);
        both.ky /= sn_hypot(1, both.ky * (kappa - along->zero) / along->d);
        return both;
    }
    /* Fx = Gxa Fx0 (4.E50 to 4.E57); cos(atan z) = 1/hypot(1, z) */
    both.kx *= sn_magic_weight(bx * c->LXAL / sn_hypot(1, c->RBX2 * kappa), c->RCX1,
                               sn_min(1, c->REX1 + c->REX2 * dfz), c->RHX1, alpha);
    /* Fy = Gyk Fy0 + SVyk (4.E58 to 4.E67) */
    both.ky *=
        sn_magic_weight(by * c->LYKA / sn_hypot(1, c->RBY2 * (alpha - c->RBY3)), c->RCY1,
                        sn_min(1, c->REY1 + c->REY2 * dfz), c->RHY1 + c->RHY2 * dfz, kappa);
    double induced = sn_with_sign(across->d, c->PDY1) * (c->RVY1 + c->RVY2 * dfz + c->RVY3 * gamma);
    if (induced == 0) return both;
    induced /= sn_hypot(1, c->RVY4 * alpha);
    induced *= sn_sin(c->RVY5 * sn_atan(c->RVY6 * kappa)) * c->LVYKA * pure->fade;
    both.alpha_zero += c->falls * induced / both.ky;
    return both;
}

static inline double sn_magic_stiffness(const sn_magic_curve *curve) {
    return curve->b * curve->c * curve->d;
}

/* Mz = -t F'y + Mzr + s Fx (4.E31 to 4.E49, 4.E71 to 4.E78), per unit load in the fit's axes. */
static double sn_magic_moment(const sn_tyre_fit *c, const sn_magic_curves *pure,
                              const sn_magic_combined *both, double kappa, double alpha,
                              double grip) {
    const sn_magic_curve *across = &pure->across;
    const double dfz = pure->dfz, g = pure->gamma * c->LGAZ, friction = c->LMUY * grip;
    const double slope = sn_magic_stiffness(across), cosine = 1 / sn_hypot(1, alpha);
    /* Slip along the wheel counts as the side slip that would give the same force. */
    const double as_side_slip = kappa * sn_magic_stiffness(&pure->along) / slope;

    const double at = alpha + c->QHZ1 + c->QHZ2 * dfz + (c->QHZ3 + c->QHZ4 * dfz) * g;
    const double bt = (c->QBZ1 + (c->QBZ2 + c->QBZ3 * dfz) * dfz) *
                      (1 + (c->QBZ4 + c->QBZ6 * g) * g + c->QBZ5 * sn_abs(g)) * c->LKY / friction;
    const double et =
        (c->QEZ1 + (c->QEZ2 + c->QEZ3 * dfz) * dfz) *
        (1 + (c->QEZ4 + c->QEZ5 * g) * 2 / SN_HALF_TURN * sn_atan(bt * c->QCZ1 * at));
    const double dt = (1 + dfz) * (c->QDZ1 + c->QDZ2 * dfz) * (1 + (c->QDZ3 + c->QDZ4 * g) * g);
    const double bent = sn_magic_bent(bt * sn_hypot(at, as_side_slip), sn_min(1, et));
    const double trail = dt * c->trail_scale * sn_cos(c->QCZ1 * sn_atan(bent)) * cosine;

    const double ar = alpha + across->sh + across->sv / slope;
    const double br = c->QBZ9 * c->LKY / friction -
                      c->QBZ10 * c->falls * sn_with_sign(across->b * across->c, c->PDY1);
    const double twist = (c->QDZ8 + c->QDZ9 * dfz) * c->camber_moment_factor +
                         (c->QDZ10 + c->QDZ11 * dfz) * sn_abs(g);
    const double dr = ((c->QDZ6 + c->QDZ7 * dfz) * c->LRES + twist * g * c->LKZC) * friction;
    const double residual = dr * cosine / sn_hypot(1, br * sn_hypot(ar, as_side_slip));

    const double fx = both->kx * (kappa - pure->along.zero), ky = -c->falls * both->ky;
    const double arm = c->SSZ1 + c->SSZ2 * ky * (alpha - both->alpha_zero) * (1 + dfz) +
                       (c->SSZ3 + c->SSZ4 * dfz) * pure->gamma;
    return c->UNLOADED_RADIUS * (residual - trail * ky * (alpha - across->zero) + arm * c->LS * fx);
}

/* From version 6.1, length = slip stiffness / carcass stiffness. Before it, each has its own fit. */
static void sn_magic_relax(const sn_tyre_fit *c, const sn_tyre *tyre, const sn_magic_curves *pure,
                           sn_tyre_secant *law) {
    const double dfz = pure->dfz, load = (1 + dfz) * c->nominal_load;
    const double size = c->UNLOADED_RADIUS * c->LFZO;
    if (tyre->fits_slip_relaxation_length)
        law->slip_relaxation_length =
            c->carcass_x > 0 ? load * sn_magic_stiffness(&pure->along) /
                                   (c->carcass_x * sn_magic_less(-(c->PCFX1 + c->PCFX2 * dfz) * dfz))
                             : (1 + dfz) * sn_magic_at_load(c->PTX1, c->PTX2, dfz) *
                                   sn_exp(-c->PTX3 * dfz) * size * c->LSGKP;
    if (tyre->fits_relaxation_length)
        law->relaxation_length =
            c->carcass_y > 0 ? load * sn_magic_stiffness(&pure->across) /
                                   (c->carcass_y * sn_magic_less(-(c->PCFY1 + c->PCFY2 * dfz) * dfz))
                             : c->PTY1 * sn_sin(2 * sn_atan((1 + dfz) / c->PTY2)) * size * c->LSGAL *
                                   sn_magic_less(c->PKY3 * sn_abs(pure->gamma * c->LGAY));
}

/* In ISO axes: side slip to the left gives force to the right. */
static sn_tyre_secant sn_magic_secant(const sn_tyre_fit *c, const sn_tyre *tyre, double load,
                                      double grip, const sn_tyre_state *s) {
    /* Towards standstill true slips grow without bound, and their secants would vanish. */
    const double speed = sn_abs(s->ground_speed), reference = sn_max(c->low_speed, speed);
    const double slip = s->slip_speed / reference, side_slip = s->side_speed / reference;
    /* Friction falls with the sliding speed (4.E7). */
    if (c->LMUV != 0) grip /= 1 + c->LMUV * speed * sn_hypot(slip, side_slip) / c->LONGVL;
    if (load <= 0 || grip < SN_NO_GRIP) return (sn_tyre_secant){0, 0, 0, 0, 0, 0, 0, 0};
    /* Rolling backwards, it is the same tyre turned half round. */
    const double mirror = tyre->mirror;
    const double sign_x = s->ground_speed >= 0 ? 1 : -1, sign_y = sign_x * mirror * c->falls;
    double kappa = sign_x * slip, alpha = sign_y * side_slip;
    /* The forces at zero slip come from rolling, so they fade out towards standstill. */
    const double fade =
        speed >= c->low_speed ? 1 : (1 - sn_cos(SN_HALF_TURN * (speed / c->low_speed))) / 2;
    const double relative_load = sn_max(1e-12, sn_min(c->most_load, load) / c->nominal_load);
    const double inclination = tyre->fits_camber_stiffness ? sign_x * mirror * s->inclination : 0;
    const sn_magic_curves pure = sn_magic_pure(c, relative_load, grip, fade, inclination);

    const sn_magic_combined here = sn_magic_combine(c, &pure, kappa, alpha);
    const double fx = here.kx * (kappa - pure.along.zero), fy = here.ky * (alpha - here.alpha_zero);
    const double moment =
        tyre->fits_trail ? mirror * load * sn_magic_moment(c, &pure, &here, kappa, alpha, grip) : 0;
    const double present = sn_hypot(fx, fy);
    double peak = here.is_past ? present : sn_magic_ellipse(&pure, fx, fy);
    /* Under combined slip the force can turn down before either pure curve does. */
    if (peak / 2 < present && present < peak) {
        kappa += 1e-4 * (kappa - pure.along.zero);
        alpha += 1e-4 * (alpha - pure.across.zero);
        const sn_magic_combined next = sn_magic_combine(c, &pure, kappa, alpha);
        if (sn_hypot(next.kx * (kappa - pure.along.zero), next.ky * (alpha - next.alpha_zero)) <
            present)
            peak = present;
    }
    sn_tyre_secant law = {load * here.kx, load * here.ky, sign_x * pure.along.zero,
                          sign_y * here.alpha_zero, load * sn_max(peak, present), moment, 0, 0};
    sn_magic_relax(c, tyre, &pure, &law);
    return law;
}

/* Fz0 (q1 + q2 Fx/Fz0 + q3 |V/V0| + q4 (V/V0)^4) (Fz/Fz0)^q7 (p/p0)^q8, at the fit's radius */
static double sn_magic_rolling_force(const sn_tyre_fit *c, double load, double speed,
                                     double force) {
    if (load <= 0) return 0;
    const double ratio = sn_abs(speed) / c->LONGVL, squared = ratio * ratio;
    const double driving = (speed >= 0 ? force : -force) / c->FNOMIN, loading = load / c->FNOMIN;
    const double share =
        c->QSY1 + c->QSY2 * driving + c->QSY3 * ratio + c->QSY4 * (squared * squared);
    const double growth = c->rolling_power == 1 ? loading : sn_power(loading, c->rolling_power);
    return sn_max(0, c->rolling_scale * share * growth);
}
