/* The FMI 3.0 shell under the names of FMI 2.0's calls, for random_calls.c. Calls that FMI 3.0
 * lacks stand for ones that it has added, and now and then an argument is wrong or missing.
 */
#include "fmi2FunctionTypes.h"

static int rarely(void);
static double extreme(void);
static void *allocate(size_t count, size_t size);
static long errors_logged;

/* So that the shell runs out of memory too. */
#define calloc allocate
#include "fmi3.c"
#undef calloc

static void log_text(fmi3InstanceEnvironment environment, fmi3Status status, fmi3String category,
                     fmi3String text) {
    (void)environment;
    if (!*category || !strlen(text)) abort();
    errors_logged += status == fmi3Error;
}

static fmi2Component fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String token,
                                     fmi2String resources, const fmi2CallbackFunctions *callbacks,
                                     int visible, int logs) {
    const fmi3LogMessageCallback logger = callbacks && callbacks->logger ? log_text : NULL;
    if (type == fmi2CoSimulation)
        return fmi3InstantiateCoSimulation(name, token, resources, visible, logs, !logger, 0, NULL,
                                           0, NULL, logger, NULL);
    fmi3InstantiateScheduledExecution(name, token, resources, visible, logs, NULL, logger, NULL,
                                      NULL, NULL);
    return fmi3InstantiateModelExchange(name, token, resources, visible, logs, NULL, logger);
}

static fmi2Status fmi2DoStep(fmi2Component c, double time, double step, int never_goes_back) {
    fmi3Boolean event, ends, early;
    double reached;
    const fmi3Status status = fmi3DoStep(c, time, step, never_goes_back, rarely() ? NULL : &event,
                                         &ends, &early, rarely() ? NULL : &reached);
    if (ends || early) abort();
    return (fmi2Status)status;
}

#define AS(call, ...) ((fmi2Status)fmi3##call(__VA_ARGS__))
#define ARRAYS(call, c, vr, n, values) AS(call, c, vr, n, (void *)(values), (n) + (size_t)rarely())

#define fmi2GetReal(...) ARRAYS(GetFloat64, __VA_ARGS__)
#define fmi2SetReal(...) ARRAYS(SetFloat64, __VA_ARGS__)
#define fmi2GetInteger(...) ARRAYS(GetInt32, __VA_ARGS__)
#define fmi2SetInteger(...) ARRAYS(SetInt32, __VA_ARGS__)
#define fmi2GetBoolean(...) ARRAYS(GetBoolean, __VA_ARGS__)
#define fmi2SetBoolean(...) ARRAYS(SetBoolean, __VA_ARGS__)
#define fmi2GetString(...) ARRAYS(GetString, __VA_ARGS__)
#define fmi2SetString(...) ARRAYS(SetString, __VA_ARGS__)

#define fmi2FreeInstance fmi3FreeInstance
#define fmi2Reset(c) AS(Reset, c)
#define fmi2Terminate(c) AS(Terminate, c)
#define fmi2SetDebugLogging(...) AS(SetDebugLogging, __VA_ARGS__)
#define fmi2SetupExperiment(...) AS(EnterInitializationMode, __VA_ARGS__)
#define fmi2EnterInitializationMode(c) AS(EnterInitializationMode, c, 0, 0, 0, 0, extreme())
#define fmi2ExitInitializationMode(c) AS(ExitInitializationMode, c)

#define fmi2GetFMUstate(...) AS(GetFMUState, __VA_ARGS__)
#define fmi2SetFMUstate(...) AS(SetFMUState, __VA_ARGS__)
#define fmi2FreeFMUstate(...) AS(FreeFMUState, __VA_ARGS__)
#define fmi2SerializedFMUstateSize(...) AS(SerializedFMUStateSize, __VA_ARGS__)
#define fmi2SerializeFMUstate(c, state, bytes, n) AS(SerializeFMUState, c, state, (void *)(bytes), n)
#define fmi2DeSerializeFMUstate(c, bytes, n, state)                                                \
    AS(DeserializeFMUState, c, (void *)(bytes), n, state)

#define fmi2GetRealStatus(c, kind, value)                                                          \
    AS(GetFloat64, c, &network->variable_count, 1, value, 1)
#define fmi2GetBooleanStatus(c, ...) AS(GetClock, c, NULL, 1, NULL)
#define fmi2GetIntegerStatus(c, ...) AS(EnterConfigurationMode, c)
#define fmi2GetStatus(c, ...) AS(EnterStepMode, c)
#define fmi2GetStringStatus(c, ...) AS(GetBinary, c, NULL, 0, NULL, NULL, 0)
#define fmi2CancelStep(c) AS(EnterEventMode, c)
#define fmi2GetDirectionalDerivative(c, ...) AS(GetNumberOfContinuousStates, c, NULL)
#define fmi2SetRealInputDerivatives(c, ...) AS(SetTime, c, extreme())
#define fmi2GetRealOutputDerivatives(c, ...) AS(GetOutputDerivatives, c, NULL, 1, NULL, NULL, 1)
