/* Files, types and attributes in HDF5. */
#include "write/hdf5_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

enum {
    METADATA_ROOM = 1 << 18
};

hid_t shl_h5_check(shl_h5 *h5, hid_t result) {
    if (result < 0 && !h5->failed) {
        h5->failed = true;
        h5->cause = shl_h5_last_cause();
    }
    return result;
}

shl_status shl_h5_status(const shl_h5 *h5, const char *path, shl_error *error) {
    return h5->failed ? SHL_FAIL(error, SHL_ERR_IO, "%s: cannot write: %s", path, h5->cause.text)
                      : SHL_OK;
}

static void fail_with_errno(shl_h5 *h5) {
    char buffer[128];
    if (!h5->failed)
        snprintf(h5->cause.text, sizeof h5->cause.text, "%s",
                 strerror_r(errno, buffer, sizeof buffer));
    h5->failed = true;
}

bool shl_h5_make_room(shl_h5 *h5, uint64_t size) {
    hsize_t used = 0;
    if (h5->file >= 0)
        H5Fget_filesize(h5->file, &used);
    bool full = !h5->failed &&
                fallocate(h5->fd, 0, (off_t)used, (off_t)(size + METADATA_ROOM)) != 0 &&
                (errno == ENOSPC || errno == EDQUOT || errno == EFBIG);
    if (full)
        fail_with_errno(h5);
    return !h5->failed;
}

void shl_h5_create(shl_h5 *h5, const char *path) {
    *h5 = (shl_h5){.file = -1, .links = -1, .fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)};
    if (h5->fd < 0)
        fail_with_errno(h5);
    if (!shl_h5_make_room(h5, 0))
        return;
    h5->links = shl_h5_check(h5, H5Pcreate(H5P_LINK_CREATE));
    shl_h5_check(h5, H5Pset_create_intermediate_group(h5->links, 1));
    shl_h5_check(h5, H5Pset_char_encoding(h5->links, H5T_CSET_UTF8));
    hid_t access = shl_h5_check(h5, H5Pcreate(H5P_FILE_ACCESS));
    shl_h5_check(h5, H5Pset_fapl_sec2(access));
    shl_h5_check(h5, H5Pset_alignment(access, 1 << 16, 4096)); /* large datasets start on a page */
#if H5_VERSION_GE(1, 10, 7) && !(H5_VERS_MINOR == 12 && H5_VERS_RELEASE == 0)
    shl_h5_check(h5, H5Pset_file_locking(access, false, true)); /* Lustre often has no flock */
#endif
    h5->file = shl_h5_check(h5, H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    H5Pclose(access);
    shl_h5_make_room(h5, 0); /* again, since creating gave it back */
}

void shl_h5_close(shl_h5 *h5) {
    hsize_t used = 0;
    H5Pclose(h5->links);
    shl_h5_check(h5, H5Fflush(h5->file, H5F_SCOPE_LOCAL));
    shl_h5_check(h5, H5Fget_filesize(h5->file, &used));
    shl_h5_check(h5, H5Fclose(h5->file));
    if (h5->fd < 0)
        return;
    if (!h5->failed && ftruncate(h5->fd, (off_t)used) != 0)
        fail_with_errno(h5);
    close(h5->fd);
}

static hid_t short_float(shl_h5 *h5, size_t exponent_bits) {
    size_t fraction_bits = 15 - exponent_bits;
    hid_t type = shl_h5_check(h5, H5Tcopy(H5T_IEEE_F32LE));
    shl_h5_check(h5, H5Tset_fields(type, 15, fraction_bits, exponent_bits, 0, fraction_bits));
    shl_h5_check(h5, H5Tset_size(type, 2));
    shl_h5_check(h5, H5Tset_ebias(type, ((size_t)1 << (exponent_bits - 1)) - 1));
    return type;
}

static hid_t boolean(shl_h5 *h5) {
    const int8_t no = 0, yes = 1;
    hid_t type = shl_h5_check(h5, H5Tenum_create(H5T_STD_I8LE));
    shl_h5_check(h5, H5Tenum_insert(type, "FALSE", &no));
    shl_h5_check(h5, H5Tenum_insert(type, "TRUE", &yes));
    return type;
}

static hid_t complex_pair(shl_h5 *h5, hid_t part, size_t part_size) {
    hid_t type = shl_h5_check(h5, H5Tcreate(H5T_COMPOUND, 2 * part_size));
    shl_h5_check(h5, H5Tinsert(type, "r", 0, part));
    shl_h5_check(h5, H5Tinsert(type, "i", part_size, part));
    return type;
}

hid_t shl_h5_type(shl_h5 *h5, shl_dtype dtype) {
    const hid_t plain[] = {
        [SHL_U8] = H5T_STD_U8LE,    [SHL_I8] = H5T_STD_I8LE,   [SHL_U16] = H5T_STD_U16LE,
        [SHL_I16] = H5T_STD_I16LE,  [SHL_U32] = H5T_STD_U32LE, [SHL_I32] = H5T_STD_I32LE,
        [SHL_U64] = H5T_STD_U64LE,  [SHL_I64] = H5T_STD_I64LE, [SHL_F32] = H5T_IEEE_F32LE,
        [SHL_F64] = H5T_IEEE_F64LE,
    };
    switch (dtype) {
    case SHL_F16:
        return short_float(h5, 5);
    case SHL_BF16:
        return short_float(h5, 8);
    case SHL_BOOL:
        return boolean(h5);
    case SHL_C64:
        return complex_pair(h5, H5T_IEEE_F32LE, 4);
    case SHL_C128:
        return complex_pair(h5, H5T_IEEE_F64LE, 8);
    default:
        return shl_h5_check(h5, H5Tcopy(plain[dtype]));
    }
}

hid_t shl_h5_text_type(shl_h5 *h5) {
    hid_t type = shl_h5_check(h5, H5Tcopy(H5T_C_S1));
    shl_h5_check(h5, H5Tset_size(type, H5T_VARIABLE));
    shl_h5_check(h5, H5Tset_cset(type, H5T_CSET_UTF8));
    return type;
}

hid_t shl_h5_dataset(shl_h5 *h5, const char *name, hid_t type, hid_t space, hid_t properties) {
    shl_h5_check(h5, H5Pset_obj_track_times(properties, false));
    hid_t dataset = shl_h5_check(
        h5, H5Dcreate2(h5->file, name, type, space, h5->links, properties, H5P_DEFAULT));
    H5Tclose(type);
    H5Sclose(space);
    H5Pclose(properties);
    return dataset;
}

static void set_attribute(shl_h5 *h5, hid_t object, const char *name, hid_t type,
                          const void *value) {
    hid_t space = shl_h5_check(h5, H5Screate(H5S_SCALAR));
    hid_t attribute =
        shl_h5_check(h5, H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    shl_h5_check(h5, H5Awrite(attribute, type, value));
    H5Aclose(attribute);
    H5Sclose(space);
    H5Tclose(type);
}

void shl_h5_set_number(shl_h5 *h5, hid_t object, const char *name, uint64_t value) {
    set_attribute(h5, object, name, shl_h5_type(h5, SHL_U64), &value);
}

void shl_h5_set_text(shl_h5 *h5, hid_t object, const char *name, const char *text) {
    set_attribute(h5, object, name, shl_h5_text_type(h5), &text);
}
