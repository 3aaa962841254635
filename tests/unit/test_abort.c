/* The moment of an abort. */
#include <math.h>

#include "comm/abort.h"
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

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_abort_keeps_clear_of_a_seconds_turn);
}
