/* What Python gives a scene to run it, and how it stands in for members that are not native. */
#ifndef SN_HARNESS_H
#define SN_HARNESS_H

#include "scene.h"

typedef enum {
    SN_ASK_SET,
    SN_ASK_GET,
    SN_ASK_START,
    SN_ASK_BEGIN,
    SN_ASK_STEP,
    SN_QUESTIONS
} sn_question;

/* Takes SN_QUESTIONS times a member's number, plus an sn_question; or -1 for an instant that is
 * watched. Returns nonzero if it failed. */
typedef int32_t sn_answer(int32_t question);

/* The model of a *guest*: a loaded FMU or a Python component. Arguments pass through it. */
typedef struct {
    sn_answer *answer;
    int32_t member;
    int32_t count;
    int32_t *indices;
    double *values;
} sn_guest;

/* What a run gives one member, and keeps of it, at each of its own steps. */
typedef struct {
    int32_t driven_count;
    int32_t input_count; /* the first of the driven fields, which are also set at the start */
    int32_t traced_count;
    size_t row_count; /* one more than its steps; 0 if the run has no end */
    size_t first_given;
    size_t rows_traced;
    double last_step;
    const int32_t *driven;
    const double *given; /* a row for each step from `first_given` on */
    const int32_t *traced;
    double *trace; /* a column of `row_count` for each traced slot */
} sn_track;

typedef struct {
    void *run;
    sn_answer *answer;
    sn_track *tracks;
    int32_t asks_always; /* at every instant, and not only when a counter has changed */
    int32_t counter_count;
    const int32_t *counters; /* slots */
    double *counts;
    int32_t recorded_count;
    const int32_t *recorded; /* outputs */
    size_t rows_done;
    /* Filled in by sn_harness_open. */
    const double *published;
    const double *time;
    const double *clocks; /* two numbers for each member: its time, and its count of steps */
    const sn_scene_fault *fault;
} sn_harness;

#endif
