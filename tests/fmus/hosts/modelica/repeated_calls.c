/* Calls an exported flywheel (inertia 2) as a Modelica tool may: each call more than once. */
#include <stdarg.h>
#include <stdio.h>

#include "shaftnet_Flywheel.c"
#include "shaftnet_Flywheel.c"

void ModelicaFormatError(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    exit(0);
}

int main(void) {
    const double parameters[] = {PARAMETERS}, torque = 4;
    double speed;
    void *block = shaftnet_Flywheel_open("flywheel");
    for (int run = 0; run < 2; run++) {
        sn_block_start(block, 7, 0.5, parameters, &speed);
        for (int call = 0; call < 6; call++) {
            sn_block_advance(block, call / 2, &torque, &speed);
            printf("%g ", speed);
        }
    }
    sn_block_advance(block, 0, &torque, &speed);
    return 1;
}
