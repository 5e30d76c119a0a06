/* The timed loops. Python sets each side up, and passes in the functions to call. */

#include <stddef.h>

#include "fmi2TypesPlatform.h"
#include "fmi2FunctionTypes.h"

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

/* `inputs` has a row for each step. Returns the statuses of all calls, or-ed. */
EXPORT int run_fmu(fmi2Component fmu, fmi2DoStepTYPE *do_step, fmi2SetRealTYPE *set_real,
                   fmi2GetRealTYPE *get_real, fmi2GetBooleanTYPE *get_boolean, size_t step_count,
                   double step, const fmi2ValueReference *input_references, size_t input_count,
                   const double *inputs, const fmi2ValueReference *real_references,
                   size_t real_count, double *reals, const fmi2ValueReference *flag_references,
                   size_t flag_count, int *flags) {
    int status = fmi2OK;
    for (size_t n = 0; n < step_count; n++, inputs += input_count) {
        if (input_count) status |= set_real(fmu, input_references, input_count, inputs);
        status |= do_step(fmu, n * step, step, fmi2True);
        if (real_count) status |= get_real(fmu, real_references, real_count, reals);
        if (flag_count) status |= get_boolean(fmu, flag_references, flag_count, flags);
    }
    return status;
}

/* `inputs` has a row for each step, whose values go to `places` in the model and the data. */
EXPORT void run_mujoco(void (*mj_step)(const void *, void *), const void *model, void *data,
                       size_t step_count, double *const *places, size_t place_count,
                       const double *inputs) {
    for (size_t n = 0; n < step_count; n++) {
        for (size_t i = 0; i < place_count; i++) *places[i] = *inputs++;
        mj_step(model, data);
    }
}
