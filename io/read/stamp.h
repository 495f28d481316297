/* The files that an array's values come from, and whether they are still as they were. */
#ifndef CG_STAMP_H
#define CG_STAMP_H

#include "base/base.h"

#include <sys/stat.h>

/* A file by identity, whatever its name. */
typedef struct {
    dev_t device;
    ino_t inode;
} cg_file_id;

static inline bool cg_same_file(cg_file_id a, cg_file_id b) {
    return a.device == b.device && a.inode == b.inode;
}

typedef struct {
    cg_file_id id;
    char *path;                            /* absolute and owned; NULL where it could not be found */
    bool held;                             /* it stays open, so its values outlast the loss of its name */
    uint64_t contents, touched, ownership; /* hashes of its size and mtime, its ctime, and what else moves that */
    struct cg_dataset *reader;
} cg_file;

/* Notes the file at `path`, whose status is given, as it is now. */
void cg_stamp_file(cg_file *file, const char *path, const struct stat *status);

bool cg_file_changed(const cg_file *file);

#endif
