/* The FMI 3.0 co-simulation calls, as a thin shell on instance.c, for a model of any kind.
 * FMI 3.0 has no callbacks for memory or formatting, so those come from the system's C library.
 *
 * No fmi3 function calls another, since the loader could bind that call to a different FMU.
 */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "fmi3Functions.h"

#include "interface.h"

#include "arithmetic.h"

typedef struct {
    fmi3LogMessageCallback logger;
    void *(*allocate)(size_t count, size_t size);
    void (*release)(void *memory);
    fmi3InstanceEnvironment environment;
} sn_host;

typedef fmi3ValueReference sn_reference;
typedef unsigned char sn_boolean;

/* Windows' own library has no vsnprintf, only the function that compilers build it on. */
#if defined(_UCRT) && !__STDC_HOSTED__
#define SN_FORMAT(text, size, format, arguments)                                                   \
    __stdio_common_vsprintf(_CRT_INTERNAL_PRINTF_STANDARD_SNPRINTF_BEHAVIOR, text, size, format,   \
                            NULL, arguments)
#else
#define SN_FORMAT vsnprintf
#endif

static void sn_tell_host(const sn_host *host, fmi3Status status, const char *category,
                         const char *format, ...) {
    if (!host->logger) return;
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)SN_FORMAT(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = size ? calloc(size, 1) : NULL;
    va_start(arguments, format);
    if (text) SN_FORMAT(text, size, format, arguments);
    va_end(arguments);
    host->logger(host->environment, status, category, text ? text : "out of memory");
    free(text);
}

#define SN_FMI "fmi3"
#define SN_SET_STATE "fmi3SetFMUState"
#define SN_GUID "instantiation token"
#define SN_TYPE_NAMES "Float64", "Boolean", "Int32"
#define SN_LOG(instance, level, ...)                                                               \
    sn_tell_host(&(instance)->host, fmi3##level, "logStatus" #level, __VA_ARGS__)

#include "instance.c"

static fmi3Status sn_fmi3(int ok) { return ok ? fmi3OK : fmi3Error; }

/* ---- Instances and modes. ------------------------------------------------------------------- */

const char *fmi3GetVersion(void) { return fmi3Version; }

static sn_instance sn_asked(fmi3String name, fmi3Boolean logs, fmi3InstanceEnvironment environment,
                            fmi3LogMessageCallback logger) {
    return (sn_instance){.host = {logger, calloc, free, environment},
                         .exported = SN_EXPORTED,
                         .name = name ? name : "",
                         .logs_warnings = logs};
}

fmi3Instance fmi3InstantiateCoSimulation(fmi3String name, fmi3String token, fmi3String resourcePath,
                                         fmi3Boolean visible, fmi3Boolean loggingOn,
                                         fmi3Boolean eventModeUsed, fmi3Boolean earlyReturnAllowed,
                                         const sn_reference intermediates[], size_t nIntermediates,
                                         fmi3InstanceEnvironment environment,
                                         fmi3LogMessageCallback logger,
                                         fmi3IntermediateUpdateCallback intermediateUpdate) {
    (void)resourcePath, (void)visible, (void)earlyReturnAllowed;
    (void)intermediates, (void)nIntermediates, (void)intermediateUpdate;
    const sn_instance asked = sn_asked(name, loggingOn, environment, logger);
    if (!sn_require(&asked, !eventModeUsed, "this FMU has no event mode; pass eventModeUsed false"))
        return NULL;
    return sn_instantiate(&asked, 1, token);
}

fmi3Instance fmi3InstantiateModelExchange(fmi3String name, fmi3String token,
                                          fmi3String resourcePath, fmi3Boolean visible,
                                          fmi3Boolean loggingOn,
                                          fmi3InstanceEnvironment environment,
                                          fmi3LogMessageCallback logger) {
    (void)resourcePath, (void)visible;
    const sn_instance asked = sn_asked(name, loggingOn, environment, logger);
    return sn_instantiate(&asked, 0, token);
}

fmi3Instance fmi3InstantiateScheduledExecution(
    fmi3String name, fmi3String token, fmi3String resourcePath, fmi3Boolean visible,
    fmi3Boolean loggingOn, fmi3InstanceEnvironment environment, fmi3LogMessageCallback logger,
    fmi3ClockUpdateCallback clockUpdate, fmi3LockPreemptionCallback lock,
    fmi3UnlockPreemptionCallback unlock) {
    (void)token, (void)resourcePath, (void)visible, (void)clockUpdate, (void)lock, (void)unlock;
    const sn_instance asked = sn_asked(name, loggingOn, environment, logger);
    sn_require(&asked, 0, "this FMU has no scheduled execution; use it for co-simulation");
    return NULL;
}

void fmi3FreeInstance(fmi3Instance c) { sn_free(c, c); }

fmi3Status fmi3Reset(fmi3Instance c) { return sn_fmi3(sn_reset_instance(c)); }

fmi3Status fmi3SetDebugLogging(fmi3Instance c, fmi3Boolean loggingOn, size_t nCategories,
                               const fmi3String categories[]) {
    return sn_fmi3(sn_set_logging(c, loggingOn, nCategories, categories));
}

fmi3Status fmi3EnterInitializationMode(fmi3Instance c, fmi3Boolean toleranceDefined,
                                       fmi3Float64 tolerance, fmi3Float64 startTime,
                                       fmi3Boolean stopTimeDefined, fmi3Float64 stopTime) {
    (void)toleranceDefined, (void)tolerance;
    const char *call = "fmi3EnterInitializationMode";
    return sn_fmi3(sn_check_mode(c, call, SN_INSTANTIATED) &&
                   sn_set_times(c, startTime, stopTimeDefined, stopTime) &&
                   sn_change_mode(c, call, SN_INSTANTIATED, SN_INITIALIZING));
}

fmi3Status fmi3ExitInitializationMode(fmi3Instance c) {
    return sn_fmi3(sn_change_mode(c, "fmi3ExitInitializationMode", SN_INITIALIZING, SN_STEPPING));
}

fmi3Status fmi3Terminate(fmi3Instance c) {
    return sn_fmi3(sn_change_mode(c, "fmi3Terminate", SN_STEPPING, SN_TERMINATED));
}

fmi3Status fmi3DoStep(fmi3Instance c, fmi3Float64 time, fmi3Float64 step, fmi3Boolean neverGoesBack,
                      fmi3Boolean *eventHandlingNeeded, fmi3Boolean *terminateSimulation,
                      fmi3Boolean *earlyReturn, fmi3Float64 *lastSuccessfulTime) {
    (void)neverGoesBack;
    const int ok = sn_do_step(c, time, step);
    if (eventHandlingNeeded) *eventHandlingNeeded = fmi3False;
    if (terminateSimulation) *terminateSimulation = fmi3False;
    if (earlyReturn) *earlyReturn = fmi3False;
    if (c && lastSuccessfulTime) *lastSuccessfulTime = ((sn_instance *)c)->progress.time;
    return sn_fmi3(ok);
}

/* ---- Variables. The independent one, time, has the value reference after the model's. ------- */

static int sn_is_time(const sn_instance *instance, sn_reference reference) {
    return reference == instance->exported->variable_count;
}

static int sn_check_arrays(const sn_instance *instance, const sn_reference vr[], size_t nvr,
                           const void *values, size_t nValues) {
    return sn_require(instance, nvr == nValues,
                      "nValues differs from nValueReferences; pass one value for each reference") &&
           sn_check_given(instance, vr, nvr, values);
}

static int sn_check_without_time(const sn_instance *instance, const sn_reference vr[], size_t nvr,
                                 const void *values, size_t nValues) {
    int ok = sn_check_arrays(instance, vr, nvr, values, nValues);
    for (size_t i = 0; i < nvr && ok; i++)
        ok = sn_require(instance, !sn_is_time(instance, vr[i]),
                        "time is the independent variable; read it with fmi3GetFloat64, and "
                        "advance it with fmi3DoStep");
    return ok;
}

fmi3Status fmi3GetFloat64(fmi3Instance c, const sn_reference vr[], size_t nvr, fmi3Float64 values[],
                          size_t nValues) {
    int ok = sn_check_arrays(c, vr, nvr, values, nValues);
    for (size_t first = 0, end; first < nvr && ok; first = end + 1) {
        end = first;
        while (end < nvr && !sn_is_time(c, vr[end])) end++;
        ok = sn_get(c, SN_REAL, vr + first, end - first, values + first);
        if (end < nvr) values[end] = ((sn_instance *)c)->progress.time;
    }
    return sn_fmi3(ok);
}

#define SN_ACCESS(call, c_type, access, type)                                                      \
    fmi3Status call(fmi3Instance c, const sn_reference vr[], size_t nvr, c_type values[],          \
                    size_t nValues) {                                                              \
        return sn_fmi3(sn_check_without_time(c, vr, nvr, values, nValues) &&                       \
                       access(c, type, vr, nvr, values));                                          \
    }

SN_ACCESS(fmi3SetFloat64, const fmi3Float64, sn_set, SN_REAL)
SN_ACCESS(fmi3GetInt32, fmi3Int32, sn_get, SN_INTEGER)
SN_ACCESS(fmi3SetInt32, const fmi3Int32, sn_set, SN_INTEGER)
SN_ACCESS(fmi3GetBoolean, fmi3Boolean, sn_get, SN_BOOLEAN)
SN_ACCESS(fmi3SetBoolean, const fmi3Boolean, sn_set, SN_BOOLEAN)

/* ---- Saved states. -------------------------------------------------------------------------- */

fmi3Status fmi3GetFMUState(fmi3Instance c, fmi3FMUState *state) {
    return sn_fmi3(sn_save(c, state));
}

fmi3Status fmi3SetFMUState(fmi3Instance c, fmi3FMUState state) {
    return sn_fmi3(sn_restore(c, state));
}

fmi3Status fmi3FreeFMUState(fmi3Instance c, fmi3FMUState *state) {
    return sn_fmi3(sn_free_saved(c, state));
}

fmi3Status fmi3SerializedFMUStateSize(fmi3Instance c, fmi3FMUState state, size_t *size) {
    return sn_fmi3(sn_serialised_size(c, state, size));
}

fmi3Status fmi3SerializeFMUState(fmi3Instance c, fmi3FMUState state, fmi3Byte bytes[],
                                 size_t size) {
    return sn_fmi3(sn_serialise(c, state, bytes, size));
}

fmi3Status fmi3DeserializeFMUState(fmi3Instance c, const fmi3Byte bytes[], size_t size,
                                   fmi3FMUState *state) {
    return sn_fmi3(sn_deserialise(c, bytes, size, state));
}

/* ---- The rest of the standard, which every FMU must export. --------------------------------- */

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

/* A model has no variables of the other types, so only empty lists pass. */
#define SN_NO_VARIABLES(call, ...)                                                                 \
    fmi3Status call(fmi3Instance c, const sn_reference vr[], size_t nvr, __VA_ARGS__) {            \
        return sn_fmi3(sn_require(c, !nvr,                                                         \
                                  #call " fits no variable of this FMU; use the calls for "        \
                                        "Float64, Int32 and Boolean"));                            \
    }

SN_NO_VARIABLES(fmi3GetFloat32, fmi3Float32 values[], size_t n)
SN_NO_VARIABLES(fmi3SetFloat32, const fmi3Float32 values[], size_t n)
SN_NO_VARIABLES(fmi3GetInt8, fmi3Int8 values[], size_t n)
SN_NO_VARIABLES(fmi3SetInt8, const fmi3Int8 values[], size_t n)
SN_NO_VARIABLES(fmi3GetUInt8, fmi3UInt8 values[], size_t n)
SN_NO_VARIABLES(fmi3SetUInt8, const fmi3UInt8 values[], size_t n)
SN_NO_VARIABLES(fmi3GetInt16, fmi3Int16 values[], size_t n)
SN_NO_VARIABLES(fmi3SetInt16, const fmi3Int16 values[], size_t n)
SN_NO_VARIABLES(fmi3GetUInt16, fmi3UInt16 values[], size_t n)
SN_NO_VARIABLES(fmi3SetUInt16, const fmi3UInt16 values[], size_t n)
SN_NO_VARIABLES(fmi3GetUInt32, fmi3UInt32 values[], size_t n)
SN_NO_VARIABLES(fmi3SetUInt32, const fmi3UInt32 values[], size_t n)
SN_NO_VARIABLES(fmi3GetInt64, fmi3Int64 values[], size_t n)
SN_NO_VARIABLES(fmi3SetInt64, const fmi3Int64 values[], size_t n)
SN_NO_VARIABLES(fmi3GetUInt64, fmi3UInt64 values[], size_t n)
SN_NO_VARIABLES(fmi3SetUInt64, const fmi3UInt64 values[], size_t n)
SN_NO_VARIABLES(fmi3GetString, fmi3String values[], size_t n)
SN_NO_VARIABLES(fmi3SetString, const fmi3String values[], size_t n)
SN_NO_VARIABLES(fmi3GetBinary, size_t sizes[], fmi3Binary values[], size_t n)
SN_NO_VARIABLES(fmi3SetBinary, const size_t sizes[], const fmi3Binary values[], size_t n)
SN_NO_VARIABLES(fmi3GetClock, fmi3Clock values[])
SN_NO_VARIABLES(fmi3SetClock, const fmi3Clock values[])
SN_NO_VARIABLES(fmi3GetIntervalDecimal, fmi3Float64 intervals[], fmi3IntervalQualifier qualifiers[])
SN_NO_VARIABLES(fmi3GetIntervalFraction, fmi3UInt64 counters[], fmi3UInt64 resolutions[],
                fmi3IntervalQualifier qualifiers[])
SN_NO_VARIABLES(fmi3GetShiftDecimal, fmi3Float64 shifts[])
SN_NO_VARIABLES(fmi3GetShiftFraction, fmi3UInt64 counters[], fmi3UInt64 resolutions[])
SN_NO_VARIABLES(fmi3SetIntervalDecimal, const fmi3Float64 intervals[])
SN_NO_VARIABLES(fmi3SetIntervalFraction, const fmi3UInt64 counters[],
                const fmi3UInt64 resolutions[])
SN_NO_VARIABLES(fmi3SetShiftDecimal, const fmi3Float64 shifts[])
SN_NO_VARIABLES(fmi3SetShiftFraction, const fmi3UInt64 counters[], const fmi3UInt64 resolutions[])

#define SN_NOT_OFFERED(call, ...)                                                                  \
    fmi3Status call(__VA_ARGS__) { return sn_fmi3(sn_not_offered(c, #call)); }

SN_NOT_OFFERED(fmi3EnterEventMode, fmi3Instance c)
SN_NOT_OFFERED(fmi3EnterStepMode, fmi3Instance c)
SN_NOT_OFFERED(fmi3EnterConfigurationMode, fmi3Instance c)
SN_NOT_OFFERED(fmi3ExitConfigurationMode, fmi3Instance c)
SN_NOT_OFFERED(fmi3EnterContinuousTimeMode, fmi3Instance c)
SN_NOT_OFFERED(fmi3EvaluateDiscreteStates, fmi3Instance c)
SN_NOT_OFFERED(fmi3UpdateDiscreteStates, fmi3Instance c, fmi3Boolean *again, fmi3Boolean *ends,
               fmi3Boolean *newNominals, fmi3Boolean *newStates, fmi3Boolean *hasNext,
               fmi3Float64 *next)
SN_NOT_OFFERED(fmi3GetNumberOfVariableDependencies, fmi3Instance c, sn_reference vr, size_t *n)
SN_NOT_OFFERED(fmi3GetVariableDependencies, fmi3Instance c, sn_reference vr, size_t elements[],
               sn_reference knowns[], size_t knownElements[], fmi3DependencyKind kinds[], size_t n)
SN_NOT_OFFERED(fmi3GetDirectionalDerivative, fmi3Instance c, const sn_reference unknowns[],
               size_t nUnknowns, const sn_reference knowns[], size_t nKnowns,
               const fmi3Float64 seed[], size_t nSeed, fmi3Float64 result[], size_t nResult)
SN_NOT_OFFERED(fmi3GetAdjointDerivative, fmi3Instance c, const sn_reference unknowns[],
               size_t nUnknowns, const sn_reference knowns[], size_t nKnowns,
               const fmi3Float64 seed[], size_t nSeed, fmi3Float64 result[], size_t nResult)
SN_NOT_OFFERED(fmi3GetOutputDerivatives, fmi3Instance c, const sn_reference vr[], size_t nvr,
               const fmi3Int32 orders[], fmi3Float64 values[], size_t n)
SN_NOT_OFFERED(fmi3CompletedIntegratorStep, fmi3Instance c, fmi3Boolean neverGoesBack,
               fmi3Boolean *hasEvent, fmi3Boolean *ends)
SN_NOT_OFFERED(fmi3SetTime, fmi3Instance c, fmi3Float64 time)
SN_NOT_OFFERED(fmi3SetContinuousStates, fmi3Instance c, const fmi3Float64 values[], size_t n)
SN_NOT_OFFERED(fmi3GetContinuousStates, fmi3Instance c, fmi3Float64 values[], size_t n)
SN_NOT_OFFERED(fmi3GetContinuousStateDerivatives, fmi3Instance c, fmi3Float64 values[], size_t n)
SN_NOT_OFFERED(fmi3GetNominalsOfContinuousStates, fmi3Instance c, fmi3Float64 values[], size_t n)
SN_NOT_OFFERED(fmi3GetEventIndicators, fmi3Instance c, fmi3Float64 values[], size_t n)
SN_NOT_OFFERED(fmi3GetNumberOfContinuousStates, fmi3Instance c, size_t *n)
SN_NOT_OFFERED(fmi3GetNumberOfEventIndicators, fmi3Instance c, size_t *n)
SN_NOT_OFFERED(fmi3ActivateModelPartition, fmi3Instance c, sn_reference clock, fmi3Float64 time)

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif
