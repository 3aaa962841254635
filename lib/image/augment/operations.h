/* Single changes to a canvas, each as torchvision's of the same name makes it on bytes. */
#pragma once

#include "image/augment/canvas.h"

/* The first fourteen are those of RandAugment and TrivialAugment. */
typedef enum shl_operation {
    SHL_IDENTITY,
    SHL_SHEAR_X, /* by this many pixels per row, from the top left */
    SHL_SHEAR_Y,
    SHL_TRANSLATE_X, /* by this many pixels */
    SHL_TRANSLATE_Y,
    SHL_ROTATE,     /* by this many degrees, anticlockwise */
    SHL_BRIGHTNESS, /* these four by a factor, where 1 changes nothing */
    SHL_SATURATION,
    SHL_CONTRAST,
    SHL_SHARPNESS,
    SHL_POSTERISE, /* to this many bits */
    SHL_SOLARISE,  /* from this value up */
    SHL_AUTOCONTRAST,
    SHL_EQUALISE,
    SHL_HUE, /* by this many turns */
    SHL_GREY
} shl_operation;

enum {
    SHL_POLICY_OPERATIONS = SHL_EQUALISE + 1
};

/* `scratch` holds another canvas of the same size. Moved pixels come from the nearest, or are
 * black. */
void shl_operate(const shl_kernels *kernels, shl_canvas *canvas, uint8_t *scratch,
                 shl_operation operation, double amount);
