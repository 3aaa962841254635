/* The entry of every test program that runs without MPI. */
#include "support.h"

int main(void) {
    return run_tests(true);
}
