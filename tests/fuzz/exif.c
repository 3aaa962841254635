/* EXIF data, bare and within each kind of file. */
#include "fuzz.h"
#include "image/container.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    shl_container container;
    shl_container_read(&container, (shl_value){data, size}, NULL);
    shl_orientation found = shl_exif_orientation((shl_value){data, size});
    shl_exif made = shl_exif_make(found);
    shl_orientation again = shl_exif_orientation((shl_value){made.bytes, sizeof made.bytes});
    REQUIRE(memcmp(&found, &again, sizeof found) == 0);
    return 0;
}
