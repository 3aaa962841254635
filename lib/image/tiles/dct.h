/* The constants of libjpeg's accurate integer inverse DCT, multiplied out into sums of products.
 * The sums are exact, so any order of adding gives its results. Also those of its colours. */
#pragma once

enum {
    SHL_DCT_ONE = 1 << 13,
    SHL_DCT_COLUMN_SHIFT = 11, /* columns go first, and keep two bits of fraction */
    SHL_DCT_ROW_SHIFT = 18
};

/* Outputs i and 7 - i are even[i] + odd[i] and even[i] - odd[i]. These weigh the inputs 0, 4, 2
 * and 6, and the inputs 1, 3, 5 and 7. */
static const short shl_dct_even[4][4] = {
    {SHL_DCT_ONE, SHL_DCT_ONE, 10703, 4433},
    {SHL_DCT_ONE, -SHL_DCT_ONE, 4433, -10704},
    {SHL_DCT_ONE, -SHL_DCT_ONE, -4433, 10704},
    {SHL_DCT_ONE, SHL_DCT_ONE, -10703, -4433},
};

static const short shl_dct_odd[4][4] = {
    {11363, 9633, 6437, 2260},
    {9633, -2259, -11362, -6436},
    {6437, -11362, 2261, 9633},
    {2260, -6436, 9633, -11363},
};

/* The fractions of libjpeg's YCbCr factors, for 16-bit arithmetic. Rounded products with these
 * equal libjpeg's for all values. */
enum {
    SHL_RED_FROM_CR = 13173,    /* over 2^15, plus 1 */
    SHL_BLUE_FROM_CB = 25297,   /* over 2^15, plus 1 */
    SHL_GREEN_FROM_CB = -22554, /* over 2^16 */
    SHL_GREEN_FROM_CR = 18734   /* over 2^16, less 1 */
};

/* The inverse DCT of four points, in 16 bits: coefficients are first multiplied by 8, and results
 * have 4 bits of fraction. Weights are over 2^15. */
enum {
    SHL_HALF_WEIGHT = 1 << 14,
    SHL_NEAR_WEIGHT = 21407, /* cos(pi / 8) over the root of 2 */
    SHL_FAR_WEIGHT = 8867,   /* the same of 3 pi / 8 */
    SHL_HALVED_BIAS = 128 * 16 + 8
};
