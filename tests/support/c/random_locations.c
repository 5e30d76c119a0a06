/* Gives the Python runtime's shim random locations of its resources, with stand-ins for the system
 * and for pythonfmu. A path must come out of its URI as it went in, or be cut off if it is too long.
 */
#define SN_LIBRARY "inner.so"
#define dlopen mock_dlopen
#define dlsym mock_dlsym
#define dlerror mock_dlerror
#define open mock_open
#define close mock_close
#include "python_shim.c"

#include <assert.h>
#include <stdio.h>
#include <string.h>

static char opened[SN_PATH_SIZE], passed_on[SN_PATH_SIZE];
static int open_folders, instances;

static int sometimes(void) { return rand() % 8 == 0; }

int mock_open(const char *path, int flags, ...) {
    strcpy(opened, path);
    return sometimes() ? -1 : ++open_folders;
}

int mock_close(int folder) { return open_folders--, 0; }

void *mock_dlopen(const char *file, int flags) { return sometimes() || !*file ? NULL : &instances; }

char *mock_dlerror(void) { return "no such file"; }

static fmi2Component instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String uri,
                                 const fmi2CallbackFunctions *host, int visible, int logging) {
    strcpy(passed_on, uri);
    return sometimes() ? NULL : (instances++, &instances);
}

static void release(fmi2Component inner) { --*(int *)inner; }

static fmi2Status reset(fmi2Component inner) { return inner == &instances ? fmi2OK : fmi2Fatal; }

static void finalise(void) {}

sn_function *mock_dlsym(void *library, const char *name) {
    if (!strcmp(name, "fmi2Instantiate")) return (sn_function *)instantiate;
    if (!strcmp(name, "fmi2FreeInstance")) return (sn_function *)release;
    return strcmp(name, "fmi2Reset") ? finalise : (sn_function *)reset;
}

static void log_message(fmi2ComponentEnvironment environment, fmi2String name, fmi2Status status,
                        fmi2String category, fmi2String format, ...) {}

static void try_location(const char *text) {
    const fmi2CallbackFunctions host = {sometimes() ? NULL : log_message};
    /* Exactly as long as its text. */
    char *uri = text ? strcpy(malloc(strlen(text) + 1), text) : NULL;
    *opened = *passed_on = 0;
    fmi2Component shim = fmi2Instantiate("tested", fmi2CoSimulation, "guid", uri, &host, 0, 0);
    assert(fmi2Reset(shim) == (shim ? fmi2OK : fmi2Error));
    fmi2FreeInstance(shim);
    assert(!open_folders && !instances);
    free(uri);
}

int main(void) {
    static const char *const schemes[] = {"file:", "file://", "file://localhost", ""};
    static const char letters[] = "ab/ 0f:%2\xc3\xa4";
    int compared = 0;
    try_location(NULL);
    for (int round = 0; round < 3000; round++) {
        char path[2 * SN_PATH_SIZE] = "/a", uri[8 * SN_PATH_SIZE];
        const int length = 2 + rand() % (sometimes() ? 2 * SN_PATH_SIZE - 3 : 9);
        char *end = uri + sprintf(uri, "%s/a", schemes[rand() % 4]);
        for (int n = 2; n < length; n++) {
            path[n] = letters[rand() % (round % 2 ? 7 : sizeof letters - 1)];
            end += sprintf(end, path[n] == '%' || sometimes() ? "%%%02x" : "%c", path[n] & 255);
        }
        try_location(uri);
        const char *seen = *opened ? opened : *passed_on ? passed_on + strlen(SN_URI_START) : NULL;
        if (seen) assert(!strncmp(seen, path, SN_PATH_SIZE - sizeof SN_URI_START));
        compared += seen != NULL;
        /* Now its escapes are broken, or end early. */
        try_location(path);
    }
    printf("%d\n", compared);
    return 0;
}
