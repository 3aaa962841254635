/* Takes the place of the NCCL barrier in a build without NCCL's header. Opening always fails, so
 * of the rest only closing is ever called. */
#include "base/error.h"
#include "nccl/barrier.h"

static shl_status absent(shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "this build has no NCCL");
}

shl_status shl_nccl_open(int device, void *borrowed, int world, shl_nccl **nccl, shl_error *error) {
    return absent(error);
}

uint64_t shl_nccl_gpu(const shl_nccl *nccl) {
    return 0;
}

shl_status shl_nccl_make_id(shl_nccl *nccl, shl_bytes *id, shl_error *error) {
    return absent(error);
}

shl_status shl_nccl_connect(shl_nccl *nccl, shl_value id, int world, int rank, double timeout,
                            shl_nccl_watch watch, void *context, shl_error *error) {
    return absent(error);
}

void shl_nccl_abort(shl_nccl *nccl) {
}

shl_status shl_nccl_check_stream(const shl_nccl *nccl, void *stream, shl_error *error) {
    return SHL_OK;
}

shl_status shl_nccl_barrier(shl_nccl *nccl, void *stream, double timeout, shl_error *error) {
    return absent(error);
}

void shl_nccl_close(shl_nccl *nccl, double timeout) {
}

shl_status shl_nccl_version(int *version, shl_error *error) {
    *version = 0;
    return absent(error);
}
