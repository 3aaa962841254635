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
    int fd = memfd_create("heap", 0);
    REQUIRE(shl_write_at(fd, data + sizeof reference, size - sizeof reference, 0, NULL) == SHL_OK);
    REQUIRE(ftruncate(fd, 1 << 16) == 0);
    shl_path path;
    shl_descriptors descriptors = shl_descriptors_make();
    shl_io io = {0};
    shl_input input = {.io = &io};
    REQUIRE(shl_path_format(&path, NULL, "/proc/self/fd/%d", fd) == SHL_OK);
    REQUIRE(shl_source_open(path.text, NULL, &descriptors, &input.source, NULL) == SHL_OK);
    uint64_t address;
    if (shl_heap_find(&(shl_array_reader){0}, &input, &(shl_form){.dtype = SHL_U16}, reference,
                      &address, NULL) == SHL_OK)
        REQUIRE(address > reference.address && address <= 1 << 16);
    shl_source_close(input.source);
    close(fd);
    return 0;
}
