/* An instance, its messages, and the calls that move it from mode to mode. */

enum { SN_INSTANTIATED = 1, SN_INITIALIZING = 2, SN_STEPPING = 4, SN_TERMINATED = 8 };
enum { SN_BEFORE_STEPPING = SN_INSTANTIATED | SN_INITIALIZING };

/* The shell's share of a saved state. */
typedef struct {
    double time; /* where the next step must start */
    double stop_time;
    int32_t mode;
    int32_t started; /* the initial state reflects every parameter set so far */
} sn_progress;

typedef struct {
    fmi2CallbackLogger logger;
    fmi2CallbackAllocateMemory allocate;
    fmi2CallbackFreeMemory release;
    fmi2ComponentEnvironment environment;
    const char *name;
    int logs_warnings;
    sn_progress progress;
    sn_kernel *kernel;
} sn_instance;

/* The host's logger does the formatting, so names and texts are arguments, never formats. */
#define SN_LOG(instance, status, category, ...)                                                    \
    ((instance)->logger ? (instance)->logger((instance)->environment, (instance)->name, status,    \
                                             category, __VA_ARGS__)                                \
                        : (void)0)
/* Logs whether or not logging is on, and has the value fmi2Error. */
#define SN_REFUSE(instance, ...)                                                                   \
    (SN_LOG(instance, fmi2Error, "logStatusError", __VA_ARGS__), fmi2Error)

static int sn_same_text(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

static void sn_copy_bytes(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
}

static const char *sn_mode_name(int32_t mode) {
    if (mode & SN_INSTANTIATED) return "before fmi2EnterInitializationMode";
    if (mode & SN_INITIALIZING) return "in initialization mode";
    return mode & SN_STEPPING ? "after fmi2ExitInitializationMode" : "after fmi2Terminate";
}

static int sn_allows(const sn_instance *instance, const char *call, int32_t modes) {
    if (!instance) return 0;
    if (instance->progress.mode & modes) return 1;
    (void)SN_REFUSE(instance, "%s was called %s; call it %s", call,
                    sn_mode_name(instance->progress.mode), sn_mode_name(modes));
    return 0;
}

static fmi2Status sn_check_pointer(const sn_instance *instance, const void *pointer) {
    if (!instance) return fmi2Error;
    return pointer ? fmi2OK : SN_REFUSE(instance, "%s", "the result's pointer is NULL; pass one");
}

static fmi2Status sn_report(const sn_instance *instance, sn_status status) {
    if (status == SN_OK) return fmi2OK;
    if (status != SN_BAD_CURVE)
        return SN_REFUSE(instance, "at t = %.12g s, %s", instance->progress.time,
                         sn_explain(status));
    const int32_t field = sn_bad_field(instance->kernel);
    return SN_REFUSE(instance, "%s = %.12g: %s",
                     sn_name_of(SN_EXPORTED, sn_variable_of_field(SN_EXPORTED, field)),
                     sn_requested(instance->kernel, field), sn_explain(status));
}

static fmi2Status sn_ensure_started(sn_instance *instance) {
    if (instance->progress.started) return fmi2OK;
    const sn_status status = sn_start(instance->kernel, instance->progress.time);
    instance->progress.started = status == SN_OK;
    return sn_report(instance, status);
}

const char *fmi2GetTypesPlatform(void) { return fmi2TypesPlatform; }

const char *fmi2GetVersion(void) { return fmi2Version; }

static void sn_reset_instance(sn_instance *instance) {
    instance->progress = (sn_progress){0, SN_UNLIMITED, SN_INSTANTIATED, 0};
    sn_reset(instance->kernel);
}

fmi2Status fmi2Reset(fmi2Component c) {
    if (!c) return fmi2Error;
    sn_reset_instance(c);
    return fmi2OK;
}

static fmi2Status sn_check_instantiation(const sn_instance *instance, fmi2Type type,
                                         fmi2String guid) {
    if (!instance->name[0])
        return SN_REFUSE(instance, "%s", "the instance has no name; give it one");
    if (type != fmi2CoSimulation)
        return SN_REFUSE(instance, "%s",
                         "this FMU has no model exchange; use it for co-simulation");
    if (!guid || !sn_same_text(guid, SN_EXPORTED->guid))
        return SN_REFUSE(instance,
                         "the GUID given is %s but this binary's is %s; unpack the FMU afresh, and "
                         "unload any other FMU of the same name",
                         guid ? guid : "missing", SN_EXPORTED->guid);
    if (!instance->allocate || !instance->release)
        return SN_REFUSE(instance, "%s", "a memory callback is missing; pass calloc and free");
    return fmi2OK;
}

fmi2Component fmi2Instantiate(fmi2String instanceName, fmi2Type fmuType, fmi2String fmuGUID,
                              fmi2String fmuResourceLocation,
                              const fmi2CallbackFunctions *functions, fmi2Boolean visible,
                              fmi2Boolean loggingOn) {
    (void)fmuResourceLocation, (void)visible;
    if (!functions) return NULL;
    const sn_instance asked = {.logger = functions->logger,
                               .allocate = functions->allocateMemory,
                               .release = functions->freeMemory,
                               .environment = functions->componentEnvironment,
                               .name = instanceName ? instanceName : "",
                               .logs_warnings = loggingOn};
    if (sn_check_instantiation(&asked, fmuType, fmuGUID) != fmi2OK) return NULL;

    /* One block: the instance, the kernel, the name. */
    const size_t kernel_start = (sizeof asked / sizeof(double) + 1) * sizeof(double);
    const size_t name_start = kernel_start + sn_size(SN_EXPORTED->model);
    size_t name_size = 1;
    while (asked.name[name_size - 1]) name_size++;
    char *block = asked.allocate(1, name_start + name_size);
    if (!block) return (void)SN_REFUSE(&asked, "%s", "out of memory"), NULL;

    sn_instance *instance = (void *)block;
    *instance = asked;
    sn_copy_bytes(block + name_start, asked.name, name_size);
    instance->name = block + name_start;
    instance->kernel = sn_open(SN_EXPORTED->model, block + kernel_start);
    sn_reset_instance(instance);
    return instance;
}

void fmi2FreeInstance(fmi2Component c) {
    if (c) ((sn_instance *)c)->release(c);
}

fmi2Status fmi2SetDebugLogging(fmi2Component c, fmi2Boolean loggingOn, size_t nCategories,
                               const fmi2String categories[]) {
    sn_instance *instance = c;
    int names_warnings = nCategories == 0;
    if (!instance) return fmi2Error;
    for (size_t i = 0; i < nCategories; i++) {
        const char *category = categories && categories[i] ? categories[i] : "";
        if (sn_same_text(category, "logStatusWarning") || sn_same_text(category, "logAll"))
            names_warnings = 1;
        else if (!sn_same_text(category, "logStatusError"))
            return SN_REFUSE(
                instance,
                "there is no log category \"%s\"; use logStatusWarning, logStatusError "
                "or logAll",
                category);
    }
    if (names_warnings) instance->logs_warnings = loggingOn;
    return fmi2OK;
}

fmi2Status fmi2SetupExperiment(fmi2Component c, fmi2Boolean toleranceDefined, fmi2Real tolerance,
                               fmi2Real startTime, fmi2Boolean stopTimeDefined, fmi2Real stopTime) {
    sn_instance *instance = c;
    (void)toleranceDefined, (void)tolerance;
    if (!sn_allows(instance, "fmi2SetupExperiment", SN_INSTANTIATED)) return fmi2Error;
    if (!sn_is_finite(startTime) || (stopTimeDefined && !(stopTime >= startTime)))
        return SN_REFUSE(
            instance,
            "startTime = %.12g, stopTime = %.12g: give a finite start, and a stop that "
            "is not before it",
            startTime, stopTime);
    instance->progress.time = startTime;
    instance->progress.stop_time = stopTimeDefined ? stopTime : SN_UNLIMITED;
    instance->progress.started = 0;
    return fmi2OK;
}

fmi2Status fmi2EnterInitializationMode(fmi2Component c) {
    sn_instance *instance = c;
    if (!sn_allows(instance, "fmi2EnterInitializationMode", SN_INSTANTIATED)) return fmi2Error;
    instance->progress.mode = SN_INITIALIZING;
    return fmi2OK;
}

fmi2Status fmi2ExitInitializationMode(fmi2Component c) {
    sn_instance *instance = c;
    if (!sn_allows(instance, "fmi2ExitInitializationMode", SN_INITIALIZING)) return fmi2Error;
    if (sn_ensure_started(instance) != fmi2OK) return fmi2Error;
    instance->progress.mode = SN_STEPPING;
    return fmi2OK;
}

fmi2Status fmi2Terminate(fmi2Component c) {
    sn_instance *instance = c;
    if (!sn_allows(instance, "fmi2Terminate", SN_STEPPING)) return fmi2Error;
    instance->progress.mode = SN_TERMINATED;
    return fmi2OK;
}
