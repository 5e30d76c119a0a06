/* Runs one case after another in a kernel. Python holds no lock meanwhile, so threads that do this
 * use all cores. _bench.py lays out the same two structs. */

/* The kernel is another library, whose calls come as pointers. */
#define SN_API
#include "kernel.h"

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

typedef struct {
    double *(*state)(sn_kernel *);
    void (*state_replaced)(sn_kernel *);
    void (*write)(sn_kernel *, int32_t, double); /* sn_author, or sn_request */
    sn_status (*start)(sn_kernel *, double);     /* NULL if the cases go on from `saved` */
    void (*read_many)(sn_kernel *, int32_t, const int32_t *, double *);
    void (*observe)(sn_kernel *, sn_observer *);
    sn_status (*run)(sn_kernel *, sn_series *);
} calls;

typedef struct {
    sn_series steps;      /* those of full length; `samples` has a row for the start before them */
    double last_step;     /* of a shorter one at the end, or 0 */
    sn_observer observer; /* `ranges` has a row for each case */
    size_t case_count;
    size_t field_count;
    size_t state_length;
    const int32_t *fields; /* field_count */
    const double *values;  /* case_count x field_count */
    const double *saved;   /* state_length */
    size_t done;           /* on return, the cases that were completed */
} cases;

static sn_status take_case(const calls *call, sn_kernel *k, const cases *all) {
    double *state = call->state(k);
    for (size_t i = 0; i < all->state_length; i++) state[i] = all->saved[i];
    call->state_replaced(k);
    for (size_t f = 0; f < all->field_count; f++)
        call->write(k, all->fields[f], all->values[all->done * all->field_count + f]);
    return call->start ? call->start(k, 0) : SN_OK;
}

static sn_status run_case(const calls *call, sn_kernel *k, const cases *all) {
    sn_series series = all->steps;
    const size_t steps = (size_t)series.step_count, width = (size_t)series.output_count;
    series.samples += all->done * (1 + steps + (all->last_step > 0)) * width;
    call->read_many(k, series.output_count, series.outputs, series.samples);
    series.samples += width;
    const sn_status status = call->run(k, &series);
    if (status != SN_OK || !(all->last_step > 0)) return status;
    series.step = all->last_step;
    series.step_count = 1;
    series.inputs += steps * (size_t)series.input_count;
    series.samples += steps * width;
    return call->run(k, &series);
}

/* Goes on from case `done`. Stops at one that fails, with the kernel as that left it. */
EXPORT sn_status run_cases(const calls *call, sn_kernel *k, cases *all) {
    for (; all->done < all->case_count; all->done++) {
        sn_observer observer = all->observer;
        observer.ranges += all->done * (size_t)observer.range_count;
        sn_status status = take_case(call, k, all);
        call->observe(k, &observer);
        if (status == SN_OK) status = run_case(call, k, all);
        call->observe(k, NULL);
        if (status != SN_OK) return status;
    }
    return SN_OK;
}
