/* The bodies' tables and state. lower.py reads these structs, and fills their members by name. */
#ifndef SN_BODIES_H
#define SN_BODIES_H

#include <stdint.h>

typedef struct {
    double x, y, z;
} sn_vector;

typedef struct {
    double w, x, y, z;
} sn_quaternion;

/* ---- Tables. -------------------------------------------------------------------------------- */

typedef struct {
    double x_from, x_to, y_from, y_to;
    double grip;
} sn_patch;

typedef struct {
    double grade;
    double grip;
    sn_vector normal;
} sn_ground;

typedef struct {
    double mass;
    double total_mass; /* with its wheels */
    sn_vector moments;
    double drag;
    /* The ports' speeds are U (velocity, spin), in the body's axes. U is unit upper triangular. */
    double basis[36], inverse_basis[36]; /* by rows */
    double inverse_inertias[6];          /* of the ports */
    double smoothing[6];                 /* the time constants of the ports' accelerations */
    int32_t first_wheel, wheel_count;
    int32_t is_static;
    int32_t starts_settled; /* the initial state holds its wheels' loads */
} sn_body;

/* A point mass that slides along its body's z. */
typedef struct {
    sn_vector position; /* of the hub at no compression */
    double radius;
    double mass;
    double stiffness, damping, preload, travel;
    double stop_stiffness, stop_damping;
    double contact_stiffness, contact_damping;
    double contact_margin; /* the ground begins to push this far below the wheel */
} sn_wheel;

/* ---- State. The variables of variables.py come first in each struct. ------------------------ */

typedef struct {
    double sent, sent_time;
    double connected, inverse_inertia, received, received_time, speed, acceleration, position, work;
    double impulse; /* of this step */
} sn_body_port;

typedef struct {
    sn_vector centre; /* of mass */
    sn_quaternion attitude;
    sn_vector velocity; /* in the world's axes */
    sn_vector spin;     /* in the body's */
} sn_body_motion;

typedef struct {
    sn_body_motion motion;
    sn_vector applied_force, applied_torque; /* the inputs, in the world's axes */
    double roll, pitch, yaw;
    sn_vector own_velocity; /* in the body's axes */
    sn_body_port ports[6];
    sn_vector port_force, port_torque; /* over this step, in the body's axes */
    sn_vector force, torque;           /* all that is held over this tick; see sn_body_push */
    sn_vector old_velocity;            /* at the start of this tick */
    sn_vector unforced; /* the acceleration from gravity, springs and contacts in the last tick */
} sn_body_state;

typedef struct {
    double steer;
    double load, ground_grip, compression;
    double along[6], across[6];
    double rate; /* of the compression */
} sn_wheel_state;

/* The state is an sn_body_state for each body, and then an sn_wheel_state for each wheel. */
typedef struct {
    double gravity;
    double max_sub_step;
    double longest_tick;
    int32_t body_count, wheel_count, patch_count;
    const sn_ground *ground;
    const sn_patch *patches; /* a later one lies on top */
    const sn_body *bodies;
    const sn_wheel *wheels; /* body by body */
    const double *initial;  /* the state, before its outputs are worked out */
} sn_bodies_model;

#endif
