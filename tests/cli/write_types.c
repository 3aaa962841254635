/* write_types OUT: writes one sample with a field of two elements for every type, named after it.
 * Each holds the bytes 1, 0, 3, 0, 5 and so on. */
#include <stdlib.h>

#include "shardline.h"

enum {
    TYPES = SHL_C128 + 1
};

int main(int argc, char **argv) {
    uint8_t bytes[32] = {0};
    for (size_t i = 0; i < sizeof bytes; i += 2)
        bytes[i] = (uint8_t)(i + 1);
    shl_field fields[TYPES];
    shl_value values[TYPES];
    for (int i = 0; i < TYPES; i++) {
        shl_dtype dtype = (shl_dtype)i;
        fields[i] =
            (shl_field){sizeof(shl_field), shl_dtype_name(dtype), SHL_FIELD_TENSOR, dtype, 1, {2}};
        values[i] = (shl_value){bytes, 2 * shl_dtype_size(dtype)};
    }
    shl_writer_options options;
    shl_writer_options_init(&options, sizeof options);
    options.fields = fields;
    options.field_count = TYPES;
    shl_writer *writer;
    int failed = shl_writer_open(argv[1], &options, &writer, NULL) ||
                 shl_writer_append(writer, NULL, values, NULL) || shl_writer_commit(writer, NULL);
    shl_writer_close(writer);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
