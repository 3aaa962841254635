/* A store of one file: classic netCDF, or .npy. */
#include "base/file.h"
#include "dataset/described/inventory.h"
#include "samples.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 4 || (memcmp(data, "CDF", 3) != 0 && memcmp(data, "\x93NUM", 4) != 0) ||
        memmem(data, size, "\x89HDF", 4))
        return 0;
    REQUIRE(shl_file_write("x.store", data, size, false, NULL) == SHL_OK);
    shl_inventory inventory = {0};
    shl_inventory_take(&inventory, "x.store", NULL);
    shl_inventory_free(&inventory);
    read_samples("x.store", "{\"fields\": {\"x\": {}}}");
    read_samples("x.store", "{\"fields\": {\"x\": {\"member\": \"b\"}}}");
    read_samples("x.store", "{\"fields\": {\"x\": {\"unpack\": true, \"steps\": \"0:2\", \"at\": "
                            "{\"n\": \"a\"}}, \"a\": {\"attribute\": \"a\"}}}");
    return 0;
}
