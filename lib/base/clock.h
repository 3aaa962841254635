/* Monotonic time, and waiting for what can only be polled. */
#pragma once

/* Seconds since an arbitrary moment. */
double shl_now(void);

void shl_sleep(double seconds);

/* Pauses between two polls of a wait that began at `start`: not at all at first, later for a
 * small share of the time waited, so that short waits stay short and long ones leave the CPU. */
void shl_pause_since(double start);
