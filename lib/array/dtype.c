/* The sizes and names of element types. */
#include "base/size.h"
#include "shardline.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [SHL_U8] = {"u8", 1},     [SHL_I8] = {"i8", 1},   [SHL_U16] = {"u16", 2},
    [SHL_I16] = {"i16", 2},   [SHL_U32] = {"u32", 4}, [SHL_I32] = {"i32", 4},
    [SHL_U64] = {"u64", 8},   [SHL_I64] = {"i64", 8}, [SHL_F16] = {"f16", 2},
    [SHL_BF16] = {"bf16", 2}, [SHL_F32] = {"f32", 4}, [SHL_F64] = {"f64", 8},
    [SHL_BOOL] = {"bool", 1}, [SHL_C64] = {"c64", 8}, [SHL_C128] = {"c128", 16},
};

size_t shl_dtype_size(shl_dtype dtype) {
    return (size_t)dtype < SHL_COUNT(dtypes) ? dtypes[dtype].size : 0;
}

const char *shl_dtype_name(shl_dtype dtype) {
    return (size_t)dtype < SHL_COUNT(dtypes) ? dtypes[dtype].name : NULL;
}
