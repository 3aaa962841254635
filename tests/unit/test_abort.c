/* The moment of an abort. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "ranks/last_words.h"
#include "shardline_mpi.h"
#include "support.h"

START_TEST(an_abort_keeps_clear_of_a_seconds_turn) {
    for (int millisecond = 0; millisecond < 1000; millisecond++) {
        double delay = shl_abort_delay(millisecond / 1000.0);
        int moment = (int)lround(millisecond + delay * 1000) % 1000;
        ck_assert(delay >= 0.1 && delay <= 0.6);
        ck_assert(moment >= 100 && moment <= 600);
    }
}
END_TEST

static void *read_line(void *stream) {
    return fgets((char[8]){0}, 8, stream) ? stream : NULL;
}

START_TEST(an_abort_passes_a_thread_that_waits_for_input) {
    int ends[2];
    ck_assert(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    pthread_create(&(pthread_t){0}, NULL, read_line, stdin);
    for (; ftrylockfile(stdin) == 0; shl_sleep(0.001))
        funlockfile(stdin);
    shl_abort(MPI_COMM_NULL, &(shl_error){SHL_ERR_DATA, "as the test intends"});
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_exit_test(tests, an_abort_passes_a_thread_that_waits_for_input, 1);
    tcase_add_test(tests, an_abort_keeps_clear_of_a_seconds_turn);
}
