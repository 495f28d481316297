/* The reader of NumPy's .npy files. Nothing in this folder is collective. */
#ifndef CG_NPY_READER_H
#define CG_NPY_READER_H

#include "io/read/format.h"

extern const cg_file_format cg_npy_format;

#endif
