/* The FMI 2.0 co-simulation calls, as a thin shell on instance.c, for a model of any kind.
 * Memory and the formatting of messages come from the host's callbacks.
 *
 * No fmi2 function calls another, since the loader could bind that call to a different FMU.
 */

#include "fmi2Functions.h"

#include "interface.h"

#include "arithmetic.h"

typedef struct {
    fmi2CallbackLogger logger;
    fmi2CallbackAllocateMemory allocate;
    fmi2CallbackFreeMemory release;
    fmi2ComponentEnvironment environment;
} sn_host;

typedef fmi2ValueReference sn_reference;
typedef fmi2Boolean sn_boolean;

#define SN_FMI "fmi2"
#define SN_SET_STATE "fmi2SetFMUstate"
#define SN_GUID "GUID"
#define SN_TYPE_NAMES "Real", "Boolean", "Integer", "String"
#define SN_LOG(instance, level, ...)                                                               \
    ((instance)->host.logger                                                                       \
         ? (instance)->host.logger((instance)->host.environment, (instance)->name, fmi2##level,    \
                                   "logStatus" #level, __VA_ARGS__)                                \
         : (void)0)

#include "instance.c"

static fmi2Status sn_fmi2(int ok) { return ok ? fmi2OK : fmi2Error; }

const char *fmi2GetTypesPlatform(void) { return fmi2TypesPlatform; }

const char *fmi2GetVersion(void) { return fmi2Version; }

fmi2Component fmi2Instantiate(fmi2String instanceName, fmi2Type fmuType, fmi2String fmuGUID,
                              fmi2String fmuResourceLocation,
                              const fmi2CallbackFunctions *functions, fmi2Boolean visible,
                              fmi2Boolean loggingOn) {
    (void)fmuResourceLocation, (void)visible;
    if (!functions) return NULL;
    const sn_host host = {functions->logger, functions->allocateMemory, functions->freeMemory,
                          functions->componentEnvironment};
    const sn_instance asked = {.host = host,
                               .exported = SN_EXPORTED,
                               .name = instanceName ? instanceName : "",
                               .logs_warnings = loggingOn};
    return sn_instantiate(&asked, fmuType == fmi2CoSimulation, fmuGUID);
}

void fmi2FreeInstance(fmi2Component c) { sn_free(c, c); }

fmi2Status fmi2Reset(fmi2Component c) { return sn_fmi2(sn_reset_instance(c)); }

fmi2Status fmi2SetDebugLogging(fmi2Component c, fmi2Boolean loggingOn, size_t nCategories,
                               const fmi2String categories[]) {
    return sn_fmi2(sn_set_logging(c, loggingOn, nCategories, categories));
}

fmi2Status fmi2SetupExperiment(fmi2Component c, fmi2Boolean toleranceDefined, fmi2Real tolerance,
                               fmi2Real startTime, fmi2Boolean stopTimeDefined, fmi2Real stopTime) {
    (void)toleranceDefined, (void)tolerance;
    return sn_fmi2(sn_check_mode(c, "fmi2SetupExperiment", SN_INSTANTIATED) &&
                   sn_set_times(c, startTime, stopTimeDefined, stopTime));
}

fmi2Status fmi2EnterInitializationMode(fmi2Component c) {
    return sn_fmi2(
        sn_change_mode(c, "fmi2EnterInitializationMode", SN_INSTANTIATED, SN_INITIALIZING));
}

fmi2Status fmi2ExitInitializationMode(fmi2Component c) {
    return sn_fmi2(sn_change_mode(c, "fmi2ExitInitializationMode", SN_INITIALIZING, SN_STEPPING));
}

fmi2Status fmi2Terminate(fmi2Component c) {
    return sn_fmi2(sn_change_mode(c, "fmi2Terminate", SN_STEPPING, SN_TERMINATED));
}

fmi2Status fmi2DoStep(fmi2Component c, fmi2Real time, fmi2Real step, fmi2Boolean neverGoesBack) {
    (void)neverGoesBack;
    return sn_fmi2(sn_do_step(c, time, step));
}

fmi2Status fmi2GetReal(fmi2Component c, const sn_reference vr[], size_t nvr, fmi2Real value[]) {
    return sn_fmi2(sn_get(c, SN_REAL, vr, nvr, value));
}

fmi2Status fmi2GetBoolean(fmi2Component c, const sn_reference vr[], size_t nvr,
                          fmi2Boolean value[]) {
    return sn_fmi2(sn_get(c, SN_BOOLEAN, vr, nvr, value));
}

fmi2Status fmi2SetReal(fmi2Component c, const sn_reference vr[], size_t nvr,
                       const fmi2Real value[]) {
    return sn_fmi2(sn_set(c, SN_REAL, vr, nvr, value));
}

fmi2Status fmi2SetBoolean(fmi2Component c, const sn_reference vr[], size_t nvr,
                          const fmi2Boolean value[]) {
    return sn_fmi2(sn_set(c, SN_BOOLEAN, vr, nvr, value));
}

fmi2Status fmi2GetInteger(fmi2Component c, const sn_reference vr[], size_t nvr,
                          fmi2Integer value[]) {
    return sn_fmi2(sn_get(c, SN_INTEGER, vr, nvr, value));
}

fmi2Status fmi2SetInteger(fmi2Component c, const sn_reference vr[], size_t nvr,
                          const fmi2Integer value[]) {
    return sn_fmi2(sn_set(c, SN_INTEGER, vr, nvr, value));
}

/* A model has no String variables, so only empty lists pass. */

fmi2Status fmi2GetString(fmi2Component c, const sn_reference vr[], size_t nvr, fmi2String value[]) {
    return sn_fmi2(sn_check_references(c, SN_STRING, vr, nvr, value));
}

fmi2Status fmi2SetString(fmi2Component c, const sn_reference vr[], size_t nvr,
                         const fmi2String value[]) {
    return sn_fmi2(sn_check_references(c, SN_STRING, vr, nvr, value));
}

fmi2Status fmi2GetFMUstate(fmi2Component c, fmi2FMUstate *state) {
    return sn_fmi2(sn_save(c, state));
}

fmi2Status fmi2SetFMUstate(fmi2Component c, fmi2FMUstate state) {
    return sn_fmi2(sn_restore(c, state));
}

fmi2Status fmi2FreeFMUstate(fmi2Component c, fmi2FMUstate *state) {
    return sn_fmi2(sn_free_saved(c, state));
}

fmi2Status fmi2SerializedFMUstateSize(fmi2Component c, fmi2FMUstate state, size_t *size) {
    return sn_fmi2(sn_serialised_size(c, state, size));
}

fmi2Status fmi2SerializeFMUstate(fmi2Component c, fmi2FMUstate state, fmi2Byte bytes[],
                                 size_t size) {
    return sn_fmi2(sn_serialise(c, state, bytes, size));
}

fmi2Status fmi2DeSerializeFMUstate(fmi2Component c, const fmi2Byte bytes[], size_t size,
                                   fmi2FMUstate *state) {
    return sn_fmi2(sn_deserialise(c, bytes, size, state));
}

fmi2Status fmi2GetRealStatus(fmi2Component c, const fmi2StatusKind s, fmi2Real *value) {
    if (!sn_check_pointer(c, value)) return fmi2Error;
    if (s != fmi2LastSuccessfulTime) return fmi2Discard;
    *value = ((sn_instance *)c)->progress.time;
    return fmi2OK;
}

fmi2Status fmi2GetBooleanStatus(fmi2Component c, const fmi2StatusKind s, fmi2Boolean *value) {
    if (!sn_check_pointer(c, value)) return fmi2Error;
    if (s != fmi2Terminated) return fmi2Discard;
    *value = fmi2False;
    return fmi2OK;
}

fmi2Status fmi2GetStatus(fmi2Component c, const fmi2StatusKind s, fmi2Status *value) {
    (void)s, (void)value;
    return c ? fmi2Discard : fmi2Error;
}

fmi2Status fmi2GetIntegerStatus(fmi2Component c, const fmi2StatusKind s, fmi2Integer *value) {
    (void)s, (void)value;
    return c ? fmi2Discard : fmi2Error;
}

fmi2Status fmi2GetStringStatus(fmi2Component c, const fmi2StatusKind s, fmi2String *value) {
    (void)s, (void)value;
    return c ? fmi2Discard : fmi2Error;
}

fmi2Status fmi2CancelStep(fmi2Component c) { return sn_fmi2(sn_not_offered(c, "fmi2CancelStep")); }

fmi2Status fmi2GetDirectionalDerivative(fmi2Component c, const sn_reference unknowns[],
                                        size_t nUnknown, const sn_reference knowns[], size_t nKnown,
                                        const fmi2Real dvKnown[], fmi2Real dvUnknown[]) {
    (void)unknowns, (void)nUnknown, (void)knowns, (void)nKnown, (void)dvKnown, (void)dvUnknown;
    return sn_fmi2(sn_not_offered(c, "fmi2GetDirectionalDerivative"));
}

fmi2Status fmi2SetRealInputDerivatives(fmi2Component c, const sn_reference vr[], size_t nvr,
                                       const fmi2Integer order[], const fmi2Real value[]) {
    (void)vr, (void)nvr, (void)order, (void)value;
    return sn_fmi2(sn_not_offered(c, "fmi2SetRealInputDerivatives"));
}

fmi2Status fmi2GetRealOutputDerivatives(fmi2Component c, const sn_reference vr[], size_t nvr,
                                        const fmi2Integer order[], fmi2Real value[]) {
    (void)vr, (void)nvr, (void)order, (void)value;
    return sn_fmi2(sn_not_offered(c, "fmi2GetRealOutputDerivatives"));
}
