/* Megatron's index, beside the file "x.bin". */
#include "base/file.h"
#include "samples.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 7 || memcmp(data, "MMIDIDX", 7) != 0 || memmem(data, size, "\x89HDF", 4))
        return 0;
    REQUIRE(shl_file_write("x.idx", data, size, false, NULL) == SHL_OK);
    read_samples("x.idx", "{\"fields\": {\"tokens\": {}}}");
    read_samples("x.idx", "{\"fields\": {\"documents\": {\"select\": \"::-2\"}}}");
    return 0;
}
