/* Takes the place of NVTX in a build without its header. */
#include "device/nvtx.h"

void shl_nvtx_push(const char *name) {
}

void shl_nvtx_pop(void) {
}
