/* The one interface of a model that can be stepped: a network, bodies, tyres, or a whole scene.
 *
 * A *kind* is a constant sn_steppable. A *model* is that kind's constant tables, which Python
 * lowers. A *run* is a model laid out in memory that the caller owns. A kind allocates nothing,
 * has no globals and calls no C library, so any number of runs can share one model, on any threads.
 *
 *     run = kind->open(model, memory of kind->size(model) bytes)
 *     author each parameter; start
 *     again and again: set the inputs, step, get the outputs
 *
 * Every value is a double, with a Boolean as 0 or 1. *Fields* (inputs and parameters) and *outputs*
 * are two ranges of indices, which may overlap; an sn_variable holds the index for each name. A
 * kind trusts its caller for valid indices, finite values within their bounds, and a positive step.
 *
 * A kind is defined by one C file. Several such files can be included in one translation unit, or
 * each compiled alone with SN_KIND defined as nothing, and then linked.
 */
#ifndef SN_STEPPABLE_H
#define SN_STEPPABLE_H

#include <stddef.h>
#include <stdint.h>

/* The linkage of a kind. It is static by default, so that several FMUs link into one program. */
#ifndef SN_KIND
#define SN_KIND static
#endif

#define SN_BAD_STEP_TEXT "the step is not a number above 0 and at most 1e12; give one that is"

/* Why a call failed. The texts last as long as the model. The caller fills in the defaults. */
typedef struct {
    const char *reason;  /* the cause and its cure */
    const char *subject; /* what failed, such as an expression or a wheel; NULL by default */
    int32_t field;       /* the field whose value is to blame; -1 by default */
    double time;         /* by default, that at which the call began */
} sn_failure;

/* `start` and `step` return 0, or else a status that only the kind's `explain` can read. */
typedef struct {
    /* The bytes that `open` needs, aligned for a double. */
    size_t (*size)(const void *model);
    /* Lays a run out in `memory`, which may hold anything, and resets it. */
    void *(*open)(const void *model, void *memory);
    /* Back to the model's own field values. Call `start` next. */
    void (*reset)(void *run);
    /* Changes a parameter as if the model had given that value. Call `start` next. */
    void (*author)(void *run, int32_t field, double value);
    /* Makes the initial state and outputs. It may be called again until the first step. */
    int32_t (*start)(void *run, double time);
    /* Gives fields the values that they hold from the next step on. */
    void (*set)(void *run, int32_t count, const int32_t *fields, const double *values);
    /* The value that a field was last given. */
    double (*field)(const void *run, int32_t field);
    /* Outputs as of the last step or start, whatever was set since. */
    void (*get)(void *run, int32_t count, const int32_t *outputs, double *values);
    /* Advances by `step` seconds. If it fails, the state is as it was. */
    int32_t (*step)(void *run, double step);
    /* Whether the last step met every law. */
    int32_t (*is_settled)(const void *run);
    /* Call straight after the failure. */
    void (*explain)(const void *run, int32_t status, sn_failure *failure);
    /* The state is all that later calls depend on, fields included, as this many doubles. */
    size_t (*state_length)(const void *model);
    void (*save)(void *run, double *state);
    /* Takes what any run of the same model saved. */
    void (*restore)(void *run, const double *state);
    /* As `start`, but no output follows a field that was only `set`. NULL if it needs none. */
    int32_t (*start_alone)(void *run, double time);
} sn_steppable;

#endif
