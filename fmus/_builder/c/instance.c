/* A running model as any version of FMI sees it: its modes, the checks of values and times, its
 * alarms and its saved states. It uses no FMI types, no globals and no C library.
 *
 * A shell, fmi2.c or fmi3.c, defines these and then includes this file:
 *     sn_host                      the host's callbacks, with allocate(count, size) and release(p)
 *     sn_reference, sn_boolean     the types of a value reference and of a Boolean
 *     SN_LOG(instance, level, ...) logs a printf format at the level Warning or Error
 *     SN_FMI, SN_SET_STATE         the prefix of its calls, and the call that restores a state
 *     SN_GUID, SN_TYPE_NAMES       its words for the GUID, and for each sn_type
 *
 * Functions that return int return 1 on success. On failure they have logged why and changed
 * nothing, so the instance stays usable. Those that a shell calls first accept a NULL instance.
 */

/* A source FMU names its tables here. The prebuilt shell is linked against them. */
#ifndef SN_EXPORTED
extern const sn_interface *const sn_exported;
#define SN_EXPORTED sn_exported
#endif

enum { SN_INSTANTIATED = 1, SN_INITIALIZING = 2, SN_STEPPING = 4, SN_TERMINATED = 8 };
enum { SN_BEFORE_STEPPING = SN_INSTANTIATED | SN_INITIALIZING };
enum { SN_BATCH = 128 };
#define SN_NEVER 1e300

/* What a saved state holds besides the model's state. */
typedef struct {
    double time; /* where the next step must start */
    double stop_time;
    int32_t mode;
    int32_t started; /* the initial state reflects every parameter set so far */
} sn_progress;

typedef struct {
    sn_host host;
    const sn_interface *exported;
    const char *name;
    int logs_warnings;
    sn_progress progress;
    void *run;
} sn_instance;

/* Logs whether or not logging is on, and is 0. Names and texts are arguments, never formats. */
#define SN_REFUSE(instance, ...) (SN_LOG(instance, Error, __VA_ARGS__), 0)

static int sn_require(const sn_instance *instance, int condition, const char *otherwise) {
    return instance && (condition || SN_REFUSE(instance, "%s", otherwise));
}

static int sn_same_text(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

static void sn_copy_bytes(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
}

static int sn_check_pointer(const sn_instance *instance, const void *pointer) {
    return sn_require(instance, pointer != NULL, "the result's pointer is NULL; pass one");
}

static int sn_check_status(const sn_instance *instance, int32_t status) {
    if (!status) return 1;
    const sn_steppable *kind = instance->exported->kind;
    sn_failure failure = {"", NULL, -1, instance->progress.time};
    kind->explain(instance->run, status, &failure);
    if (failure.field >= 0)
        return SN_REFUSE(instance, "%s = %.12g: %s",
                         sn_name_of_field(instance->exported, failure.field),
                         kind->field(instance->run, failure.field), failure.reason);
    if (failure.subject)
        return SN_REFUSE(instance, "at t = %.12g s, %s: %s", failure.time, failure.subject,
                         failure.reason);
    return SN_REFUSE(instance, "at t = %.12g s, %s", failure.time, failure.reason);
}

static int sn_not_offered(const sn_instance *instance, const char *call) {
    return instance &&
           SN_REFUSE(instance, "%s is not offered; see the capability flags in modelDescription.xml",
                     call);
}

static void *sn_allocate(const sn_instance *instance, size_t size) {
    void *memory = instance->host.allocate(1, size);
    return sn_require(instance, memory != NULL, "out of memory") ? memory : NULL;
}

/* ---- Modes. --------------------------------------------------------------------------------- */

static const char *sn_mode_name(int32_t mode) {
    if (mode & SN_INSTANTIATED) return "before " SN_FMI "EnterInitializationMode";
    if (mode & SN_INITIALIZING) return "in initialization mode";
    return mode & SN_STEPPING ? "after " SN_FMI "ExitInitializationMode"
                              : "after " SN_FMI "Terminate";
}

static int sn_check_mode(const sn_instance *instance, const char *call, int32_t mode) {
    return instance && (instance->progress.mode == mode ||
                        SN_REFUSE(instance, "%s was called %s; call it %s", call,
                                  sn_mode_name(instance->progress.mode), sn_mode_name(mode)));
}

/* shaftnet's own master says so in the instance's name: see OWN_MASTER in identifiers.py. */
static int sn_has_own_master(const sn_instance *instance) {
    const char *mark = "shaftnet master: ", *name = instance->name;
    while (*mark && *mark == *name) mark++, name++;
    return !*mark;
}

static int sn_ensure_started(sn_instance *instance) {
    sn_progress *progress = &instance->progress;
    if (progress->started) return 1;
    const sn_steppable *kind = instance->exported->kind;
    const int is_alone = kind->start_alone && !sn_has_own_master(instance);
    progress->started = sn_check_status(
        instance, (is_alone ? kind->start_alone : kind->start)(instance->run, progress->time));
    return progress->started;
}

static int sn_change_mode(sn_instance *instance, const char *call, int32_t from, int32_t to) {
    if (!sn_check_mode(instance, call, from)) return 0;
    if (to == SN_STEPPING && !sn_ensure_started(instance)) return 0;
    instance->progress.mode = to;
    return 1;
}

static int sn_reset_instance(sn_instance *instance) {
    if (!instance) return 0;
    instance->progress = (sn_progress){0, SN_NEVER, SN_INSTANTIATED, 0};
    instance->exported->kind->reset(instance->run);
    return 1;
}

/* `asked` holds the members up to logs_warnings. Returns NULL on failure. */
static sn_instance *sn_instantiate(const sn_instance *asked, int is_co_simulation,
                                   const char *guid) {
    const sn_interface *exported = asked->exported;
    if (!sn_require(asked, asked->name[0], "the instance has no name; give it one") ||
        !sn_require(asked, is_co_simulation,
                    "this FMU has no model exchange; use it for co-simulation"))
        return NULL;
    if (!guid || !sn_same_text(guid, exported->guid)) {
        SN_LOG(asked, Error,
               "the " SN_GUID " given is %s but this binary's is %s; unpack the FMU afresh, and "
               "unload any other FMU of the same name",
               guid ? guid : "missing", exported->guid);
        return NULL;
    }
    if (!sn_require(asked, asked->host.allocate && asked->host.release,
                    "a memory callback is missing; pass calloc and free"))
        return NULL;

    /* One block holds the instance, the run and the name. */
    const size_t run_start = (sizeof *asked / sizeof(double) + 1) * sizeof(double);
    const size_t name_start = run_start + exported->kind->size(exported->model);
    size_t name_size = 1;
    while (asked->name[name_size - 1]) name_size++;
    char *block = sn_allocate(asked, name_start + name_size);
    if (!block) return NULL;
    sn_instance *instance = (void *)block;
    *instance = *asked;
    sn_copy_bytes(block + name_start, asked->name, name_size);
    instance->name = block + name_start;
    instance->run = exported->kind->open(exported->model, block + run_start);
    sn_reset_instance(instance);
    return instance;
}

static int sn_free(const sn_instance *instance, void *memory) {
    if (instance && memory) instance->host.release(memory);
    return instance != NULL;
}

static int sn_set_logging(sn_instance *instance, int is_on, size_t count,
                          const char *const categories[]) {
    int names_warnings = count == 0;
    if (!instance) return 0;
    for (size_t i = 0; i < count; i++) {
        const char *category = categories && categories[i] ? categories[i] : "";
        if (sn_same_text(category, "logStatusWarning") || sn_same_text(category, "logAll"))
            names_warnings = 1;
        else if (!sn_same_text(category, "logStatusError"))
            return SN_REFUSE(instance,
                             "there is no log category \"%s\"; use logStatusWarning, "
                             "logStatusError or logAll",
                             category);
    }
    if (names_warnings) instance->logs_warnings = is_on;
    return 1;
}

static int sn_set_times(sn_instance *instance, double start, int has_stop, double stop) {
    if (!sn_is_finite(start) || (has_stop && !(stop >= start)))
        return SN_REFUSE(instance,
                         "startTime = %.12g, stopTime = %.12g: give a finite start, and a "
                         "stop that is not before it",
                         start, stop);
    instance->progress =
        (sn_progress){start, has_stop ? stop : SN_NEVER, instance->progress.mode, 0};
    return 1;
}

/* ---- Variables. Outputs are those of the last step, whatever was set since. ----------------- */

static double sn_value_at(sn_type type, const void *values, size_t i) {
    if (type == SN_INTEGER) return ((const int32_t *)values)[i];
    return type == SN_BOOLEAN ? ((const sn_boolean *)values)[i] != 0 : ((const double *)values)[i];
}

static int sn_check_given(const sn_instance *instance, const sn_reference references[],
                          size_t count, const void *values) {
    return sn_require(instance, !count || (references && values),
                      "an array of value references or values is NULL; pass both");
}

static SN_NOT_INLINED int sn_refuse_reference(const sn_instance *instance, sn_type type,
                                              sn_reference reference) {
    static const char *const type_names[] = {SN_TYPE_NAMES};
    if (reference >= instance->exported->variable_count)
        return SN_REFUSE(instance,
                         "no %s has the value reference %u; take it from this FMU's "
                         "modelDescription.xml",
                         type_names[type], (unsigned)reference);
    const sn_variable *variable = &instance->exported->variables[reference];
    return SN_REFUSE(instance, "%s is no %s; use the calls for a %s",
                     sn_name_of(instance->exported, variable), type_names[type],
                     type_names[variable->type]);
}

/* This and the calls that use it are inlined, so that their loops are each for one type. */
static SN_INLINED int sn_check_references(const sn_instance *instance, sn_type type,
                                          const sn_reference references[], size_t count,
                                          const void *values) {
    if (!sn_check_given(instance, references, count, values)) return 0;
    const sn_variable *variables = instance->exported->variables;
    const uint32_t variable_count = instance->exported->variable_count;
    for (size_t i = 0; i < count; i++)
        if (references[i] >= variable_count || variables[references[i]].type != (int32_t)type)
            return sn_refuse_reference(instance, type, references[i]);
    return 1;
}

static SN_INLINED int sn_get(sn_instance *instance, sn_type type, const sn_reference references[],
                             size_t count, void *values) {
    if (!sn_check_references(instance, type, references, count, values)) return 0;
    const sn_steppable *kind = instance->exported->kind;
    const sn_variable *variables = instance->exported->variables;
    for (size_t i = 0, taken; i < count; i += taken) {
        /* Neighbouring outputs are fetched in one call, and Reals straight to their place. */
        int32_t outputs[SN_BATCH];
        double buffer[SN_BATCH], *fetched = type == SN_REAL ? (double *)values + i : buffer;
        const size_t most = count - i < SN_BATCH ? count - i : SN_BATCH;
        for (taken = 0; taken < most && variables[references[i + taken]].role == SN_OUTPUT; taken++)
            outputs[taken] = variables[references[i + taken]].index;
        if (!taken)
            fetched[taken++] = kind->field(instance->run, variables[references[i]].index);
        else if (sn_ensure_started(instance))
            kind->get(instance->run, (int32_t)taken, outputs, fetched);
        else
            return 0;
        for (size_t n = 0; type == SN_BOOLEAN && n < taken; n++)
            ((sn_boolean *)values)[i + n] = buffer[n] != 0;
        for (size_t n = 0; type == SN_INTEGER && n < taken; n++)
            ((int32_t *)values)[i + n] = (int32_t)buffer[n];
    }
    return 1;
}

/* Why the variable cannot take the value now, or NULL if it can. */
static SN_INLINED const char *sn_set_hint(const sn_instance *instance, const sn_variable *variable,
                                          double value) {
    if (variable->role == SN_OUTPUT) return "this is an output; set only inputs and parameters";
    if (variable->role == SN_FIXED && !(instance->progress.mode & SN_BEFORE_STEPPING))
        return "this is read only at the start; set it before " SN_FMI "ExitInitializationMode";
    if (instance->progress.mode == SN_TERMINATED)
        return "the run has ended; call " SN_FMI "Reset first";
    return sn_value_hint(instance->exported, variable, value);
}

/* Sets all of the values or none. */
static SN_INLINED int sn_set(sn_instance *instance, sn_type type, const sn_reference references[],
                             size_t count, const void *values) {
    if (!sn_check_references(instance, type, references, count, values)) return 0;
    const sn_interface *exported = instance->exported;
    const int is_early = (instance->progress.mode & SN_BEFORE_STEPPING) != 0;
    int ok = 1;
    for (size_t i = 0; i < count; i++) {
        const sn_variable *variable = &exported->variables[references[i]];
        const double value = sn_value_at(type, values, i);
        const char *hint = sn_set_hint(instance, variable, value);
        if (hint)
            ok = SN_REFUSE(instance, "%s = %.12g: %s", sn_name_of(exported, variable), value, hint);
    }
    if (!ok) return 0;
    int32_t fields[SN_BATCH], taken = 0;
    double batch[SN_BATCH];
    for (size_t i = 0; i < count; i++) {
        const sn_variable *variable = &exported->variables[references[i]];
        const double value = sn_value_at(type, values, i);
        /* Parameters shape the initial state. Inputs never do, so hosts see no algebraic loop at
         * the start. In a scene they affect the models that its shafts pass for the first step. */
        if (is_early && variable->role != SN_INPUT) {
            exported->kind->author(instance->run, variable->index, value);
        } else {
            fields[taken] = variable->index;
            batch[taken++] = value;
        }
        if (taken == SN_BATCH || (taken && i + 1 == count)) {
            exported->kind->set(instance->run, taken, fields, batch);
            taken = 0;
        }
    }
    if (is_early && count) instance->progress.started = 0;
    return 1;
}

/* ---- Steps. --------------------------------------------------------------------------------- */

static int sn_check_step(const sn_instance *instance, double time, double step) {
    const sn_progress *progress = &instance->progress;
    /* Hosts round their clocks, some to nanoseconds, so times this close are the same time. */
    const double tolerance = 1e-3 * step + 1e-9 + 1e-12 * sn_abs(progress->time);
    if (!(step > 0 && sn_is_finite(step)))
        return SN_REFUSE(instance, "communicationStepSize = %.12g: %s", step, SN_BAD_STEP_TEXT);
    if (!(sn_abs(time - progress->time) <= tolerance))
        return SN_REFUSE(instance,
                         "a step starts at t = %.12g s but the FMU stands at %.12g; start "
                         "where the last step ended, or go back with " SN_SET_STATE,
                         time, progress->time);
    if (time + step > progress->stop_time + tolerance)
        return SN_REFUSE(instance,
                         "a step ends at t = %.12g s, past stopTime = %.12g; shorten it or raise "
                         "stopTime",
                         time + step, progress->stop_time);
    return 1;
}

/* Some hosts end the run on a warning status, so a step only logs its warnings. */
static int sn_do_step(sn_instance *instance, double time, double step) {
    if (!sn_check_mode(instance, SN_FMI "DoStep", SN_STEPPING)) return 0;
    if (step == 0) return 1;
    const sn_steppable *kind = instance->exported->kind;
    void *run = instance->run;
    const int watches = instance->logs_warnings && kind->is_settled(run);
    if (!sn_check_step(instance, time, step) || !sn_check_status(instance, kind->step(run, step)))
        return 0;
    const double end = instance->progress.time = time + step;
    if (watches && !kind->is_settled(run))
        SN_LOG(instance, Warning,
               "not settled at t = %.12g s: the links ask for speeds that the parts cannot take",
               end);
    /* An alarm comes once and means that the results are wrong, so it is always logged. */
    for (const sn_alarm *alarm = instance->exported->alarms; alarm->text; alarm++) {
        double code;
        kind->get(run, 1, &alarm->output, &code);
        if (code == alarm->code) SN_LOG(instance, Warning, "at t = %.12g s, %s", end, alarm->text);
    }
    return 1;
}

/* ---- Saved states. One holds no pointers, so its bytes are its serialised form. ------------- */

typedef struct {
    char guid[SN_GUID_SIZE]; /* covers the model and the kernel's version */
    uint64_t checksum;       /* of all that follows; filled when serialising */
    sn_progress progress;
    double state[];
} sn_saved;

static size_t sn_saved_size(const sn_instance *instance) {
    const sn_interface *exported = instance->exported;
    return sizeof(sn_saved) + exported->kind->state_length(exported->model) * sizeof(double);
}

/* FNV-1a */
static uint64_t sn_checksum(const sn_saved *saved, size_t size) {
    uint64_t hash = 14695981039346656037u;
    for (size_t i = offsetof(sn_saved, progress); i < size; i++)
        hash = (hash ^ ((const unsigned char *)saved)[i]) * 1099511628211u;
    return hash;
}

/* `saved` holds at least a GUID's bytes, at any alignment. */
static int sn_check_saved(const sn_instance *instance, const void *saved) {
    if (!sn_require(instance, saved != NULL, "the state is NULL; pass one that was saved"))
        return 0;
    size_t same = 0;
    while (same < SN_GUID_SIZE && ((const char *)saved)[same] == instance->exported->guid[same])
        same++;
    return sn_require(instance, same == SN_GUID_SIZE,
                      "the state is not from this FMU; restore it into the FMU that saved it");
}

/* Overwrites *state, or allocates it if it is NULL. */
static int sn_save(const sn_instance *instance, void **state) {
    if (!sn_check_pointer(instance, state) || (*state && !sn_check_saved(instance, *state)))
        return 0;
    sn_saved *saved = *state ? *state : sn_allocate(instance, sn_saved_size(instance));
    if (!saved) return 0;
    sn_copy_bytes(saved->guid, instance->exported->guid, SN_GUID_SIZE);
    saved->progress = instance->progress;
    instance->exported->kind->save(instance->run, saved->state);
    *state = saved;
    return 1;
}

static int sn_restore(sn_instance *instance, const sn_saved *saved) {
    if (!sn_check_saved(instance, saved)) return 0;
    instance->progress = saved->progress;
    instance->exported->kind->restore(instance->run, saved->state);
    return 1;
}

static int sn_free_saved(const sn_instance *instance, void **state) {
    if (state && sn_free(instance, *state)) *state = NULL;
    return instance != NULL;
}

static int sn_serialised_size(const sn_instance *instance, const void *saved, size_t *size) {
    if (!sn_check_saved(instance, saved) || !sn_check_pointer(instance, size)) return 0;
    *size = sn_saved_size(instance);
    return 1;
}

static int sn_serialise(const sn_instance *instance, sn_saved *saved, void *bytes, size_t room) {
    if (!sn_check_saved(instance, saved) || !sn_check_pointer(instance, bytes)) return 0;
    const size_t size = sn_saved_size(instance);
    if (room < size)
        return SN_REFUSE(instance, "the buffer holds %.0f bytes; give one of %.0f", (double)room,
                         (double)size);
    saved->checksum = sn_checksum(saved, size);
    sn_copy_bytes(bytes, saved, size);
    return 1;
}

static int sn_deserialise(const sn_instance *instance, const void *bytes, size_t size,
                          void **state) {
    if (!sn_check_pointer(instance, state)) return 0;
    if ((size >= SN_GUID_SIZE || !bytes) && !sn_check_saved(instance, bytes)) return 0;
    if (size != sn_saved_size(instance))
        return SN_REFUSE(instance,
                         "the state has %.0f bytes where this FMU's have %.0f; pass all of it",
                         (double)size, (double)sn_saved_size(instance));
    sn_saved *saved = sn_allocate(instance, size);
    if (!saved) return 0;
    sn_copy_bytes(saved, bytes, size);
    if (saved->checksum != sn_checksum(saved, size)) {
        sn_free(instance, saved);
        return SN_REFUSE(instance, "%s", "the state is damaged; store and read it as binary data");
    }
    *state = saved;
    return 1;
}
