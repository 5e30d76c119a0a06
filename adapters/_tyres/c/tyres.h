/* The tyres' tables and state. lower.py reads these structs, and fills their members by name. */
#ifndef SN_TYRES_H
#define SN_TYRES_H

#include <stdint.h>

/* A Magic Formula fit, by the names of coefficients.py. */
typedef struct {
    double FNOMIN, LONGVL;
    double LCX, LMUX, LEX, LHX, LVX, LCY, LMUY, LEY, LHY, LVY, LXAL, LYKA, LVYKA, LMUV;
    double PCX1, PDX1, PDX2, PEX1, PEX2, PEX3, PEX4, PKX1, PKX2, PKX3, PHX1, PHX2, PVX1, PVX2;
    double PCY1, PDY1, PDY2, PEY1, PEY2, PEY3, PHY1, PHY2, PVY1, PVY2;
    double RBX1, RBX2, RCX1, REX1, REX2, RHX1;
    double RBY1, RBY2, RBY3, RCY1, REY1, REY2, RHY1, RHY2, RVY1, RVY2, RVY4, RVY5, RVY6;
    double QSY1, QSY2, QSY3, QSY4;
    double UNLOADED_RADIUS, LFZO, LKY, LSGKP, LSGAL, LGAX, LGAY, LGAZ, LKZC, LRES, LS;
    double PTX1, PTX2, PTX3, PTY1, PTY2, PCFX1, PCFX2, PCFY1, PCFY2;
    double PDX3, PDY3, PEY4, PEY5, PKY2, PKY3, PKY5, PKY6, PKY7, PHY3, PVY3, PVY4, RBX3, RBY4, RVY3;
    double QBZ1, QBZ2, QBZ3, QBZ4, QBZ5, QBZ6, QBZ9, QBZ10, QCZ1, QEZ1, QEZ2, QEZ3, QEZ4, QEZ5;
    double QDZ1, QDZ2, QDZ3, QDZ4, QDZ6, QDZ7, QDZ8, QDZ9, QDZ10, QDZ11;
    double QHZ1, QHZ2, QHZ3, QHZ4, SSZ1, SSZ2, SSZ3, SSZ4;
    /* What follows from the version and the pressure. */
    double falls; /* 1 if the fit's Fy falls with its slip angle, else -1 */
    double nominal_load, most_load, low_speed;
    double friction_x, friction_y, slope_x, slope_y, stiffest_load, slope_shape;
    double rolling_power, rolling_scale;
    double carcass_x, carcass_y; /* stiffnesses; 0 if PTX1 or PTY1 gives the relaxation length */
    double camber_slope_scale, camber_shift_scale, camber_moment_factor, trail_scale;
    int32_t uses_ellipse, is_version_6;
} sn_tyre_fit;

/* The tyre on one wheel. */
typedef struct {
    double grip;
    double slip_stiffness, cornering_stiffness, rolling_resistance; /* of the simple law */
    double mirror;       /* -1 if it is on the other side than that of its fit, else 1 */
    double radius_ratio; /* the fit's radius over the wheel's */
    double relaxation_length, slip_relaxation_length, camber_stiffness, trail; /* 0 for none */
    /* Whether the fit gives each of those instead. */
    int32_t fits_relaxation_length, fits_slip_relaxation_length, fits_camber_stiffness, fits_trail;
    int32_t fit;         /* -1 for the simple law */
    int32_t label;
} sn_tyre;

/* The variables of lower.py. */
typedef struct {
    double load, ground_grip, ground_speed, slip_speed, side_speed;
    double connected, slip_stiffness, cornering_stiffness, slip_offset, side_slip_offset, limit;
    double rolling_force, force, side_force, slip, slip_angle;
    double inclination, relaxation_length, slip_relaxation_length, aligning_moment;
} sn_tyre_state;

/* The state is an sn_tyre_state for each tyre. */
typedef struct {
    int32_t tyre_count;
    const sn_tyre *tyres;
    const sn_tyre_fit *fits;
    const uint8_t *labels; /* texts in UTF-8, each ending in 0 */
    const double *initial; /* the state */
} sn_tyres_model;

#endif
