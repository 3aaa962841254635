/* What tests may ask of the stand-ins for CUDA, NCCL and nvJPEG.
 *
 * They take the worst that the real libraries' contracts allow. Every stream runs on a thread of
 * its own, late; a copy poisons its destination before it reads its source; device memory faults
 * when the host touches it; and a call that breaks a rule aborts the test.
 *
 * STANDIN_GPUS is the number of visible GPUs (default 2), and STANDIN_FIRST_GPU the physical
 * number of the first. STANDIN_NCCL_STALL names a rank whose all-reduces stop arriving.
 * STANDIN_NCCL_FAIL names one whose set-up fails, while the others wait for it.
 * With STANDIN_JPEG_ENGINE=0 the GPU has no JPEG engine, and nvJPEG then decodes no regions.
 * With STANDIN_JPEG_FAULT=1 the engine ignores regions, and with 2 pictures, but reports success.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include <cuda_runtime_api.h>

/* Runs a "kernel" on the stream's thread. */
void standin_launch(cudaStream_t stream, void (*kernel)(void *), void *argument);

/* Holds the stream up until `released` is set. */
void standin_stall(cudaStream_t stream, atomic_bool *released);

/* What cudaStreamPerThread means on a thread of NCCL's. */
cudaStream_t standin_other_threads_stream(void);

/* Where a kernel finds the memory behind a device pointer. */
void *standin_resolve(const void *device_pointer);

bool standin_is_pinned(const void *host_pointer);

/* Allocations, events and streams that have not been freed. */
int standin_live_objects(void);

/* What has happened so far. A test may reset any of them. */
typedef struct standin_tally {
    atomic_size_t allocations, uploaded_bytes, launches, jpeg_batches, jpeg_pixels, nccl_aborts;
    atomic_size_t most_blocks;   /* of a launch; the GPU has 132 multiprocessors */
    atomic_size_t jpegs_on_host; /* which nvJPEG has Huffman-decoded on its caller's thread */
    atomic_size_t nccl_channels; /* of about 12 MiB each */
} standin_tally;

standin_tally *standin_counts(void);

/* Has nvJPEG fail on pictures whose size is a multiple of `every`, unless that is 0, and want
 * `appetite` times the usual memory. */
void standin_upset_nvjpeg(size_t every, size_t appetite);

/* A bit per GPU on which a context was made. */
unsigned standin_contexts(void);

/* While set, the host captures a graph in global mode. */
void standin_set_capturing(bool capturing);

/* Makes the n-th creation of an object from now fail. Returns whether the last such was reached. */
bool standin_fail_creation(int n);

__attribute__((noreturn)) void standin_violation(const char *rule);

/* The physical number of the calling thread's GPU. */
int standin_physical_gpu(void);
