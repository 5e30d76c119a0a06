/* A host that knows nothing of shaftnet, for FMI 2.0 or, with FMI3 defined, for 3.0. It loads
 * model.so or model.dll from the working folder, reads a job from standard input and writes the
 * outputs to standard output, all binary.
 * On Windows it calls kernel32 alone, because Zig takes minutes to build a C runtime.
 */
#include <stdint.h>

#include "fmi2FunctionTypes.h"
#include "fmi3FunctionTypes.h"

typedef void (*any_function)(void);

#ifdef _WIN32
void *LoadLibraryA(const char *name);
any_function GetProcAddress(void *library, const char *name);
int FreeLibrary(void *library);
void *GetStdHandle(int32_t which);
int ReadFile(void *file, void *data, uint32_t size, uint32_t *done, void *overlapped);
int WriteFile(void *file, const void *data, uint32_t size, uint32_t *done, void *overlapped);
void *GetProcessHeap(void);
void *HeapAlloc(void *heap, uint32_t flags, size_t size);
int HeapFree(void *heap, uint32_t flags, void *memory);
void ExitProcess(uint32_t code);
enum { STANDARD_INPUT = -10, STANDARD_OUTPUT = -11, ZERO_MEMORY = 8 };
int _fltused;

static void *load(void) { return LoadLibraryA(".\\model.dll"); }
static any_function find(void *library, const char *name) { return GetProcAddress(library, name); }
static void unload(void *library) { FreeLibrary(library); }
static void *allocate(size_t n, size_t size) {
    return HeapAlloc(GetProcessHeap(), ZERO_MEMORY, n * size);
}
static void release(void *memory) { HeapFree(GetProcessHeap(), 0, memory); }
static void leave(int code) { ExitProcess((uint32_t)code); }
static int read_all(void *data, uint32_t size) {
    void *input = GetStdHandle(STANDARD_INPUT);
    for (uint32_t at = 0, done; at < size; at += done)
        if (!ReadFile(input, (char *)data + at, size - at, &done, 0) || !done) return 0;
    return 1;
}
static int write_all(const void *data, uint32_t size) {
    uint32_t done;
    return WriteFile(GetStdHandle(STANDARD_OUTPUT), data, size, &done, 0) && done == size;
}
#else
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *load(void) { return dlopen("./model.so", RTLD_NOW); }
static any_function find(void *library, const char *name) {
    union {
        void *object;
        any_function function;
    } symbol = {dlsym(library, name)};
    return symbol.function;
}
static void unload(void *library) { dlclose(library); }
static void *allocate(size_t n, size_t size) { return calloc(n, size); }
static void release(void *memory) { free(memory); }
static void leave(int code) { exit(code); }
static int read_all(void *data, uint32_t size) { return fread(data, 1, size, stdin) == size; }
static int write_all(const void *data, uint32_t size) {
    return fwrite(data, 1, size, stdout) == size;
}
#endif

/* The job is a header, the inputs' and outputs' ports, and a row of inputs for each step. */
typedef struct {
    char guid[64];
    double step;
    uint32_t step_count, input_count, output_count, padding;
} header;

typedef struct {
    fmi2ValueReference reference;
    uint16_t is_boolean, is_integer; /* only an output may be an integer */
} port;

static void *library;

/* The exit code is the line that failed. */
#define REQUIRE(condition) ((condition) ? (void)0 : leave(__LINE__))
#define FMI(name) ((name##TYPE *)find(library, #name))
#define CALL(name, ...) REQUIRE(FMI(name)(__VA_ARGS__) == 0)

#ifdef FMI3
typedef fmi3Boolean boolean;
#define ACCESS(name2, name3, fmu, port, value) CALL(name3, fmu, &(port)->reference, 1, value, 1)

static char message[200];

static void logger(fmi3InstanceEnvironment environment, fmi3Status status, fmi3String category,
                   fmi3String text) {
    (void)environment, (void)category;
    REQUIRE(status == fmi3Error && !message[0]);
    for (size_t i = 0; text[i] && i < sizeof message - 1; i++) message[i] = text[i];
}

static void *start(const header *job) {
    void *fmu =
        FMI(fmi3InstantiateCoSimulation)("fmu", job->guid, 0, 0, 1, 0, 0, 0, 0, 0, logger, 0);
    REQUIRE(fmu);
    /* The FMU formats its own messages, with the system's library. */
    static const char expected[] = "startTime = 2.5, stopTime = 1:";
    REQUIRE(FMI(fmi3EnterInitializationMode)(fmu, 0, 0, 2.5, 1, 1) == fmi3Error);
    for (size_t i = 0; expected[i]; i++) REQUIRE(message[i] == expected[i]);
    CALL(fmi3EnterInitializationMode, fmu, 0, 0, 0, 1, job->step_count * job->step);
    CALL(fmi3ExitInitializationMode, fmu);
    return fmu;
}

static void do_step(void *fmu, double time, double step) {
    fmi3Boolean event, ends, early;
    double reached;
    CALL(fmi3DoStep, fmu, time, step, 1, &event, &ends, &early, &reached);
    REQUIRE(!event && !ends && !early && reached == time + step);
}

static void finish(void *fmu) {
    CALL(fmi3Terminate, fmu);
    FMI(fmi3FreeInstance)(fmu);
}
#else
typedef fmi2Boolean boolean;
#define ACCESS(name2, name3, fmu, port, value) CALL(name2, fmu, &(port)->reference, 1, value)

static void logger(fmi2ComponentEnvironment environment, fmi2String instance, fmi2Status status,
                   fmi2String category, fmi2String message, ...) {
    (void)environment, (void)instance, (void)category, (void)message;
    REQUIRE(status == fmi2OK);
}

static void *start(const header *job) {
    static const fmi2CallbackFunctions callbacks = {logger, allocate, release, 0, 0};
    void *fmu =
        FMI(fmi2Instantiate)("fmu", fmi2CoSimulation, job->guid, "file:///", &callbacks, 0, 1);
    REQUIRE(fmu);
    CALL(fmi2SetupExperiment, fmu, 0, 0, 0, 1, job->step_count * job->step);
    CALL(fmi2EnterInitializationMode, fmu);
    CALL(fmi2ExitInitializationMode, fmu);
    return fmu;
}

static void do_step(void *fmu, double time, double step) { CALL(fmi2DoStep, fmu, time, step, 1); }

static void finish(void *fmu) {
    CALL(fmi2Terminate, fmu);
    FMI(fmi2FreeInstance)(fmu);
}
#endif

static void set_inputs(fmi2Component fmu, const port *ports, uint32_t count) {
    for (const port *p = ports; p < ports + count; p++) {
        double value;
        REQUIRE(read_all(&value, sizeof value));
        const boolean flag = value != 0;
        if (p->is_boolean)
            ACCESS(fmi2SetBoolean, fmi3SetBoolean, fmu, p, &flag);
        else
            ACCESS(fmi2SetReal, fmi3SetFloat64, fmu, p, &value);
    }
}

static void write_outputs(fmi2Component fmu, const port *ports, uint32_t count, double *row) {
    for (uint32_t i = 0; i < count; i++) {
        boolean flag;
        if (ports[i].is_boolean) {
            ACCESS(fmi2GetBoolean, fmi3GetBoolean, fmu, &ports[i], &flag);
            row[i] = flag;
        } else if (ports[i].is_integer) {
            fmi2Integer number;
            ACCESS(fmi2GetInteger, fmi3GetInt32, fmu, &ports[i], &number);
            row[i] = number;
        } else {
            ACCESS(fmi2GetReal, fmi3GetFloat64, fmu, &ports[i], &row[i]);
        }
    }
    REQUIRE(write_all(row, count * (uint32_t)sizeof *row));
}

int main(void) {
    header job;
    REQUIRE(read_all(&job, sizeof job));
    port *inputs = allocate(job.input_count + job.output_count, sizeof(port));
    const port *outputs = inputs + job.input_count;
    double *row = allocate(job.output_count, sizeof(double));
    REQUIRE(read_all(inputs, (job.input_count + job.output_count) * (uint32_t)sizeof(port)));

    REQUIRE(library = load());
    void *fmu = start(&job);
    write_outputs(fmu, outputs, job.output_count, row);
    for (uint32_t step = 0; step < job.step_count; step++) {
        set_inputs(fmu, inputs, job.input_count);
        do_step(fmu, step * job.step, job.step);
        write_outputs(fmu, outputs, job.output_count, row);
    }
    finish(fmu);
    unload(library);
    release(row);
    release(inputs);
    return 0;
}

#ifdef _WIN32
void __main(void) {}
void mainCRTStartup(void) { leave(main()); }
#endif
