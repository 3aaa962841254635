/* When shl_abort calls MPI_Abort. */
#pragma once

/* The seconds to wait first, given the fraction of its second that the wall clock shows. */
double shl_abort_delay(double into_second);
