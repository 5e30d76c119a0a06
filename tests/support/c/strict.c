/* An FMU that refuses every call that FMI 2.0 or, with -DFMI=3, FMI 3.0 does not allow. It also
 * notes each in the file that STRICT_LOG names. strict_fmu.py describes its variables. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if FMI == 2
#include "fmi2Functions.h"
#define NAMED(name) fmi2##name
#define STATE(before, after) fmi2##before##FMUstate##after
#define COUNT
#else
#include "fmi3Functions.h"
#define NAMED(name) fmi3##name
#define STATE(before, after) fmi3##before##FMUState##after
#define COUNT , size_t count
#endif
typedef NAMED(Status) Status;

enum { OK, WARNING, DISCARD, ERROR, PENDING = 5 };
enum { INSTANTIATED = 1, CONFIGURING = 2, INITIALISING = 4, STEPPING = 8, STEP_FAILED = 16,
       STEP_PENDING = 32, TERMINATED = 64, FAILED = 128 };
enum { POWER, GAIN, BIAS, END, VICE, MODE, LABEL, RATE, W, U, COUNT_IN, FLAG, H, TAU, Y, SEEN,
       DER_H, TWICE, INVERSE, TOLERANCE, CLOCK, SIZE, WEIGHTS, VECTOR, PRODUCTS, VARIABLES };
enum { DISCARDS = 1, WARNS, GIVES_NAN, FAILS, IS_ASYNCHRONOUS, HAS_FIXED_STEPS };

typedef struct {
    int state, is_set_up, is_dirty, has_ended, polls;
    double last_step, v[VARIABLES][8];
} Data;

typedef struct {
    Data d;
    void *environment;
#if FMI == 2
    fmi2CallbackLogger log;
#else
    fmi3LogMessageCallback log;
#endif
} Fmu;

#define F ((Fmu *)c)
#define V(name) F->d.v[name][0]

static Status say(void *c, int status, const char *text) {
#if FMI == 2
    F->log(F->environment, "strict", (Status)status, "", "%s", text);
#else
    F->log(F->environment, (Status)status, "", text);
#endif
    if (status == ERROR) F->d.state = FAILED;
    return (Status)status;
}

static Status refuse(void *c, const char *call, const char *rule) {
    FILE *file = getenv("STRICT_LOG") ? fopen(getenv("STRICT_LOG"), "a") : NULL;
    if (file) fprintf(file, "%s: %s\n", call, rule), fclose(file);
    return say(c, ERROR, rule);
}

#define NEEDS(rule) if (!(rule)) return refuse(c, __func__, #rule)
#define IN(states) NEEDS(F->d.state & (states))

static Fmu *make(void) {
    Fmu *c = calloc(1, sizeof(Fmu));
    F->d.state = INSTANTIATED;
    V(POWER) = 1000, V(END) = 1e9, V(GAIN) = V(H) = V(MODE) = 1, V(SIZE) = 3;
    for (int i = 0; i < 8; i++) F->d.v[WEIGHTS][i] = i + 1;
    return c;
}

static int length(void *c, unsigned r) { return r >= WEIGHTS ? (int)V(SIZE) : 1; }

static Status may_set(void *c, unsigned r) {
    const int is_input = (r >= W && r <= FLAG) || r == VECTOR;
    if (r == SIZE) {
        IN(CONFIGURING);
    } else if (is_input) {
        IN(INITIALISING | STEPPING);
    } else {
        NEEDS(r <= H || r == WEIGHTS);
        IN(INSTANTIATED | INITIALISING | (r == RATE ? STEPPING : 0));
    }
    F->d.is_dirty = F->d.state == STEPPING;
    return (Status)OK;
}

static Status may_get(void *c, unsigned r) {
    IN(INITIALISING | STEPPING | STEP_FAILED | TERMINATED | (FMI == 3 ? INSTANTIATED : 0));
    NEEDS(!F->d.is_dirty);
    NEEDS(FMI == 3 || F->d.state != INITIALISING || (r >= H && r <= DER_H));
    if (r == TAU && V(W) == 0) return say(c, ERROR, "division by zero");
    V(TAU) = V(POWER) / V(W);
    V(Y) = V(VICE) == GIVES_NAN && V(CLOCK) > 0.25 ? NAN : V(GAIN) * V(U) + V(BIAS);
    V(SEEN) = 100 * V(LABEL) + 10 * V(MODE) + V(COUNT_IN) * V(FLAG);
    V(DER_H) = V(RATE) + V(U), V(TWICE) = 2 * V(H), V(INVERSE) = 1 / V(U);
    for (int i = 0; i < 8; i++) F->d.v[PRODUCTS][i] = F->d.v[WEIGHTS][i] * F->d.v[VECTOR][i];
    return (Status)OK;
}

static unsigned type_of(unsigned r) {
    if (r == FLAG) return 'b';
    if (FMI == 3 && (r == MODE || r == SEEN)) return 'l';
    if (FMI == 3 && (r == COUNT_IN || r == SIZE || r == PRODUCTS))
        return r == SIZE ? 'z' : r == COUNT_IN ? 'u' : 'f';
    return r == MODE || r == SEEN || r == COUNT_IN ? 'i' : 'd';
}

#if FMI == 2
#define ALL_MOVED
#else
#define ALL_MOVED NEEDS(k == count)
#endif
#define MOVE(code, check, statement)                       \
    size_t k = 0;                                          \
    for (size_t n = 0; n < references; n++) {              \
        NEEDS(type_of(r[n]) == code);                      \
        if (check(c, r[n])) return (Status)ERROR;          \
        for (int i = 0; i < length(c, r[n]); i++, k++) statement; \
    }                                                      \
    ALL_MOVED;                                             \
    return (Status)OK
#define TYPE(name, code)                                                                       \
    Status NAMED(Set##name)(void *c, const unsigned r[], size_t references,                    \
                            const NAMED(name) x[] COUNT) {                                     \
        MOVE(code, may_set, F->d.v[r[n]][i] = (double)x[k]);                                   \
    }                                                                                          \
    Status NAMED(Get##name)(void *c, const unsigned r[], size_t references,                    \
                            NAMED(name) x[] COUNT) {                                           \
        MOVE(code, may_get, x[k] = (NAMED(name))F->d.v[r[n]][i]);                              \
    }

TYPE(Boolean, 'b')

Status NAMED(SetString)(void *c, const unsigned r[], size_t n, const char *const x[] COUNT) {
    NEEDS(n == 1 && r[0] == LABEL);
    V(LABEL) = (double)strlen(x[0]);
    return may_set(c, LABEL);
}

static Status advance(void *c, double time, double step) {
    IN(STEPPING);
    NEEDS(!F->d.has_ended && step > 0 && fabs(time - V(CLOCK)) < 1e-9);
    NEEDS(V(VICE) != HAS_FIXED_STEPS || F->d.last_step == 0 || step == F->d.last_step);
    F->d.is_dirty = 0, F->d.last_step = step;
    if (time > 0.25 && V(VICE) == FAILS) return say(c, ERROR, "the bearing has seized");
    if (time > 0.25 && V(VICE) == DISCARDS) return say(c, DISCARD, "no convergence");
    if ((F->d.has_ended = time + step >= V(END) - 1e-9)) step = V(END) - time;
    V(H) += (V(RATE) + V(U)) * step, V(CLOCK) = time + step;
    return V(VICE) == WARNS ? say(c, WARNING, "the oil is hot") : (Status)OK;
}

Status NAMED(ExitInitializationMode)(void *c) {
    IN(INITIALISING);
    return F->d.state = STEPPING, (Status)OK;
}

Status NAMED(Terminate)(void *c) {
    IN(STEPPING | STEP_FAILED);
    return F->d.state = TERMINATED, (Status)OK;
}

void NAMED(FreeInstance)(void *c) { free(c); }

Status STATE(Get, )(void *c, void **saved) {
    return *saved = memcpy(malloc(sizeof(Data)), &F->d, sizeof(Data)), (Status)OK;
}
Status STATE(Set, )(void *c, void *saved) { return F->d = *(Data *)saved, (Status)OK; }
Status STATE(Free, )(void *c, void **saved) { return free(*saved), *saved = NULL, (Status)OK; }
Status STATE(Serialized, Size)(void *c, void *saved, size_t *size) {
    return *size = sizeof(Data), (Status)OK;
}
Status STATE(Serialize, )(void *c, void *saved, NAMED(Byte) bytes[], size_t size) {
    return memcpy(bytes, saved, size), (Status)OK;
}

#if FMI == 2
TYPE(Real, 'd')
TYPE(Integer, 'i')

Status fmi2DeSerializeFMUstate(void *c, const fmi2Byte bytes[], size_t size, void **saved) {
    return *saved = memcpy(malloc(size), bytes, size), fmi2OK;
}

void *fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String resources,
                      const fmi2CallbackFunctions *calls, fmi2Boolean visible, fmi2Boolean logs) {
    Fmu *c = make();
    return c->log = calls->logger, c->environment = calls->componentEnvironment, c;
}

Status fmi2SetupExperiment(void *c, int has_tolerance, double tolerance, double start, int has_stop,
                           double stop) {
    IN(INSTANTIATED);
    V(TOLERANCE) = has_tolerance ? tolerance : 0, V(CLOCK) = start;
    return F->d.is_set_up = 1, fmi2OK;
}

Status fmi2EnterInitializationMode(void *c) {
    IN(INSTANTIATED);
    NEEDS(F->d.is_set_up);
    return F->d.state = INITIALISING, fmi2OK;
}

Status fmi2DoStep(void *c, double time, double step, int is_final) {
    const Status status = advance(c, time, step);
    if (status == fmi2Discard || F->d.has_ended) return F->d.state = STEP_FAILED, fmi2Discard;
    if (V(VICE) == IS_ASYNCHRONOUS) return F->d.state = STEP_PENDING, fmi2Pending;
    return status;
}

Status fmi2GetStatus(void *c, const fmi2StatusKind kind, Status *status) {
    IN(STEP_PENDING);
    if (++F->d.polls % 2 == 0) F->d.state = STEPPING;
    return *status = F->d.state == STEPPING ? fmi2OK : fmi2Pending, fmi2OK;
}

Status fmi2GetBooleanStatus(void *c, const fmi2StatusKind kind, int *value) {
    IN(STEP_FAILED);
    return *value = kind == fmi2Terminated && F->d.has_ended, fmi2OK;
}

Status fmi2GetRealStatus(void *c, const fmi2StatusKind kind, double *value) {
    IN(STEP_FAILED);
    return *value = V(CLOCK), fmi2OK;
}
#else
TYPE(Float64, 'd')
TYPE(Float32, 'f')
TYPE(Int64, 'l')
TYPE(UInt8, 'u')
TYPE(UInt64, 'z')

Status fmi3DeserializeFMUState(void *c, const fmi3Byte bytes[], size_t size, void **saved) {
    return *saved = memcpy(malloc(size), bytes, size), fmi3OK;
}

void *fmi3InstantiateCoSimulation(fmi3String name, fmi3String token, fmi3String resources,
                                  bool visible, bool logs, bool has_events, bool may_be_early,
                                  const unsigned required[], size_t count, void *environment,
                                  fmi3LogMessageCallback log, fmi3IntermediateUpdateCallback update) {
    Fmu *c = make();
    return c->log = log, c->environment = environment, c;
}

Status fmi3EnterConfigurationMode(void *c) {
    IN(INSTANTIATED);
    return F->d.state = CONFIGURING, fmi3OK;
}

Status fmi3ExitConfigurationMode(void *c) {
    IN(CONFIGURING);
    return F->d.state = INSTANTIATED, fmi3OK;
}

Status fmi3EnterInitializationMode(void *c, bool has_tolerance, double tolerance, double start,
                                   bool has_stop, double stop) {
    IN(INSTANTIATED);
    V(TOLERANCE) = has_tolerance ? tolerance : 0, V(CLOCK) = start;
    return F->d.state = INITIALISING, fmi3OK;
}

Status fmi3DoStep(void *c, double time, double step, bool is_final, bool *has_event, bool *ends,
                  bool *is_early, double *reached) {
    const Status status = advance(c, time, step);
    *has_event = *is_early = false, *ends = F->d.has_ended, *reached = V(CLOCK);
    return status;
}
#endif
