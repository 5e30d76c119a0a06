/* Random calls on the functions of a Modelica block, for random_calls.c. Each array is exactly as
 * long as the block declares it. */
#include <setjmp.h>

static jmp_buf run_ended;

void ModelicaFormatError(const char *format, ...) {
    char text[400];
    va_list arguments;
    va_start(arguments, format);
    REQUIRE(vsnprintf(text, sizeof text, format, arguments) > 0);
    va_end(arguments);
    longjmp(run_ended, 1);
}

enum { PARAMETERS, INPUTS, OUTPUTS, AGAIN, SPEEDS, PORT, AT_START, ARRAYS };

/* Nearly all keep their start values, since a single bad one ends the run. */
static void pick_values(double *values, int are_inputs) {
    for (uint32_t v = 0; v < network->variable_count; v++) {
        const int32_t role = network->variables[v].role;
        if (role == SN_OUTPUT || (role == SN_INPUT) != are_inputs) continue;
        *values++ = below(network->variable_count / 4 + 1) ? starts[v] : pick_value(v);
    }
}

static void run_block(sn_block *block, double *const *arrays, const size_t *lengths, long *samples) {
    const size_t flanges = lengths[SPEEDS];
    const double period = is_wild && !below(4) ? extreme() : 1 / 60.0;
    double *inputs = arrays[INPUTS];
    pick_values(arrays[PARAMETERS], 0);
    if (flanges) sn_block_start_flanges(block, 0, period, arrays[PARAMETERS], arrays[AT_START]);
    sn_block_start(block, 0, period, arrays[PARAMETERS], arrays[OUTPUTS]);
    for (double sample = 1; sample < 20; sample++, ++*samples) {
        pick_values(inputs, 1);
        for (size_t n = lengths[INPUTS] - 2 * flanges; n < lengths[INPUTS]; n++)
            inputs[n] = is_wild && rarely() ? extreme() : below(200) / 100.0 - 1;
        sn_block_advance(block, below(100) ? sample : extreme(), inputs, arrays[OUTPUTS]);
        if (block->steps != sample) return;
        if (flanges) sn_block_publish(block, sample, inputs, inputs, arrays[SPEEDS], arrays[PORT]);
        sn_block_advance(block, sample, inputs, arrays[AGAIN]);
        REQUIRE(!memcmp(arrays[OUTPUTS], arrays[AGAIN], lengths[OUTPUTS] * sizeof(double)));
    }
}

/* Prints how many samples were taken. */
static void exercise_block(const sn_interface *exported, const sn_flange_table *table, long runs) {
    static long samples;
    const size_t flanges = (size_t)table->count, port = flanges + flanges * flanges + 1;
    size_t lengths[ARRAYS] = {0, 2 * flanges, 0, 0, flanges, port, 2 * flanges + port};
    double *arrays[ARRAYS];
    choose(exported);
    for (uint32_t v = 0; v < network->variable_count; v++) {
        const int32_t role = network->variables[v].role;
        lengths[role == SN_OUTPUT ? OUTPUTS : role == SN_INPUT ? INPUTS : PARAMETERS]++;
    }
    lengths[AGAIN] = lengths[OUTPUTS];
    for (int n = 0; n < ARRAYS; n++) arrays[n] = calloc(lengths[n], sizeof(double));
    sn_block *block = sn_block_open(network, table, "tested");
    for (call_number = samples = 0; call_number < runs; call_number++) {
        is_wild = below(2);
        if (!setjmp(run_ended)) run_block(block, arrays, lengths, &samples);
    }
    printf("%ld 0 0\n", samples);
    sn_block_close(block);
    for (int n = 0; n < ARRAYS; n++) free(arrays[n]);
}
