/* netCDF's dimensions, which are HDF5's dimension scales. */
#pragma once

#include "dataset/hdf5/session.h"

/* Whether a dataset only stands for a dimension, and is no variable. */
bool shl_h5_is_placeholder(shl_session *session, hid_t dataset);

/* Whether it is a dimension's own dataset, with or without values. */
bool shl_h5_is_scale(shl_session *session, hid_t dataset);

/* Each axis's scale, or 0. A scale is that of its own first axis. */
void shl_h5_find_scales(shl_session *session, hid_t dataset, int rank, hobj_ref_t *scales);

/* Tells a scale from all others, of any file. */
uint64_t shl_h5_scale_key(shl_session *session, hid_t dataset, hobj_ref_t scale);

/* An unlimited dimension is as long as its longest variable. 0 unless the scale is netCDF's. */
uint64_t shl_h5_dimension_length(shl_session *session, hid_t dataset, hobj_ref_t scale);

/* The name under which the dataset's group, or one around that, holds the scale; or "". */
void shl_h5_name_scale(hid_t dataset, hobj_ref_t scale, char *name, size_t capacity);
