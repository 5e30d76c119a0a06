/* Links the source FMUs `light` and `heavy`, and prints a Real of each after a step of 1 s.
 *
 * usage: two_models LIGHT_GUID HEAVY_GUID OUTPUT_REFERENCE
 */
#include <stdio.h>
#include <stdlib.h>

#include "fmi2Functions.h"

#define RUN(model, guid, output)                                                                   \
    do {                                                                                           \
        extern fmi2InstantiateTYPE model##_fmi2Instantiate;                                        \
        extern fmi2EnterInitializationModeTYPE model##_fmi2EnterInitializationMode;                \
        extern fmi2ExitInitializationModeTYPE model##_fmi2ExitInitializationMode;                  \
        extern fmi2DoStepTYPE model##_fmi2DoStep;                                                  \
        extern fmi2GetRealTYPE model##_fmi2GetReal;                                                \
        double value = 0;                                                                          \
        fmi2Component c =                                                                          \
            model##_fmi2Instantiate(#model, fmi2CoSimulation, guid, "", &callbacks, 0, 0);         \
        if (model##_fmi2EnterInitializationMode(c) || model##_fmi2ExitInitializationMode(c) ||     \
            model##_fmi2DoStep(c, 0, 1, 1) || model##_fmi2GetReal(c, &output, 1, &value))          \
            return 1;                                                                              \
        printf("%.17g\n", value);                                                                  \
    } while (0)

int main(int count, char **arguments) {
    const fmi2CallbackFunctions callbacks = {NULL, calloc, free, NULL, NULL};
    if (count != 4) return 2;
    const fmi2ValueReference output = (fmi2ValueReference)atoi(arguments[3]);
    RUN(light, arguments[1], output);
    RUN(heavy, arguments[2], output);
    return 0;
}
