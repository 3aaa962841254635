/* NVTX ranges, which Nsight shows on its timeline. Without a profiler they cost a test of a
 * pointer. */
#pragma once

/* They nest, on each thread. */
void shl_nvtx_push(const char *name);
void shl_nvtx_pop(void);
