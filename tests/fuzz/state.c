/* A state, and the steps that follow from it under each shuffle. */
#include "fuzz.h"

enum {
    SAMPLES = 1000
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *state = with_checksum(data, size);
    for (shl_shuffle shuffle = 0; shuffle <= SHL_SHUFFLE_LOCAL; shuffle++) {
        shl_sampler *sampler;
        shl_sampler_options options = {sizeof options, .global_batch = 12, .shuffle = shuffle};
        REQUIRE(shl_sampler_open(SAMPLES, &options, &sampler, NULL) == SHL_OK);
        bool is_restored = shl_sampler_restore(sampler, state, size, NULL) == SHL_OK;
        const shl_step *step;
        for (int i = 0; is_restored && i < 3; i++)
            if (shl_sampler_next(sampler, &step, NULL) == SHL_OK)
                for (uint64_t row = 0; row < step->count; row++)
                    REQUIRE(step->ids[row] < SAMPLES);
        shl_sampler_close(sampler);
    }
    free(state);
    return 0;
}
