/* Reads what a dataset's numbers and axes stand for. Each function replaces `to` with an
 * shl_meaning, or empties it if the file says nothing. */
#pragma once

#include "dataset/hdf5/opened.h"
#include "dataset/meaning.h"

/* Their units, and the names of an enum or of CF's flags. */
void shl_read_meaning_of_values(shl_opened *opened, shl_bytes *to);

/* Of the axis's scale, or else of its label. */
void shl_read_meaning_of_axis(shl_opened *opened, int axis, shl_bytes *to);

/* The time among its "coordinates" that is no dimension's, as in a file of one step. */
void shl_read_meaning_of_time(shl_opened *opened, shl_bytes *to);
