/* An FMU whose output is 3 t times its input. From t = 0.3 s
 * it does what its parameter `vice` says. The functions that no run needs are left out. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NONE, HANG, CRASH, EXIT, PRINT, WANDER, CRASH_WHEN_FREED };
enum { VICE, U, Y, PROCESS };

typedef struct {
    void (*log)(void *, const char *, int, const char *, const char *, ...);
    void *unused[3], *environment;
} callbacks;

/* Global, as in much embedded code. */
static double values[4];
static callbacks host;

void *fmi2Instantiate(char *name, int kind, char *guid, char *uri, const callbacks *given) {
    host = *given;
    values[VICE] = values[Y] = 0, values[U] = 1, values[PROCESS] = getpid();
    return values;
}

void fmi2FreeInstance(void) {
    if (values[VICE] == CRASH_WHEN_FREED) abort();
}

int fmi2SetupExperiment(void) { return 0; }
int fmi2EnterInitializationMode(void) { return 0; }
int fmi2ExitInitializationMode(void) { return 0; }
int fmi2Terminate(void) { return 0; }

int fmi2GetReal(void *self, unsigned *references, size_t count, double *out) {
    while (count--) out[count] = values[references[count]];
    return 0;
}

int fmi2SetReal(void *self, unsigned *references, size_t count, double *given) {
    while (count--) values[references[count]] = given[count];
    return values[U] < 0 ? 3 : 0;
}

int fmi2DoStep(void *self, double time, double step) {
    values[Y] = 3 * (time + step) * values[U];
    switch (time < 0.299 ? NONE : (int)values[VICE]) {
    case HANG:
        fprintf(stderr, "hanging in %d\n", getpid());
        for (;;) pause();
    case CRASH:
        host.log(host.environment, "", 3, "", "cell %d of %s at %.1f V ##1", 7, "the pack", 4.25001);
        abort();
    case EXIT:
        exit(0);
    case PRINT:
        return printf("chatter\n") < 0 || getchar() != EOF ? 3 : 0;
    case WANDER:
        return chdir("/");
    }
    return 0;
}
