/* A reference to a variable-length element, followed by the start of the file that it points into.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "dataset/chunked/heap.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    shl_reference reference;
    if (size < sizeof reference)
        return 0;
    memcpy(&reference, data, sizeof reference);
    shl_input input = {memfd_create("heap", 0)};
    REQUIRE(shl_write_at(input.fd, data + sizeof reference, size - sizeof reference, 0, NULL) ==
            SHL_OK);
    REQUIRE(ftruncate(input.fd, 1 << 16) == 0);
    uint64_t address;
    if (shl_heap_find(&(shl_array_reader){0}, &input, &(shl_form){.dtype = SHL_U16}, reference,
                      &address, NULL) == SHL_OK)
        REQUIRE(address > reference.address && address <= 1 << 16);
    close(input.fd);
    return 0;
}
