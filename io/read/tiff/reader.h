/* The reader of TIFF stacks. Nothing in this folder is collective. A build without libtiff has absent.c alone. */
#ifndef CG_TIFF_READER_H
#define CG_TIFF_READER_H

#include "io/read/format.h"

extern const cg_file_format cg_tiff_format;

#endif
