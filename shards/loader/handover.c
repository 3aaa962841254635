/* Sets up the hand-over, for a loader and for each of its slots. */
#include "loader/handover.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "image/options.h"

enum {
    DEFAULT_MAX_SIDE = 640
};

static shl_status check_options(const shl_loader_options *o, shl_error *error) {
    if ((unsigned)o->decode > SHL_DECODE_AUTO)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%d is no shl_decode", o->decode);
    if (!(o->gpu_share >= 0 && o->gpu_share <= 1))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the GPU's share must be from 0 to 1");
    if (o->gpu_max_side < 0 || o->gpu_max_side > SHL_FINISH_MAX_SIDE)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "the GPU decodes sides of up to %d pixels, not %d",
                        SHL_FINISH_MAX_SIDE, o->gpu_max_side);
    return SHL_OK;
}

static shl_status open_decoder(shl_handover *h, const shl_plan *plan, const shl_device *device,
                               const shl_loader_options *o, shl_error *error) {
    if (!plan->decodes_jpeg)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "no JPEG field goes through an image recipe");
    if (plan->transform)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "the transform needs pictures in host memory");
    if (plan->remembers)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "the memory cache needs pictures on the host");
    if (device->kind != SHL_DEVICE_CUDA)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "batches stay on the CPU: %s", device->name);
    shl_dimensions largest = shl_largest_output(&plan->opened_with);
    int side = SHL_MAX(DEFAULT_MAX_SIDE, 2 * SHL_MAX(largest.width, largest.height));
    side = o->gpu_max_side ? o->gpu_max_side : SHL_MIN(side, SHL_FINISH_MAX_SIDE);
    shl_excerpt_limits limits = shl_excerpt_limits_for(plan->limits, side);
    h->setup = (shl_gpu_decoder_setup){device->index, SHL_MAX(o->workers, 1), plan->job_count,
                                       limits, shl_work_layout_for(limits.room, largest)};
    return shl_gpu_decoder_open(&h->setup, &h->decoder, &h->name, error);
}

shl_status shl_handover_open(shl_handover *h, shl_plan *plan, const shl_device *device,
                             const shl_loader_options *o, shl_error *error) {
    SHL_TRY(check_options(o, error));
    h->name = "cpu";
    double share = o->decode == SHL_DECODE_AUTO ? o->gpu_share : o->decode == SHL_DECODE_GPU;
    shl_status status = share > 0 ? open_decoder(h, plan, device, o, &h->reason) : SHL_OK;
    if (status == SHL_ERR_UNSUPPORTED && o->decode == SHL_DECODE_GPU)
        return SHL_FAIL(error, SHL_ERR_DEVICE, "cannot decode on the GPU: %s", h->reason.message);
    /* A decoder that is there but fails is no reason to fall back without a word. */
    if (status != SHL_OK && status != SHL_ERR_UNSUPPORTED)
        return shl_error_copy(error, &h->reason);
    h->share = status == SHL_OK ? share : 0;
    plan->gpu_decodes = h->share > 0;
    /* Bytes are as small as they get, and a transform must see the finished row. */
    plan->gpu_finishes = plan->gpu_decodes || (plan->renders && device->kind == SHL_DEVICE_CUDA &&
                                               plan->image.dtype != SHL_U8 && !plan->transform);
    return SHL_OK;
}

void shl_handover_close(shl_handover *h) {
    shl_gpu_decoder_close(h->decoder);
}

/* Multiples of the golden ratio spread evenly, so that neighbouring ids too are shared out. */
bool shl_handover_offers(const shl_handover *h, uint64_t id) {
    return (double)(id * SHL_GOLDEN_RATIO >> 11) * 0x1p-53 < h->share;
}

shl_status shl_parcel_init(shl_parcel *p, const shl_handover *h, const shl_plan *plan,
                           shl_error *error) {
    if (!plan->gpu_finishes)
        return SHL_OK;
    size_t count = plan->job_count + 1, stream_size = h->setup.limits.size;
    p->views = calloc(count, sizeof *p->views);
    p->excerpts = calloc(count, sizeof *p->excerpts);
    p->streams = calloc(count, stream_size + 1);
    if (!p->views || !p->excerpts || !p->streams)
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        p->excerpts[i].data = p->streams + i * stream_size;
    return SHL_OK;
}

void shl_parcel_free(shl_parcel *p) {
    free(p->views);
    free(p->excerpts);
    free(p->streams);
}

void shl_parcel_clear(shl_parcel *p, const shl_plan *plan, uint8_t *buffer) {
    if (!plan->gpu_finishes)
        return;
    p->canvases = 0;
    p->is_sent = false;
    memset(shl_plan_jobs(plan, buffer), 0, plan->job_count * sizeof(shl_finish_job));
}
