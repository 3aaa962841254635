/* The library's version, which the build takes from the project's. */
#include "shardline.h"

const char *shl_version(void) {
    return SHL_VERSION;
}
