/* A manifest, and reads by it from the shards in the folder "shards". */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *manifest = with_checksum(data, size);
    shl_dataset *dataset;
    if (shl_dataset_open_manifest("shards", manifest, size, &dataset, NULL) == SHL_OK) {
        const shl_dataset_info *info = shl_dataset_get_info(dataset);
        static uint8_t value[1 << 16];
        for (uint64_t i = 0; i < 3; i++)
            for (size_t c = 0; c <= info->field_count; c++) {
                const char *field = c < info->field_count ? info->fields[c]->name : NULL;
                size_t got;
                if (shl_dataset_read(dataset, i * (info->samples - 1) / 2, field, value,
                                     sizeof value, &got, NULL) == SHL_OK)
                    REQUIRE(!field || got <= info->max_sizes[c]);
            }
        shl_dataset_close(dataset);
    }
    free(manifest);
    return 0;
}
