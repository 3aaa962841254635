/* The sessions' virtual file driver. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/size.h"
#include "dataset/hdf5/library/session.h"

typedef struct shl_driver_file {
    H5FD_t library; /* first, as HDF5 requires */
    shl_session *session;
    char *path;
    int fd; /* -1 while other files have the session's descriptors */
    uint64_t size, identity[2];
    haddr_t end;
} file;

static void let_go(file **holder) {
    if (!*holder)
        return;
    close((*holder)->fd);
    (*holder)->fd = -1;
    *holder = NULL;
}

static bool hold_descriptor(file *f) {
    if (f->fd >= 0)
        return true;
    file **holder = &f->session->holders[f->session->hand++ % SHL_SESSION_DESCRIPTORS];
    let_go(holder);
    if (shl_file_open(f->path, &f->fd, &f->size, NULL) != SHL_OK)
        f->fd = -1;
    *holder = f->fd >= 0 ? f : NULL;
    return f->fd >= 0;
}

static void close_descriptor(file *f) {
    for (size_t i = 0; i < SHL_SESSION_DESCRIPTORS; i++)
        if (f->session->holders[i] == f)
            let_go(&f->session->holders[i]);
}

static herr_t close_file(H5FD_t *library) {
    file *f = (file *)library;
    close_descriptor(f);
    free(f->path);
    free(f);
    return 0;
}

/* HDF5 looks for a source in several folders, so only the last try at a name counts. */
static void note_opening(shl_session *session, const char *path, bool succeeded) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (!succeeded && !*session->unopened)
        snprintf(session->unopened, sizeof session->unopened, "%s", name);
    if (succeeded && strcmp(session->unopened, name) == 0)
        *session->unopened = '\0';
}

static H5FD_t *open_file(const char *path, unsigned flags, hid_t access, haddr_t limit) {
    shl_session *const *session = H5Pget_driver_info(access);
    if (!session)
        return NULL;
    file *f = malloc(sizeof *f);
    char *anchored = shl_path_anchor(path);
    if (!f || !anchored) {
        (*session)->io_errno = ENOMEM;
        free(f);
        free(anchored);
        return NULL;
    }
    *f = (file){.session = *session, .path = anchored, .fd = -1};
    struct stat about;
    bool succeeded = hold_descriptor(f) && fstat(f->fd, &about) == 0;
    note_opening(*session, path, succeeded);
    if (!succeeded) {
        close_file(&f->library);
        return NULL;
    }
    f->identity[0] = about.st_dev;
    f->identity[1] = about.st_ino;
    return &f->library;
}

static shl_status read_bytes(file *f, void *to, size_t size, uint64_t address) {
    for (int tries = 0; hold_descriptor(f); close_descriptor(f)) {
        shl_status status = shl_try_read_at(f->fd, to, size, size, address, NULL);
        if (status != SHL_ERR_IO || !shl_should_retry(errno, &tries, SHL_RETRIES, NULL))
            return status;
    }
    return SHL_ERR_IO;
}

/* HDF5 reads metadata ahead, also past the file's end. */
static herr_t read_file(H5FD_t *library, H5FD_mem_t type, hid_t transfer, haddr_t address,
                        size_t size, void *to) {
    file *f = (file *)library;
    if (f->session->spying && type == H5FD_MEM_DRAW) {
        f->session->seen_address = address;
        f->session->seen_size = size;
        return 0;
    }
    size_t present =
        type == H5FD_MEM_DRAW ? size : SHL_MIN(size, f->size - SHL_MIN(address, f->size));
    memset((char *)to + present, 0, size - present);
    shl_status status = read_bytes(f, to, present, address);
    if (status == SHL_ERR_IO)
        f->session->io_errno = errno;
    return status == SHL_OK ? 0 : -1;
}

static herr_t refuse_to_write(H5FD_t *library, H5FD_mem_t type, hid_t transfer, haddr_t address,
                              size_t size, const void *from) {
    return -1;
}

static int compare(const H5FD_t *a, const H5FD_t *b) {
    return memcmp(((const file *)a)->identity, ((const file *)b)->identity, 2 * sizeof(uint64_t));
}

static herr_t query(const H5FD_t *library, unsigned long *features) {
    *features = H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE;
    return 0;
}

static haddr_t get_end(const H5FD_t *library, H5FD_mem_t type) {
    return ((const file *)library)->end;
}

static herr_t set_end(H5FD_t *library, H5FD_mem_t type, haddr_t address) {
    ((file *)library)->end = address;
    return 0;
}

static haddr_t get_size(const H5FD_t *library, H5FD_mem_t type) {
    return ((const file *)library)->size;
}

static void *copy_information(const void *information) {
    void *copy = malloc(sizeof(shl_session *));
    return copy ? memcpy(copy, information, sizeof(shl_session *)) : NULL;
}

static void *get_information(H5FD_t *library) {
    return copy_information(&((file *)library)->session);
}

static herr_t free_information(void *information) {
    free(information);
    return 0;
}

const H5FD_class_t *shl_driver_class(void) {
    static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 0)
        .version = H5FD_CLASS_VERSION,
        .value = 397, /* of those that need no registry */
#endif
        .name = "shardline",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .fapl_size = sizeof(shl_session *),
        .fapl_get = get_information,
        .fapl_copy = copy_information,
        .fapl_free = free_information,
        .open = open_file,
        .close = close_file,
        .cmp = compare,
        .query = query,
        .get_eoa = get_end,
        .set_eoa = set_end,
        .get_eof = get_size,
        .read = read_file,
        .write = refuse_to_write,
        .fl_map = H5FD_FLMAP_DICHOTOMY,
    };
    return &driver;
}
