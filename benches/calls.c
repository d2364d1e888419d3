/* Prints the nanoseconds for one call, over the states in the file `states`. */
#include <stdio.h>
#include <time.h>

#include "controller.h"

static double states[1000000][RAV_STATES];

int main(void) {
    FILE *file = fopen("states", "rb");
    const size_t count = file ? fread(states, sizeof states[0], sizeof states / sizeof states[0], file) : 0;
    double control[RAV_INPUTS];
    const clock_t start = clock();
    for (size_t i = 0; i < count; i++) rav_control(states[i], control);
    printf("%f\n", 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / (double)count);
    return count == 0;
}
