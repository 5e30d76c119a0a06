/* Loads, runs, frees and unloads the car's library, in the environment's locale.
 *
 * usage: reload_host LIBRARY GUID RESOURCE_URI CYCLES THROTTLE_REFERENCE OUTPUT_REFERENCE
 * Prints the output's bits for each cycle, and then 0.5 as the locale writes it.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fmi2Functions.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))
#define LOAD(name)                                                                                 \
    name##TYPE *name;                                                                              \
    REQUIRE((*(void **)&name = dlsym(library, #name)) != NULL)

static uint64_t run(void *library, const char *guid, const char *resources,
                    fmi2ValueReference throttle, fmi2ValueReference output) {
    LOAD(fmi2Instantiate);
    LOAD(fmi2SetupExperiment);
    LOAD(fmi2EnterInitializationMode);
    LOAD(fmi2ExitInitializationMode);
    LOAD(fmi2SetReal);
    LOAD(fmi2DoStep);
    LOAD(fmi2GetReal);
    LOAD(fmi2Terminate);
    LOAD(fmi2FreeInstance);
    const fmi2CallbackFunctions callbacks = {NULL, calloc, free, NULL, NULL};
    const double full = 1;
    double value;
    uint64_t bits;

    fmi2Component car = fmi2Instantiate("car", fmi2CoSimulation, guid, resources, &callbacks, 0, 0);
    REQUIRE(car != NULL);
    REQUIRE(fmi2SetupExperiment(car, 0, 0, 0, 0, 0) == fmi2OK);
    REQUIRE(fmi2EnterInitializationMode(car) == fmi2OK);
    REQUIRE(fmi2ExitInitializationMode(car) == fmi2OK);
    REQUIRE(fmi2SetReal(car, &throttle, 1, &full) == fmi2OK);
    for (int n = 0; n < 120; n++) REQUIRE(fmi2DoStep(car, n / 60.0, 1 / 60.0, 1) == fmi2OK);
    REQUIRE(fmi2GetReal(car, &output, 1, &value) == fmi2OK);
    REQUIRE(fmi2Terminate(car) == fmi2OK);
    fmi2FreeInstance(car);
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

int main(int count, char **arguments) {
    REQUIRE(count == 7);
    REQUIRE(setlocale(LC_ALL, "") != NULL);
    for (int cycle = 0; cycle < atoi(arguments[4]); cycle++) {
        void *library = dlopen(arguments[1], RTLD_NOW);
        REQUIRE(library != NULL);
        printf("%016" PRIx64 "\n",
               run(library, arguments[2], arguments[3], atoi(arguments[5]), atoi(arguments[6])));
        REQUIRE(dlclose(library) == 0);
        REQUIRE(dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD) == NULL);
    }
    printf("%.1f\n", 0.5);
    return 0;
}
