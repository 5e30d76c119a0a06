/* The Magic Formula (5.2, PAC2002 and 6.1) at zero camber, for force along and across the wheel.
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

static sn_magic_curve sn_magic_curve_of(double slope, double c, double d, double e, double skew,
                                        double sh, double sv) {
    /* A larger shift could leave the curve with no zero. */
    const double most_shift = d * sn_min(c, 1) / 2;
    sn_magic_curve curve = {
        slope / (c * d), c, d, sn_min(1, e * (1 - skew)), sn_min(1, e * (1 + skew)), sh, 0, -sh};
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

/* Fx0 (4.E9 to 4.E18) and Fy0 (4.E19 to 4.E29), the latter negated if it falls. */
static sn_magic_curves sn_magic_pure(const sn_tyre_fit *c, double relative_load, double grip,
                                     double fade) {
    const double dfz = relative_load - 1;
    const double angle =
        sn_min(SN_MOST_ANGLE, c->slope_shape * sn_atan(relative_load / c->stiffest_load));
    const sn_magic_curve along = sn_magic_curve_of(
        sn_magic_at_load(c->PKX1, c->PKX2, dfz) * sn_exp(c->PKX3 * dfz) * c->slope_x,
        c->PCX1 * c->LCX,
        sn_magic_at_load(c->PDX1, c->PDX2, dfz) * c->friction_x * grip,
        (c->PEX1 + (c->PEX2 + c->PEX3 * dfz) * dfz) * c->LEX,
        c->PEX4,
        (c->PHX1 + c->PHX2 * dfz) * c->LHX * fade,
        (c->PVX1 + c->PVX2 * dfz) * c->LVX * c->LMUX * grip * fade);
    const sn_magic_curve across = sn_magic_curve_of(
        c->slope_y * sn_sin(angle) / relative_load,
        c->PCY1 * c->LCY,
        sn_magic_at_load(c->PDY1, c->PDY2, dfz) * c->friction_y * grip,
        (c->PEY1 + c->PEY2 * dfz) * c->LEY,
        c->PEY3,
        (c->PHY1 + c->PHY2 * dfz) * c->LHY * fade,
        -c->falls * (c->PVY1 + c->PVY2 * dfz) * c->LVY * c->LMUY * grip * fade);
    return (sn_magic_curves){along, across, dfz, fade};
}

static sn_magic_combined sn_magic_combine(const sn_tyre_fit *c, const sn_magic_curves *pure,
                                          double kappa, double alpha) {
    const sn_magic_curve *along = &pure->along, *across = &pure->across;
    const double dfz = pure->dfz;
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
    both.kx *= sn_magic_weight(c->RBX1 * c->LXAL / sn_hypot(1, c->RBX2 * kappa), c->RCX1,
                               sn_min(1, c->REX1 + c->REX2 * dfz), c->RHX1, alpha);
    /* Fy = Gyk Fy0 + SVyk (4.E58 to 4.E67) */
    both.ky *=
        sn_magic_weight(c->RBY1 * c->LYKA / sn_hypot(1, c->RBY2 * (alpha - c->RBY3)), c->RCY1,
                        sn_min(1, c->REY1 + c->REY2 * dfz), c->RHY1 + c->RHY2 * dfz, kappa);
    double induced = sn_with_sign(across->d, c->PDY1) * (c->RVY1 + c->RVY2 * dfz);
    if (induced == 0) return both;
    induced /= sn_hypot(1, c->RVY4 * alpha);
    induced *= sn_sin(c->RVY5 * sn_atan(c->RVY6 * kappa)) * c->LVYKA * pure->fade;
    both.alpha_zero += c->falls * induced / both.ky;
    return both;
}

/* In ISO axes: side slip to the left gives force to the right. */
static sn_tyre_secant sn_magic_secant(const sn_tyre_fit *c, double mirror, double load, double grip,
                                      const sn_tyre_state *s) {
    /* Towards standstill true slips grow without bound, and their secants would vanish. */
    const double speed = sn_abs(s->ground_speed), reference = sn_max(c->low_speed, speed);
    const double slip = s->slip_speed / reference, side_slip = s->side_speed / reference;
    /* Friction falls with the sliding speed (4.E7). */
    if (c->LMUV != 0) grip /= 1 + c->LMUV * speed * sn_hypot(slip, side_slip) / c->LONGVL;
    if (load <= 0 || grip < SN_NO_GRIP) return (sn_tyre_secant){0, 0, 0, 0, 0};
    /* Rolling backwards, it is the same tyre turned half round. */
    const double sign_x = s->ground_speed >= 0 ? 1 : -1, sign_y = sign_x * mirror * c->falls;
    double kappa = sign_x * slip, alpha = sign_y * side_slip;
    /* The forces at zero slip come from rolling, so they fade out towards standstill. */
    const double fade =
        speed >= c->low_speed ? 1 : (1 - sn_cos(SN_HALF_TURN * (speed / c->low_speed))) / 2;
    const double relative_load = sn_max(1e-12, sn_min(c->most_load, load) / c->nominal_load);
    const sn_magic_curves pure = sn_magic_pure(c, relative_load, grip, fade);

    const sn_magic_combined here = sn_magic_combine(c, &pure, kappa, alpha);
    const double fx = here.kx * (kappa - pure.along.zero), fy = here.ky * (alpha - here.alpha_zero);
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
    return (sn_tyre_secant){load * here.kx, load * here.ky, sign_x * pure.along.zero,
                            sign_y * here.alpha_zero, load * sn_max(peak, present)};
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
