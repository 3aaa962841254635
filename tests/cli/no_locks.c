/* Preloaded into the command: a file system without flock, as Lustre is by default. */
#include <errno.h>
#include <sys/file.h>

int flock(int fd, int operation) {
    errno = ENOLCK;
    return -1;
}
