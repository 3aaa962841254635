/* An array's metadata, a zero byte, and its first chunk. It is also its own coordinate. */
#include <unistd.h>

#include "base/file.h"
#include "dataset/formats/json.h"
#include "samples.h"

/* Each file that the shape calls for is looked for. */
static bool is_modest(shl_value text) {
    json_t *metadata;
    double count = 1;
    shl_json_parse_pythons(text, &metadata, NULL);
    const json_t *shape = json_object_get(metadata, "shape");
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        count *= json_number_value(json_array_get(shape, axis));
    json_decref(metadata);
    return count < 3000 || count > 1e17;
}

static void put(const char *path, shl_value bytes) {
    REQUIRE(shl_file_write(path, bytes.data, bytes.size, false, NULL) == SHL_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    shl_value text = {data, strnlen((const char *)data, size)};
    if (text.size == size || !is_modest(text))
        return 0;
    REQUIRE(shl_folder_make("s/x/c/0", NULL) == SHL_OK);
    put("s/.zgroup", (shl_value){"{\"zarr_format\": 2}", 18});
    unlink("s/x/zarr.json");
    put(memmem(data, text.size, "node_type", 9) ? "s/x/zarr.json" : "s/x/.zarray", text);
    static const char *const names[] = {"s/x/0", "s/x/0.0", "s/x/c.0", "s/x/c/0/0"};
    for (size_t i = 0; i < SHL_COUNT(names); i++)
        put(names[i], (shl_value){data + text.size + 1, size - text.size - 1});
    read_samples("s", "{\"fields\": {\"x\": {}}}");
    read_samples("s", "{\"fields\": {\"x\": {\"member\": \"b\"}}}");
    read_samples("s", "{\"fields\": {\"x\": {\"unpack\": true}, \"a\": {\"path\": \"x\", "
                      "\"attribute\": \"a\"}}}");
    return 0;
}
