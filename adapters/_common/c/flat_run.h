/* The calls of steppable.h that are alike for every kind whose state is one array of doubles, in
 * which the index of a field or an output is its place. */
#ifndef SN_FLAT_RUN_H
#define SN_FLAT_RUN_H

#include "maths.h"
#include "steppable.h"

typedef struct {
    const void *model;
    size_t length; /* of the state */
    double *state;
    double *backup; /* for a step that fails */
    void *work;     /* holds nothing between calls */
} sn_flat_run;

enum { SN_FLAT_HEAD = sizeof(sn_flat_run) / sizeof(double) + 1 };

static inline size_t sn_flat_size(size_t length, size_t work_size) {
    return (SN_FLAT_HEAD + 2 * length) * sizeof(double) + work_size;
}

static inline sn_flat_run *sn_flat_open(const void *model, size_t length, void *memory) {
    double *state = (double *)memory + SN_FLAT_HEAD;
    sn_flat_run *run = memory;
    *run = (sn_flat_run){model, length, state, state + length, state + 2 * length};
    return run;
}

static inline void sn_flat_author(void *run, int32_t field, double value) {
    ((sn_flat_run *)run)->state[field] = value;
}

/* For a kind whose start depends on neither the time nor a parameter. */
static inline int32_t sn_flat_start(void *run, double time) {
    (void)run, (void)time;
    return 0;
}

static inline void sn_flat_set(void *run, int32_t count, const int32_t *fields,
                               const double *values) {
    double *state = ((sn_flat_run *)run)->state;
    for (int32_t i = 0; i < count; i++) state[fields[i]] = values[i];
}

static inline double sn_flat_field(const void *run, int32_t field) {
    return ((const sn_flat_run *)run)->state[field];
}

static inline void sn_flat_get(void *run, int32_t count, const int32_t *outputs, double *values) {
    const double *state = ((sn_flat_run *)run)->state;
    for (int32_t i = 0; i < count; i++) values[i] = state[outputs[i]];
}

/* For a kind whose step fails if it cannot meet its laws. */
static inline int32_t sn_flat_is_settled(const void *run) {
    (void)run;
    return 1;
}

static inline void sn_flat_save(void *run, double *state) {
    const sn_flat_run *flat = run;
    sn_copy(state, flat->state, flat->length);
}

static inline void sn_flat_restore(void *run, const double *state) {
    const sn_flat_run *flat = run;
    sn_copy(flat->state, state, flat->length);
}

#define SN_FLAT_CALLS                                                                              \
    .author = sn_flat_author, .set = sn_flat_set, .field = sn_flat_field, .get = sn_flat_get,      \
    .is_settled = sn_flat_is_settled, .save = sn_flat_save, .restore = sn_flat_restore

#endif
