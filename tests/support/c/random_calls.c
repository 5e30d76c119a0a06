/* Seeded random FMI calls, sound and unsound, on the shell built with several models' tables.
 * Besides what the sanitizers find, it checks that a refused call logs and changes nothing.
 * With FMI3 defined, the same calls go to the FMI 3.0 shell. Otherwise there are also
 * scenes, bodies and tyres, and the functions of the Modelica block.
 *
 * usage: random_calls SEED CALLS    prints the solver's effort for each network, or else the steps
 *        random_calls overrun       reads past one of the kernel's arrays
 *        random_calls assertion     asks for an output that the network does not have
 */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interface.h"
#include "network.c"

#include "networks.h" /* generated: the other kinds, the tables, and `networks`, a list of them */

static const sn_interface *network;
#define SN_EXPORTED network
#define MODEL ((const sn_model *)network->model)
#define IS_KERNEL (network->kind == &sn_network)
#ifdef FMI3
#include "fmi3_as_fmi2.h"
#else
#include "fmi2.c"
#endif

#define MOST_SOLVES 3e5 /* for one network, since extreme values make each step slow */
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "call %ld: %s\n", call_number, #condition), exit(1)))

static long call_number, errors_logged, steps_taken;
static double *starts; /* of the variables that can be set */
static uint64_t random_state;
static int is_wild; /* whether this stretch of calls sets extreme values */
static int may_run_out_of_memory;

static uint32_t below(size_t limit) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((random_state >> 33) % limit);
}

static int rarely(void) { return below(25) == 0; }

#define OR_NULL(pointer) (rarely() ? NULL : (pointer))

static double extreme(void) {
    static const double values[] = {0,    -0.0, 5e-324, 1e-300, 1e-150, 1e-30,    1e-9,     1e9,
                                    1e30, 1e99, 1e149,  1e200,  1e300,  1.79e308, INFINITY, NAN};
    return values[below(COUNT(values))] * (below(4) ? 1 : -1);
}

static void log_message(fmi2ComponentEnvironment environment, fmi2String name, fmi2Status status,
                        fmi2String category, fmi2String format, ...) {
    char text[400];
    va_list arguments;
    (void)environment;
    va_start(arguments, format);
    REQUIRE(name && category && vsnprintf(text, sizeof text, format, arguments) > 0);
    va_end(arguments);
    errors_logged += status == fmi2Error;
}

static void *allocate(size_t count, size_t size) {
    return may_run_out_of_memory && rarely() ? NULL : calloc(count, size);
}

static const fmi2CallbackFunctions callbacks = {log_message, allocate, free, NULL, NULL};

/* Mostly of the type and role asked for. */
static fmi2ValueReference pick_reference(int is_boolean, int settable) {
    if (rarely()) return below(2) ? below(network->variable_count + 2) : UINT32_MAX - below(2);
    fmi2ValueReference reference = 0;
    for (int attempt = 0; attempt < 200; attempt++) {
        const sn_variable *v = &network->variables[reference = below(network->variable_count)];
        if (v->type == (is_boolean ? SN_BOOLEAN : SN_REAL) && (!settable || v->role <= SN_TUNABLE))
            break;
    }
    return reference;
}

static double pick_value(fmi2ValueReference reference) {
    if (is_wild && !below(3)) return extreme();
    if (reference >= network->variable_count || network->variables[reference].role == SN_OUTPUT)
        return 1;
    const double authored = starts[reference];
    if (!below(3)) return authored;
    return rarely() ? -authored : (authored ? authored : 1) * below(300) / 100;
}

static fmi2Status access_variables(fmi2Component c) {
    const size_t count = below(4);
    const uint32_t kind = below(20);
    fmi2ValueReference storage[3];
    fmi2Real reals[3];
    int integers[3];
    fmi2String strings[3] = {"a", NULL, ""};
    for (size_t i = 0; i < count; i++) {
        storage[i] = pick_reference(kind == 0 || kind == 1, kind % 2 || kind > 9);
        reals[i] = pick_value(storage[i]);
        integers[i] = (int)below(3) - 1;
    }
    const fmi2ValueReference *references = OR_NULL(storage);
    switch (kind) {
    case 0: return fmi2GetBoolean(c, references, count, OR_NULL(integers));
    case 1: return fmi2SetBoolean(c, references, count, OR_NULL(integers));
    case 2: return fmi2GetInteger(c, references, count, OR_NULL(integers));
    case 3: return fmi2SetInteger(c, references, count, OR_NULL(integers));
    case 4: return fmi2GetString(c, references, count, OR_NULL(strings));
    case 5: return fmi2SetString(c, references, count, OR_NULL(strings));
    case 6:
    case 8: return fmi2GetReal(c, references, count, OR_NULL(reals));
    default: return fmi2SetReal(c, references, count, OR_NULL(reals));
    }
}

static int stop(void) { return 1; }

static double bounded_effort(sn_instance *instance, double step) {
    /* Millions of ticks are legal, and only slow. */
    for (uint32_t i = 0; i < network->variable_count; i++) {
        if (strcmp(sn_name_of(network, &network->variables[i]), "maxStep"))
            continue;
        const double max_step = sn_requested(instance->run, network->variables[i].index);
        if (step / max_step > 8 && step / max_step < 2 * SN_TICK_LIMIT) step = 8 * max_step;
    }
    /* So are millions of inner steps, which this stops after a few dozen. */
    sn_poll_with(instance->run, stop);
    ((sn_kernel *)instance->run)->row_ticks = SN_ROW_TICKS_PER_POLL - 5000;
    return step;
}

static int a_body_spins_fast(const sn_instance *instance) {
    for (uint32_t i = 0; i < network->variable_count; i++) {
        const sn_variable *variable = &network->variables[i];
        double rate;
        if (variable->role != SN_OUTPUT || !strstr(sn_name_of(network, variable), "Rate")) continue;
        network->kind->get(instance->run, 1, &variable->index, &rate);
        if (fabs(rate) > 100) return 1;
    }
    return 0;
}

static fmi2Status take_step(sn_instance *instance) {
    double step = is_wild && !below(5) ? extreme() : below(4) ? 1 / 60.0 : below(200) / 1000.0;
    if (!instance) return fmi2DoStep(NULL, 0, step, 0);
    if (IS_KERNEL) step = bounded_effort(instance, step);
    /* Such a body takes thousands of sub-steps, so it gets only a few steps. */
    if (!IS_KERNEL && instance->progress.started && below(2) && a_body_spins_fast(instance))
        return fmi2Reset(instance);
    const fmi2Status status =
        fmi2DoStep(instance, rarely() ? extreme() : instance->progress.time, step, below(2));
    steps_taken += status == fmi2OK;
    return status;
}

typedef struct {
    char *bytes;
    size_t size;
} serialised;

static fmi2FMUstate saved;
static serialised own, foreign; /* `foreign` is from the network before */

static fmi2Status load_state(fmi2Component c) {
    const serialised *source = foreign.bytes && !below(4) ? &foreign : &own;
    const size_t size = below(3) ? source->size : below(2) ? below(80) : below(source->size + 9);
    /* Exactly as long as is claimed, and not aligned. */
    char *block = calloc(size + 1, 1), *bytes = block + 1;
    memcpy(bytes, source->bytes, size < source->size ? size : source->size);
    const int is_damaged = size && !below(4);
    if (is_damaged) bytes[below(size)] ^= (char)(1 << below(7));
    fmi2FMUstate loaded = NULL;
    fmi2Status status = fmi2DeSerializeFMUstate(c, OR_NULL(bytes), size, OR_NULL(&loaded));
    free(block);
    if (status != fmi2OK) return status;
    REQUIRE(source == &own && size == own.size && !is_damaged);
    status = fmi2SetFMUstate(c, loaded);
    REQUIRE(fmi2FreeFMUstate(c, &loaded) == fmi2OK && !loaded);
    return status;
}

static fmi2Status use_states(fmi2Component c) {
    size_t size;
    switch (below(8)) {
    case 0:
    case 1: return fmi2GetFMUstate(c, OR_NULL(&saved));
    case 2: return fmi2SetFMUstate(c, saved);
    case 3: return fmi2FreeFMUstate(c, OR_NULL(&saved));
    case 4: return fmi2SerializedFMUstateSize(c, saved, OR_NULL(&size));
    case 5: return fmi2SerializeFMUstate(c, saved, OR_NULL(own.bytes), own.size - rarely());
    default: return load_state(c);
    }
}

static fmi2Status instantiate_another(void) {
    fmi2CallbackFunctions *given = malloc(sizeof *given);
    const fmi2CallbackFunctions some = {OR_NULL(log_message), OR_NULL(allocate), OR_NULL(free),
                                        NULL, NULL};
    memcpy(given, &some, sizeof some);
    fmi2Component other =
        fmi2Instantiate(OR_NULL("other"), rarely() ? fmi2ModelExchange : fmi2CoSimulation,
                        rarely() ? "" : OR_NULL(network->guid), NULL, OR_NULL(given), 0, 1);
    free(given);
    REQUIRE(fmi2Terminate(other) == fmi2Error);
    fmi2FreeInstance(other);
    return fmi2OK;
}

static fmi2Status call_anything_else(fmi2Component c) {
    const fmi2String categories[] = {"logAll", "logStatusError", below(2) ? "unknown" : NULL};
    const fmi2StatusKind kind = (fmi2StatusKind)below(4);
    fmi2Real real;
    fmi2Integer integer;
    fmi2Status status;
    fmi2String string;
    switch (below(16)) {
    case 0: return fmi2SetupExperiment(c, 1, extreme(), extreme(), below(2), extreme());
    case 1: return fmi2EnterInitializationMode(c);
    case 2: return fmi2ExitInitializationMode(c);
    case 3: return below(4) ? fmi2CancelStep(c) : fmi2Terminate(c);
    case 4: return below(4) ? fmi2CancelStep(c) : fmi2Reset(c);
    case 5: return fmi2SetDebugLogging(c, below(2), below(4), OR_NULL(categories));
    case 6: return fmi2GetRealStatus(c, kind, OR_NULL(&real));
    case 7: return fmi2GetBooleanStatus(c, kind, OR_NULL(&integer));
    case 8: return fmi2GetIntegerStatus(c, kind, OR_NULL(&integer));
    case 9: return fmi2GetStatus(c, kind, OR_NULL(&status));
    case 10: return fmi2GetStringStatus(c, kind, OR_NULL(&string));
    case 11: return fmi2GetDirectionalDerivative(c, NULL, 1, NULL, 1, NULL, NULL);
    case 12: return fmi2SetRealInputDerivatives(c, NULL, 1, NULL, NULL);
    case 13: return fmi2GetRealOutputDerivatives(c, NULL, 1, NULL, NULL);
    default: return instantiate_another();
    }
}

static fmi2Status call_at_random(sn_instance *instance) {
    const uint32_t choice = below(20);
    if (instance && !below(8)) {
        if (instance->progress.mode == SN_INSTANTIATED)
            return fmi2EnterInitializationMode(instance);
        if (instance->progress.mode == SN_INITIALIZING) return fmi2ExitInitializationMode(instance);
    }
    if (choice < 8) return take_step(instance);
    if (choice < 17) return access_variables(instance);
    return choice < 18 ? use_states(instance) : call_anything_else(instance);
}

static void check_call(sn_instance *instance, double *before, double *after, size_t size) {
    const sn_progress progress = instance->progress;
    const long errors = errors_logged;
    network->kind->save(instance->run, before);
    const fmi2Status status = call_at_random(instance);
    REQUIRE(status == fmi2OK || status == fmi2Discard || status == fmi2Error);
    if (status != fmi2Error) return;
    REQUIRE(errors_logged > errors);
    REQUIRE(instance->progress.mode == progress.mode && instance->progress.time == progress.time);
    /* Until it has started, the kernel's state is only scratch for the initial outputs. */
    network->kind->save(instance->run, after);
    REQUIRE(!progress.started || !memcmp(before, after, size));
}

static sn_instance *instantiate(void) {
    sn_instance *instance =
        fmi2Instantiate("tested", fmi2CoSimulation, network->guid, NULL, &callbacks, 0, 1);
    REQUIRE(instance != NULL);
    return instance;
}

static void choose(const sn_interface *chosen) {
    network = chosen;
    sn_instance *instance = instantiate();
    starts = realloc(starts, network->variable_count * sizeof(double));
    for (uint32_t v = 0; v < network->variable_count; v++)
        if (network->variables[v].role != SN_OUTPUT)
            starts[v] = network->kind->field(instance->run, network->variables[v].index);
    fmi2FreeInstance(instance);
}

static void exercise(long call_count) {
    sn_instance *instance = instantiate();
    const size_t size = network->kind->state_length(network->model) * sizeof(double);
    double *before = malloc(size), *after = malloc(size);
    REQUIRE(fmi2GetFMUstate(instance, &saved) == fmi2OK);
    REQUIRE(fmi2SerializedFMUstateSize(instance, saved, &own.size) == fmi2OK);
    own.bytes = malloc(own.size);
    REQUIRE(fmi2SerializeFMUstate(instance, saved, own.bytes, own.size) == fmi2OK);

    may_run_out_of_memory = 1;
    steps_taken = 0;
    const sn_effort none = {0}, *effort = IS_KERNEL ? sn_effort_so_far(instance->run) : &none;
    for (call_number = 0; call_number < call_count && effort->solves < MOST_SOLVES; call_number++) {
        if (call_number % 200 == 0) is_wild = below(2), fmi2Reset(instance);
        if (rarely()) REQUIRE(call_at_random(NULL) != fmi2Fatal);
        check_call(instance, before, after, size);
    }
    may_run_out_of_memory = 0;

    const int used_krylov =
        IS_KERNEL && MODEL->follower_count && ((sn_kernel *)instance->run)->outer.basis[0] != 0;
    printf("%.0f %.0f %d\n", IS_KERNEL ? effort->solves : steps_taken, effort->interior_runs,
           used_krylov);
    fmi2FreeFMUstate(instance, &saved);
    fmi2FreeInstance(instance);
    free(before);
    free(after);
    free(foreign.bytes);
    foreign = own;
}

#ifndef FMI3
#include "random_block_calls.h"
#endif

int main(int count, char **arguments) {
    if (count == 2) {
        network = networks[0];
        if (!strcmp(arguments[1], "assertion"))
            return sn_read(instantiate()->run, MODEL->output_count) != 0;
        return ((sn_kernel *)instantiate()->run)->load.force[MODEL->dof_count] != 0;
    }
    REQUIRE(count == 3);
    random_state = strtoull(arguments[1], NULL, 10);
    for (size_t i = 0; i < COUNT(networks); i++) {
        choose(networks[i]);
        exercise(atol(arguments[2]));
    }
#ifndef FMI3
    const sn_flange_table no_flanges = {0, -1, NULL, NULL};
    exercise_block(&flanged_interface, &flanges, 100);
    exercise_block(&car0_interface, &no_flanges, 30);
#endif
    free(foreign.bytes);
    return 0;
}
