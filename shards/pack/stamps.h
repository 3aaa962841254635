/* Hashes that tell, without reading the source, whether it would still give the same samples. Files
 * count by their sizes and times. */
#pragma once

#include "dataset/dataset.h"
#include "pack/sample_list.h"

/* 0 if it is not there. */
uint64_t shl_stamp_of_file(const char *path);

/* Its fields and classes, and which arrays those come from. */
uint64_t shl_stamp_of_fields(const shl_sample_list *sample_list);

/* Its name and values, or where those lie. Files that hold many samples do not count. */
uint64_t shl_stamp_of_sample(const shl_sample_list *sample_list, uint64_t index);

uint64_t shl_stamp_of_dataset(const shl_dataset *dataset);
