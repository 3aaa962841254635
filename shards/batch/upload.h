/* Confirms a full batch's sources, collates it, sends it to the device, and sums up what it holds.
 */
#pragma once

#include "batch/filler.h"

/* For the one thread that filled the last row. A failure goes into the batch's outcome. */
void shl_batch_upload(shl_batch_data *data, shl_filler *filler);
