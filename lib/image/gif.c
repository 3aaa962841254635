/* A GIF's first frame, through giflib. */
#include <string.h>

#include <gif_lib.h>

#include "base/error.h"
#include "base/size.h"
#include "image/bitmap.h"

static int read_bytes(GifFileType *gif, GifByteType *to, int wanted) {
    shl_value *rest = gif->UserData;
    size_t size = SHL_MIN((size_t)wanted, rest->size);
    memcpy(to, rest->data, size);
    *rest = (shl_value){(const uint8_t *)rest->data + size, rest->size - size};
    return (int)size;
}

static shl_status refuse(int code, shl_error *error) {
    if (code == D_GIF_ERR_NOT_ENOUGH_MEM)
        return SHL_FAIL_MEMORY(error);
    return SHL_FAIL(error, SHL_ERR_DATA, "bad GIF: %s",
                    code == D_GIF_ERR_READ_FAILED ? "it is cut short"
                    : GifErrorString(code)        ? GifErrorString(code)
                                                  : "it has no frame");
}

/* What the frame leaves of the screen has its clear colour, as in Pillow. */
static bool find_frame(GifFileType *gif, int *background) {
    for (GifRecordType type;
         DGifGetRecordType(gif, &type) == GIF_OK && type != TERMINATE_RECORD_TYPE;) {
        if (type == IMAGE_DESC_RECORD_TYPE)
            return DGifGetImageHeader(gif) == GIF_OK;
        int code;
        GifByteType *block;
        GraphicsControlBlock control;
        if (DGifGetExtension(gif, &code, &block) != GIF_OK)
            return false;
        if (code == GRAPHICS_EXT_FUNC_CODE && block &&
            DGifExtensionToGCB(*block, block + 1, &control) == GIF_OK)
            *background = SHL_MAX(control.TransparentColor, 0);
        while (block)
            if (DGifGetExtensionNext(gif, &block) != GIF_OK)
                return false;
    }
    return false;
}

static bool read_indices(GifFileType *gif, uint8_t *screen, size_t width) {
    static const int passes[][2] = {{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}};
    const GifImageDesc *frame = &gif->Image;
    for (int pass = frame->Interlace; pass < (frame->Interlace ? 5 : 1) && frame->Width > 0; pass++)
        for (int y = passes[pass][0]; y < frame->Height; y += passes[pass][1])
            if (DGifGetLine(gif, screen + (size_t)(frame->Top + y) * width + frame->Left,
                            frame->Width) != GIF_OK)
                return false;
    return true;
}

/* The indices take the last third of the pixels' room, and become colours from the front. */
static shl_status read_picture(GifFileType *gif, shl_bitmap *bitmap, shl_crop region,
                               shl_error *error) {
    int background = 0;
    if (!find_frame(gif, &background))
        return refuse(gif->Error, error);
    const GifImageDesc *frame = &gif->Image;
    SHL_TRY(shl_bitmap_describe(bitmap, (uint32_t)SHL_MAX(gif->SWidth, frame->Left + frame->Width),
                                (uint32_t)SHL_MAX(gif->SHeight, frame->Top + frame->Height),
                                shl_colour_form(SHL_U8, 3), error));
    if (region.height == 0)
        return SHL_OK;
    SHL_TRY(shl_bitmap_reserve(bitmap, error));
    size_t count = (size_t)bitmap->dims.width * (size_t)bitmap->dims.height;
    uint8_t *indices = memset(bitmap->pixels.data + 2 * count, background, count), palette[256][3];
    if (!read_indices(gif, indices, (size_t)bitmap->dims.width))
        return refuse(gif->Error, error);
    const ColorMapObject *map = frame->ColorMap ? frame->ColorMap : gif->SColorMap;
    for (int i = 0; i < 256; i++)
        if (map && i < map->ColorCount)
            memcpy(palette[i], &map->Colors[i], 3);
        else
            memset(palette[i], map ? 0 : i, 3);
    for (size_t i = 0; i < count; i++)
        memcpy(bitmap->pixels.data + 3 * i, palette[indices[i]], 3);
    return SHL_OK;
}

shl_status shl_gif_decode(shl_bitmap *bitmap, shl_value file, shl_crop region, shl_error *error) {
    int code = 0;
    GifFileType *gif = DGifOpen(&file, read_bytes, &code);
    if (!gif)
        return refuse(code, error);
    shl_status status = read_picture(gif, bitmap, region, error);
    DGifCloseFile(gif, &code);
    return status;
}
