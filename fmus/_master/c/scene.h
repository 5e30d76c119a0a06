/* A scene: members that are stepped together, and the wires between them.
 *
 * Members exchange values through a bus of two rows, with a *slot* for each output that is wired or
 * watched. A member reads its inputs at the start of its step, and writes what the step gives to
 * the row of newest values. That is copied to the row of published values when the scene's clock
 * reaches the end of the step. Which row a wire reads is all that tells the two masters apart.
 */
#ifndef SN_SCENE_H
#define SN_SCENE_H

#include "steppable.h"

typedef int32_t sn_scene_begin(void *run);

typedef struct {
    const sn_steppable *kind;
    const void *model;
    /* Ends the set-up of a member that can start only once, such as a loaded FMU. Else NULL. */
    sn_scene_begin *begin;
} sn_scene_member;

/* A member's share of the scene's tables. */
typedef struct {
    int32_t first_slot;
    int32_t slot_count;
    int32_t peak_count; /* its first slots show their highest value over a step of the scene */
    int32_t local_count; /* its last slots need not be finite */
    int32_t first_wire;
    int32_t wire_count;
    int32_t feedback_count; /* further wires, passed once the members after it have stepped */
    int32_t has_shafts;     /* so its initial outputs depend on those of its neighbours */
    int32_t is_outside;     /* someone else's FMU, which the harness initialises */
} sn_scene_share;

typedef struct {
    int32_t position; /* in the bus: the newest row, and then the published one */
    int32_t refuses_zero;
    int32_t converts; /* by its entry in `wire_lines` */
    int32_t authors;  /* its field at the start, so that the member's first outputs follow it */
} sn_scene_wire;

/* One of the scene's own fields or outputs. */
typedef struct {
    int32_t member;
    int32_t index; /* among that member's */
    int32_t slot;  /* -1 for a field, or for an output that is read only when it is asked for */
} sn_scene_pin;

typedef struct {
    int32_t member_count;
    int32_t slot_count;
    int32_t wire_count;
    int32_t field_count;
    int32_t rolls_back;   /* whether a step that fails is undone */
    double longest_piece; /* of a step (s) */
    double shortest_step; /* that any member is known to take (s) */
    const sn_scene_member *members; /* in the order of their steps */
    const sn_scene_share *shares;
    const double *own_steps; /* 0 for a member that takes each piece of the scene's step */
    const int32_t *slot_outputs;
    const sn_scene_wire *wires;
    const int32_t *wire_fields;
    const double *wire_limits; /* the least and the greatest value of each */
    const double *wire_lines;  /* the factor and the offset of each */
    const sn_scene_pin *fields;
    const sn_scene_pin *outputs;
    const void *names; /* strings: of the members, then the slots, then the wires; or NULL */
} sn_scene_model;

typedef enum {
    SN_NO_FAULT,
    SN_MEMBER_FAILED,
    SN_OUTPUT_NOT_FINITE,
    SN_INPUT_REFUSED,
    SN_TOO_MANY_PIECES,
    SN_WATCHER_STOPPED
} sn_scene_cause;

/* Why a scene's call failed. */
typedef struct {
    int32_t cause;
    int32_t member;
    int32_t place;      /* the slot, the wire, or the member's field that is to blame; or -1 */
    double value;       /* that was there */
    double time;        /* of the failure itself */
    const char *reason; /* as the member explained it */
    const char *subject;
} sn_scene_fault;

#endif
