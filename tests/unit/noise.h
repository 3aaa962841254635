/* A dataset that is large enough for storage to matter. Its one field, "noise", has from half of
 * `size` bytes to all, which are a function of the sample's id. */
#pragma once

#include "support.h"

void write_noise(const char *path, uint64_t samples, uint64_t size, uint64_t shard_size);

/* `storage` may be NULL. */
shl_loader *open_noise(const char *path, const shl_storage_options *storage, const setup *s);

/* Takes one batch, checks it on its device, and adds its traffic. */
shl_status take_noise(shl_loader *loader, shl_traffic *traffic);

/* The same for the rest of an epoch. */
shl_traffic take_noise_epoch(shl_loader *loader);
