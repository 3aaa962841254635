/* bare_pread FILE OFFSET ROW_BYTES ROWS THREADS BATCH [OUTPUT_BYTES]: prints the rows a second that
 * threads get from nothing but pread, in a shuffled order, each into a batch of its own. With the
 * last, rows are read into scratch, and that much of the batch is only set. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "sampler/permutation.h"

enum {
    EPOCHS = 3
};

static int fd;
static size_t offset, row_bytes, rows, threads, batch, output_bytes;

typedef struct share {
    pthread_t thread;
    const size_t *order;
    size_t count;
    char *memory, *scratch;
} share;

static void *read_share(void *argument) {
    const share *s = argument;
    for (size_t i = 0; i < EPOCHS * s->count; i++) {
        char *row = s->memory + i % batch * (output_bytes ? output_bytes : row_bytes);
        if (pread(fd, output_bytes ? s->scratch : row, row_bytes,
                  (off_t)(offset + s->order[i % s->count] * row_bytes)) != (ssize_t)row_bytes)
            exit(EXIT_FAILURE);
        memset(row, 1, output_bytes);
    }
    return NULL;
}

int main(int argc, char **argv) {
    size_t *const numbers[] = {&offset, &row_bytes, &rows, &threads, &batch, &output_bytes};
    share shares[64];
    if (argc < 7 || argc > 8 || (fd = open(argv[1], O_RDONLY)) < 0)
        return EXIT_FAILURE;
    for (int i = 0; i < argc - 2; i++)
        *numbers[i] = strtoull(argv[i + 2], NULL, 10);
    if (threads < 1 || threads > 64 || rows < 1)
        return EXIT_FAILURE;
    size_t *order = calloc(rows, sizeof *order);
    shl_permutation shuffle = shl_permutation_make(rows, 1);
    for (size_t i = 0; i < rows; i++)
        order[i] = shl_permutation_at(&shuffle, i);
    for (size_t i = 0; i < threads; i++) {
        size_t size = batch * (output_bytes ? output_bytes : row_bytes) + row_bytes;
        char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(memory, size, MADV_HUGEPAGE);
        shares[i] = (share){.order = order + i * (rows / threads),
                            rows / threads,
                            memset(memory, 0, size),
                            memory + size - row_bytes};
    }
    double start = shl_now();
    for (size_t i = 0; i < threads; i++)
        pthread_create(&shares[i].thread, NULL, read_share, &shares[i]);
    for (size_t i = 0; i < threads; i++)
        pthread_join(shares[i].thread, NULL);
    printf("%f\n", (double)(EPOCHS * (rows - rows % threads)) / (shl_now() - start));
    free(order);
    return EXIT_SUCCESS;
}
