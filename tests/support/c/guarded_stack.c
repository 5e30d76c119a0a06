/* The engine for joints, with a stand-in for MuJoCo's stack. That is one block, in which the
 * address sanitizer would see no overrun. */
#include <stdlib.h>

#include "engine.c"

static void *blocks[1 << 16]; /* null for a mark */
static size_t count;

void guarded_mark(mjData *d) { (void)d, blocks[count++] = NULL; }

void *guarded_take(mjData *d, size_t bytes, size_t alignment) {
    (void)d, (void)alignment;
    return blocks[count++] = malloc(bytes);
}

void guarded_free(mjData *d) {
    (void)d;
    while (blocks[--count]) free(blocks[count]);
}
