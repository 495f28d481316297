/* Plain file calls that go on after interruptions and short counts. They give 0 or an errno value. */
#ifndef CG_FILES_H
#define CG_FILES_H

#include "base/base.h"

int cg_read_at(int descriptor, void *data, int64_t bytes, int64_t offset); /* ENODATA at the end of the file */
int cg_read_file_at(const char *path, void *data, int64_t bytes, int64_t offset);
int cg_write_at(int descriptor, const void *data, int64_t bytes, int64_t offset);

/* Fills `head` with the start of a file, padded with zeros. Gives the number of bytes, or minus an errno value. */
int64_t cg_read_head(const char *path, char *head, int64_t size);

#endif
