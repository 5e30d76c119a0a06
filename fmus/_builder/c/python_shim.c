/* The binary of an FMU with the Python runtime. It hands each call on to pythonfmu's library,
 * SN_LIBRARY in the resources, and keeps that from two crashes.
 *
 * pythonfmu decodes no escape in a URI but %20, so it is given a location of plain ASCII.
 * And it frees its state twice at exit, or ends Python when it is unloaded, after which NumPy
 * cannot start again. So one copy of it stays loaded for all FMUs, and is released in good time.
 */

#include <stdlib.h>

#include "fmi2Functions.h"

/* On Windows, a frame of over 4 kB would need the C runtime. */
enum { SN_PATH_SIZE = 1024 };

typedef void sn_function(void);

typedef struct {
    fmi2Component inner;
    int folder; /* a file descriptor that the location relies on, or -1 */
} sn_shim;

static void *sn_library;

static int sn_starts(const char *text, const char *start) {
    while (*start)
        if (*text++ != *start++) return 0;
    return 1;
}

/* `to` has room for SN_PATH_SIZE. What does not fit is cut off, and then names no file. */
static char *sn_append(char *to, const char *text) {
    size_t length = 0;
    while (to[length]) length++;
    while (*text && length < SN_PATH_SIZE - 1) to[length++] = *text++;
    to[length] = 0;
    return to;
}

static int sn_hex(char digit) {
    const int letter = digit | 32;
    if (digit >= '0' && digit <= '9') return digit - '0';
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

static void sn_path_of(const char *uri, char *path) {
    size_t length = 0;
    if (sn_starts(uri, "file:")) uri += sizeof "file:" - 1;
    if (sn_starts(uri, "//localhost/")) uri += sizeof "//localhost" - 1;
    if (sn_starts(uri, "///")) uri += 2;
#ifdef _WIN32
    if (uri[0] == '/' && uri[1] && uri[2] == ':') uri++;
#endif
    for (; *uri && length < SN_PATH_SIZE - 1; uri++) {
        const int is_escape = *uri == '%' && sn_hex(uri[1]) >= 0 && sn_hex(uri[2]) >= 0;
        path[length++] = is_escape ? (char)(16 * sn_hex(uri[1]) + sn_hex(uri[2])) : *uri;
        uri += 2 * is_escape;
    }
    path[length] = 0;
}

static int sn_is_plain(const char *path) {
    for (; *path; path++)
        if (*path & 0x80 || sn_starts(path, "%20")) return 0;
    return 1;
}

/* ---- Each system gives sn_make_plain, sn_load, which returns why it failed, and the rest. ---- */

#ifdef _WIN32

#define SN_SYSTEM __declspec(dllimport)
#define SN_URI_START "file:///"
#define SN_NEEDS "put the folder of a 64-bit Python on PATH"
enum { SN_UTF8 = 65001, SN_PIN = 1 };

SN_SYSTEM int MultiByteToWideChar(unsigned, unsigned long, const char *, int, wchar_t *, int);
SN_SYSTEM unsigned long GetShortPathNameW(const wchar_t *, wchar_t *, unsigned long);
SN_SYSTEM int GetModuleHandleExA(unsigned long, const char *, void **);
SN_SYSTEM void *LoadLibraryA(const char *);
SN_SYSTEM sn_function *GetProcAddress(void *, const char *);
SN_SYSTEM void *LocalAlloc(unsigned, size_t);
SN_SYSTEM void *LocalFree(void *);

/* The short name, which is ASCII on a drive that keeps such names. */
__attribute__((noinline)) static int sn_make_plain(char *path) {
    wchar_t wide[SN_PATH_SIZE];
    if (MultiByteToWideChar(SN_UTF8, 0, path, -1, wide, SN_PATH_SIZE)) {
        const unsigned long length = GetShortPathNameW(wide, wide, SN_PATH_SIZE);
        for (unsigned long n = 0; length && length < SN_PATH_SIZE && n <= length; n++)
            path[n] = wide[n] < 0x80 ? (char)wide[n] : '\x80';
    }
    return -1;
}

static const char *sn_load(char *file) {
    void *library;
    for (char *at = file; *at; at++)
        if (*at == '/') *at = '\\';
    if (!GetModuleHandleExA(SN_PIN, SN_LIBRARY, &library) &&
        !(LoadLibraryA(file) && GetModuleHandleExA(SN_PIN, SN_LIBRARY, &library)))
        return file;
    sn_library = library;
    return NULL;
}

static sn_function *sn_find(const char *name) { return GetProcAddress(sn_library, name); }

static sn_shim *sn_allocate(void) { return LocalAlloc(0, sizeof(sn_shim)); }

static void sn_free(sn_shim *shim) { LocalFree(shim); }

#else

#define SN_URI_START "file://"
#define SN_NEEDS                                                                                   \
    "it needs glibc 2.32, the libstdc++ of GCC 12, and a host that is Python or has libpython in " \
    "LD_PRELOAD"
enum { SN_NOW = 2, SN_NOLOAD = 4, SN_NODELETE = 0x1000, SN_CLOSE_ON_EXEC = 0x80000 };

/* From the host's own C library. */
void *dlopen(const char *, int);
sn_function *dlsym(void *, const char *);
char *dlerror(void);
int __cxa_atexit(sn_function *, void *, void *);
int open(const char *, int, ...);
int close(int);
int snprintf(char *, size_t, const char *, ...);

static int sn_make_plain(char *path) {
    const int folder = open(path, SN_CLOSE_ON_EXEC);
    if (folder >= 0) snprintf(path, SN_PATH_SIZE, "/proc/self/fd/%d", folder);
    return folder;
}

static sn_function *sn_find(const char *name) { return dlsym(sn_library, name); }

static const char *sn_load(char *file) {
    void *const shared = dlopen(SN_LIBRARY, SN_NOW | SN_NOLOAD);
    void *const library = shared ? shared : dlopen(file, SN_NOW | SN_NODELETE);
    if (!library) return dlerror();
    sn_library = library;
    /* This runs before the library's own destructors, and leaves them nothing to free. */
    if (!shared) __cxa_atexit(sn_find("finalizePythonInterpreter"), NULL, NULL);
    return NULL;
}

static sn_shim *sn_allocate(void) { return malloc(sizeof(sn_shim)); }

static void sn_free(sn_shim *shim) {
    if (shim->folder >= 0) close(shim->folder);
    free(shim);
}

#endif

/* ---- The FMI functions. --------------------------------------------------------------------- */

const char *fmi2GetTypesPlatform(void) { return fmi2TypesPlatform; }

const char *fmi2GetVersion(void) { return fmi2Version; }

fmi2Component fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String location,
                              const fmi2CallbackFunctions *host, fmi2Boolean visible,
                              fmi2Boolean logging) {
    char path[SN_PATH_SIZE], file[SN_PATH_SIZE] = "", uri[SN_PATH_SIZE] = SN_URI_START;
    const char *cause = NULL, *cure = "unpack the FMU to a path of plain ASCII";
    sn_shim *const shim = name && guid && host ? sn_allocate() : NULL;
    if (!shim) return NULL;
    sn_path_of(location ? location : "", path);
    *shim = (sn_shim){NULL, sn_is_plain(path) ? -1 : sn_make_plain(path)};
    if (!sn_is_plain(path))
        cause = location;
    else if ((cause = sn_load(sn_append(sn_append(file, path), "/" SN_LIBRARY))))
        cure = SN_NEEDS;
    else
        shim->inner = ((fmi2InstantiateTYPE *)sn_find("fmi2Instantiate"))(
            name, type, guid, sn_append(uri, path), host, visible, logging);
    if (cause && host->logger)
        host->logger(host->componentEnvironment, name, fmi2Error, NULL,
                     "pythonfmu cannot be loaded (%s); %s", cause, cure);
    if (shim->inner) return shim;
    sn_free(shim);
    return NULL;
}

void fmi2FreeInstance(fmi2Component shim) {
    if (!shim) return;
    ((fmi2FreeInstanceTYPE *)sn_find("fmi2FreeInstance"))(((sn_shim *)shim)->inner);
    sn_free(shim);
}

#define SN_LIST(...) __VA_ARGS__
/* Each list of parameters or arguments starts with a comma, or is empty. */
#define SN_HAND_ON(name, parameters, arguments)                                                    \
    fmi2Status name(fmi2Component shim SN_LIST parameters) {                                       \
        static name##TYPE *call;                                                                   \
        if (!shim) return fmi2Error;                                                               \
        if (!call) call = (name##TYPE *)sn_find(#name);                                            \
        return call(((sn_shim *)shim)->inner SN_LIST arguments);                                   \
    }
#define SN_REFERENCES const fmi2ValueReference *references, size_t count
#define SN_HAND_ON_TYPE(Type)                                                                      \
    SN_HAND_ON(fmi2Get##Type, (, SN_REFERENCES, fmi2##Type *to), (, references, count, to))        \
    SN_HAND_ON(fmi2Set##Type, (, SN_REFERENCES, const fmi2##Type *x), (, references, count, x))    \
    SN_HAND_ON(fmi2Get##Type##Status, (, fmi2StatusKind kind, fmi2##Type *to), (, kind, to))

SN_HAND_ON_TYPE(Real)
SN_HAND_ON_TYPE(Integer)
SN_HAND_ON_TYPE(Boolean)
SN_HAND_ON_TYPE(String)
SN_HAND_ON(fmi2SetDebugLogging, (, fmi2Boolean on, size_t count, const fmi2String *categories),
           (, on, count, categories))
SN_HAND_ON(fmi2SetupExperiment,
           (, fmi2Boolean has_tolerance, fmi2Real tolerance, fmi2Real start, fmi2Boolean has_stop,
            fmi2Real stop),
           (, has_tolerance, tolerance, start, has_stop, stop))
SN_HAND_ON(fmi2EnterInitializationMode, (), ())
SN_HAND_ON(fmi2ExitInitializationMode, (), ())
SN_HAND_ON(fmi2Terminate, (), ())
SN_HAND_ON(fmi2Reset, (), ())
SN_HAND_ON(fmi2CancelStep, (), ())
SN_HAND_ON(fmi2DoStep, (, fmi2Real time, fmi2Real step, fmi2Boolean is_final),
           (, time, step, is_final))
SN_HAND_ON(fmi2GetStatus, (, fmi2StatusKind kind, fmi2Status *to), (, kind, to))
SN_HAND_ON(fmi2GetFMUstate, (, fmi2FMUstate *state), (, state))
SN_HAND_ON(fmi2SetFMUstate, (, fmi2FMUstate state), (, state))
SN_HAND_ON(fmi2FreeFMUstate, (, fmi2FMUstate *state), (, state))
SN_HAND_ON(fmi2SerializedFMUstateSize, (, fmi2FMUstate state, size_t *size), (, state, size))
SN_HAND_ON(fmi2SerializeFMUstate, (, fmi2FMUstate state, fmi2Byte *bytes, size_t size),
           (, state, bytes, size))
SN_HAND_ON(fmi2DeSerializeFMUstate, (, const fmi2Byte *bytes, size_t size, fmi2FMUstate *state),
           (, bytes, size, state))
SN_HAND_ON(fmi2GetDirectionalDerivative,
           (, SN_REFERENCES, const fmi2ValueReference *known, size_t known_count,
            const fmi2Real *seed, fmi2Real *to),
           (, references, count, known, known_count, seed, to))
SN_HAND_ON(fmi2SetRealInputDerivatives,
           (, SN_REFERENCES, const fmi2Integer *orders, const fmi2Real *x),
           (, references, count, orders, x))
SN_HAND_ON(fmi2GetRealOutputDerivatives, (, SN_REFERENCES, const fmi2Integer *orders, fmi2Real *to),
           (, references, count, orders, to))
