/* Calls an exported hub (inertia 2) as a Modelica tool may: more than once, and in any order. */
#include <stdio.h>

#include "shaftnet_Hub.c"

void ModelicaFormatError(const char *format, ...) {
    puts(format);
    exit(1);
}

int main(void) {
    const double parameters[] = {PARAMETERS}, period = 0.01, own_torque = 6;
    double at_start[5], port[3], speed;
    void *block = shaftnet_Hub_open("hub");
    sn_block_start_flanges(block, 0, period, parameters, at_start);
    for (int sample = 0; sample < 3; sample++) {
        /* The load adds 4 N.m, so the connector gains 5 rad/s in a second. */
        const double inputs[] = {own_torque, 4 * period, 5 * period * sample};
        for (int call = 0; call < 4; call++) {
            if ((call + sample) % 2)
                sn_block_advance(block, sample, inputs, &speed);
            else
                sn_block_publish(block, sample, inputs, &own_torque, inputs + 2, port);
        }
        printf("%.12g %.12g %.12g %.12g\n", speed, port[0], port[1], port[2]);
    }
    sn_block_close(block);
    return 0;
}
