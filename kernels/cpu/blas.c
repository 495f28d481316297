/* Products through OpenBLAS. The library is opened on first use, since loading it starts a thread on every core. */
#include "kernels/cpu/cpu.h"

#include <dlfcn.h>

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };

typedef void sgemm_function(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *,
                            int);
typedef void dgemm_function(int, int, int, int, int, int, double, const double *, int, const double *, int, double,
                            double *, int);

void cg_cpu_blas_matmul(cg_device *device, const cg_matmul_args *a) {
    void *library = dlopen(CG_OPENBLAS_PATH, RTLD_NOW | RTLD_NODELETE);
    if (!library)
        library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NODELETE);
    union {
        void *symbol;
        sgemm_function *sgemm;
        dgemm_function *dgemm;
        void (*set_threads)(int);
    } gemm = {NULL}, control = {NULL};
    if (library) {
        gemm.symbol = dlsym(library, a->type == CGDIST_F32 ? "cblas_sgemm" : "cblas_dgemm");
        control.symbol = dlsym(library, "openblas_set_num_threads");
    }
    if (!gemm.symbol || !control.symbol) {
        cg_fail(device->error, "cannot load OpenBLAS (%s); install it or use --kernel tiled", dlerror());
    } else {
        cg_note_launch(device, "OpenBLAS matmul", "%d threads", device->threads);
        control.set_threads(device->threads);
        if (a->type == CGDIST_F32)
            gemm.sgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, (int)a->m, (int)a->n, (int)a->k, 1, a->a, (int)a->lda,
                       a->b, (int)a->ldb, a->accumulate, a->c, (int)a->ldc);
        else
            gemm.dgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, (int)a->m, (int)a->n, (int)a->k, 1, a->a, (int)a->lda,
                       a->b, (int)a->ldb, a->accumulate, a->c, (int)a->ldc);
    }
    if (library && dlclose(library) != 0)
        cg_fail(device->error, "cannot let go of OpenBLAS: %s", dlerror());
}
