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
    /* What follows from the version and the pressure. */
    double falls; /* 1 if the fit's Fy falls with its slip angle, else -1 */
    double nominal_load, most_load, low_speed;
    double friction_x, friction_y, slope_x, slope_y, stiffest_load, slope_shape;
    double rolling_power, rolling_scale;
    int32_t uses_ellipse;
} sn_tyre_fit;

/* The tyre on one wheel. */
typedef struct {
    double grip;
    double slip_stiffness, cornering_stiffness, rolling_resistance; /* of the simple law */
    double mirror;       /* -1 if it is on the other side than that of its fit, else 1 */
    double radius_ratio; /* the fit's radius over the wheel's */
    int32_t fit;         /* -1 for the simple law */
    int32_t label;
} sn_tyre;

/* The variables of lower.py. */
typedef struct {
    double load, ground_grip, ground_speed, slip_speed, side_speed;
    double connected, slip_stiffness, cornering_stiffness, slip_offset, side_slip_offset, limit;
    double rolling_force, force, side_force, slip, slip_angle;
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
