/* The external functions of an exported Modelica block.
 *
 * A Modelica tool may call a function any number of times for one instant, so each call names the
 * state that it wants, and repeating a call changes nothing. Arrays hold the inputs, the
 * parameters or the outputs in the interface's order, with Booleans as 0 and 1. Where a step is
 * taken, the inputs are followed by the flanges' impulses over the period, and their speeds at its
 * end.
 */

#include <stdlib.h>
#include <string.h>

#include "ModelicaUtilities.h"

#include "interface.h"
#include "network.c"

#include "modelica_flanges.c"

typedef struct {
    const sn_interface *exported;
    const char *name;
    void *run; /* an sn_kernel, if there are flanges */
    sn_flanges flanges;
    double start_time;
    double period;
    double steps; /* taken since the start; a double, because a long run outgrows an int */
} sn_block;

static inline void *sn_block_open(const sn_interface *exported, const sn_flange_table *flanges,
                                  const char *name) {
    /* One allocation: the block, the flanges' arrays, the run, the name. */
    const size_t flanges_start = (sizeof(sn_block) / sizeof(double) + 1) * sizeof(double);
    const size_t run_start =
        flanges_start + SN_ARRAYS_PER_FLANGE * (size_t)flanges->count * sizeof(double);
    const size_t name_start = run_start + exported->kind->size(exported->model);
    char *memory = calloc(1, name_start + strlen(name) + 1);
    if (!memory) ModelicaFormatError("%s: out of memory", name);
    sn_block *block = (void *)memory;
    block->exported = exported;
    block->name = strcpy(memory + name_start, name);
    block->run = exported->kind->open(exported->model, memory + run_start);
    block->flanges = sn_flanges_open(flanges, (void *)(memory + flanges_start));
    return block;
}

static inline void sn_block_close(void *block) { free(block); }

static inline double sn_block_time(const sn_block *block) {
    return block->start_time + block->steps * block->period;
}

/* Ends the run with an error about a variable's value. */
static inline void sn_block_refuse(const sn_block *block, const char *variable, double value,
                                   const char *hint) {
    ModelicaFormatError("%s.%s = %.12g at t = %.12g s: %s", block->name, variable, value,
                        sn_block_time(block), hint);
}

static inline void sn_block_check_status(const sn_block *block, int32_t status) {
    if (!status) return;
    const sn_steppable *kind = block->exported->kind;
    sn_failure failure = {"", NULL, -1, sn_block_time(block)};
    kind->explain(block->run, status, &failure);
    if (failure.field >= 0)
        sn_block_refuse(block, sn_name_of_field(block->exported, failure.field),
                        kind->field(block->run, failure.field), failure.reason);
    else
        ModelicaFormatError("%s at t = %.12g s: %s%s%s", block->name, failure.time,
                            failure.subject ? failure.subject : "", failure.subject ? ": " : "",
                            failure.reason);
}

/* Sets all inputs or all parameters from `values`. Returns the rest of that array. */
static inline const double *sn_block_set(sn_block *block, const double *values, int are_inputs) {
    const sn_interface *exported = block->exported;
    for (uint32_t v = 0; v < exported->variable_count; v++) {
        const sn_variable *variable = &exported->variables[v];
        if (variable->role == SN_OUTPUT || (variable->role == SN_INPUT) != are_inputs) continue;
        const double value = *values++;
        const char *hint = sn_value_hint(exported, variable, value);
        if (hint) sn_block_refuse(block, sn_name_of(exported, variable), value, hint);
        if (are_inputs)
            exported->kind->set(block->run, 1, &variable->index, &value);
        else
            exported->kind->author(block->run, variable->index, value);
    }
    return values;
}

static inline void sn_block_read(const sn_block *block, double *outputs) {
    for (uint32_t v = 0; v < block->exported->variable_count; v++) {
        const sn_variable *variable = &block->exported->variables[v];
        if (variable->role == SN_OUTPUT)
            block->exported->kind->get(block->run, 1, &variable->index, outputs++);
    }
}

static inline void sn_block_begin(sn_block *block, double time, double period,
                                  const double *parameters) {
    block->start_time = time;
    block->steps = block->period = 0;
    if (!(period > 0 && sn_is_finite(period)))
        sn_block_refuse(block, "samplePeriod", period, "give a finite number above 0");
    block->period = period;
    block->exported->kind->reset(block->run);
    sn_block_set(block, parameters, 0);
    sn_block_check_status(block, block->exported->kind->start(block->run, time));
    sn_flanges_reset(&block->flanges);
    if (block->flanges.table->count && period > ((sn_kernel *)block->run)->whole->max_step)
        sn_block_refuse(block, "samplePeriod", period,
                        "flanges need one tick a sample; give at most maxStep, or raise that");
}

/* The outputs at the start of a run. */
static inline void sn_block_start(void *block, double time, double period, const double *parameters,
                                  double *outputs) {
    sn_block_begin(block, time, period, parameters);
    sn_block_read(block, outputs);
}

static inline void sn_block_step_to(sn_block *block, double steps, const double *inputs) {
    if (steps == block->steps) return;
    if (steps != block->steps + 1)
        ModelicaFormatError("%s stands at sample %.0f and cannot jump to sample %.0f; run from the "
                            "start, or use the FMU, which can save and restore its state",
                            block->name, block->steps, steps);
    const sn_flanges *flanges = &block->flanges;
    const double *impulses = sn_block_set(block, inputs, 1);
    const double *speeds = impulses + flanges->table->count;
    sn_block_check_status(
        block, (int32_t)sn_flanges_load(flanges, block->run, block->period, impulses));
    sn_block_check_status(block, block->exported->kind->step(block->run, block->period));
    sn_flanges_compare(flanges, block->run, block->period, speeds);
    block->steps = steps;
}

/* The outputs after `steps` periods, the last of them under `inputs`. */
static inline void sn_block_advance(void *block, double steps, const double *inputs,
                                    double *outputs) {
    sn_block_step_to(block, steps, inputs);
    sn_block_read(block, outputs);
}

/* The flanges' angles, their speeds, and their port until the first sample. */
static inline void sn_block_start_flanges(void *object, double time, double period,
                                          const double *parameters, double *values) {
    sn_block *block = object;
    const sn_flange_table *table = block->flanges.table;
    const sn_kernel *kernel = block->run;
    double *speeds = values + table->count, *port = speeds + table->count;
    sn_block_begin(block, time, period, parameters);
    for (int32_t n = 0; n < table->count; n++) {
        values[n] = kernel->dofs[table->dofs[n]].angle.value;
        speeds[n] = kernel->dofs[table->dofs[n]].speed;
    }
    sn_block_check_status(
        block, (int32_t)sn_flanges_publish(&block->flanges, block->run, period, speeds, port));
}

/* The flanges' port for the next period. This and sn_block_advance may come in either order. */
static inline void sn_block_publish(void *object, double steps, const double *inputs,
                                    const double *next_inputs, const double *speeds, double *port) {
    sn_block *block = object;
    sn_block_step_to(block, steps, inputs);
    sn_block_set(block, next_inputs, 1);
    sn_block_check_status(
        block,
        (int32_t)sn_flanges_publish(&block->flanges, block->run, block->period, speeds, port));
}
