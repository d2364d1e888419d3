/* Written by rav, format 1. `rav verify` rejects any change. */
#ifndef RAV_CONTROLLER_H
#define RAV_CONTROLLER_H

#ifdef __cplusplus
extern "C" {
#endif

#define RAV_STATES 2 /* x, v */
#define RAV_INPUTS 1 /* a */

enum {
    RAV_UNCERTIFIED = 0, /* no guarantee; also for NaN and for a state outside the ranges */
    RAV_SAFE = 1,        /* stays safe */
    RAV_REACHING = 2,    /* stays safe, and gets to the goal within max_steps of summary.json */
    RAV_IN_GOAL = 3
};

/* Sets RAV_INPUTS controls, always finite and in range, from RAV_STATES states, and returns the status.
 * It allocates nothing and keeps nothing between calls. */
int rav_control(const double *state, double *control);

#ifdef __cplusplus
}
#endif

#endif
