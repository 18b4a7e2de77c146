/* Products of a band and a vector. OpenBLAS keeps a vector for each thread in a work area of a fixed size,
 * and writes past its end if they are long. It also makes a call for each line, however short. */
#pragma once

#include "blas/call.h"

/* Whether this is such a product, and too long or too narrow for the library. */
bool qn_band_takes(const QnBlasCall *call);
/* Sums in double precision. */
void qn_band_multiply(const QnBlasCall *call);
