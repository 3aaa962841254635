/* Takes the place of the GPU decoder in a build without nvJPEG's header. */
#include "base/error.h"
#include "image/gpu/decoder.h"

static shl_status refuse(shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "this build has no nvJPEG");
}

shl_status shl_gpu_decoder_open(shl_gpu_decoder_setup *setup, shl_gpu_decoder **decoder,
                                const char **name, shl_error *error) {
    return refuse(error);
}

void shl_gpu_decoder_close(shl_gpu_decoder *decoder) {
}

bool shl_gpu_decoder_accepts(shl_gpu_decoder *decoder, int worker, const shl_excerpt *excerpt) {
    return false;
}

shl_status shl_gpu_decoding_start(shl_gpu_decoder *decoder, const shl_gpu_batch *batch,
                                  shl_gpu_decoding **decoding, shl_error *error) {
    return refuse(error);
}

shl_status shl_gpu_decoding_end(shl_gpu_decoding *decoding, const shl_device *device,
                                const shl_finish_args *args, shl_error *error) {
    return refuse(error);
}
