/* Products through OpenBLAS. The library is opened on first use, since loading it starts a thread on every core.
 *
 * OpenBLAS maps a large buffer for each of its threads, and tries again for ever if that fails, as it does under
 * ulimit -v. So it is loaded with one thread, and is given more only once their memory is known to be there. */
#include "base/text.h"
#include "kernels/cpu/cpu.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };

#define THREAD_BYTES (144 * CG_MIB) /* a buffer of 128 MiB, and a stack */

typedef void sgemm_function(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *,
                            int);
typedef void dgemm_function(int, int, int, int, int, int, double, const double *, int, const double *, int, double,
                            double *, int);

/* There is one OpenBLAS in a process, and it stays loaded. */
static struct {
    union {
        void *symbol;
        sgemm_function *sgemm;
        dgemm_function *dgemm;
        void (*set_threads)(int);
    } f32, f64, control;
    int threads; /* that have their buffers */
} blas;

static void *open_with_one_thread(cg_error *error) {
    static const char variable[] = "OPENBLAS_NUM_THREADS";
    const char *given = getenv(variable);
    char *before = given ? cg_strdup(error, given) : NULL;
    void *library = NULL;
    if (cg_ok(error) && setenv(variable, "1", true) == 0) {
        library = dlopen(CG_OPENBLAS_PATH, RTLD_NOW);
        library = library ? library : dlopen("libopenblas.so.0", RTLD_NOW);
        if ((before ? setenv(variable, before, true) : unsetenv(variable)) != 0)
            cg_fail(error, "out of host memory");
    }
    free(before);
    return library;
}

static bool load(cg_error *error) {
    void *library = blas.control.symbol ? NULL : open_with_one_thread(error);
    if (library && (blas.f32.symbol = dlsym(library, "cblas_sgemm")) &&
        (blas.f64.symbol = dlsym(library, "cblas_dgemm")))
        blas.control.symbol = dlsym(library, "openblas_set_num_threads");
    if (blas.control.symbol)
        return cg_ok(error);
    const char *why = dlerror();
    return cg_fail(error, "cannot load OpenBLAS (%s); install it or use --kernel tiled", why ? why : "out of memory");
}

static bool can_map(int64_t bytes) {
    void *memory = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED && munmap(memory, (size_t)bytes) == 0;
}

/* Raises blas.threads as far towards `wanted` as memory allows. A product that is too large for the library's short
 * cuts makes it take the buffers now, while the room is still there. */
static void start_threads(int wanted, cg_error *error) {
    enum { SIDE = 192, SIZE = SIDE * SIDE };
    float *zeros = cg_calloc(error, 2 * (int64_t)SIZE, sizeof *zeros);
    while (wanted > blas.threads && !can_map((wanted - blas.threads) * THREAD_BYTES))
        wanted--;
    if (zeros && wanted > blas.threads) {
        blas.control.set_threads(blas.threads = wanted);
        blas.f32.sgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, SIDE, SIDE, SIDE, 1, zeros, SIDE, zeros, SIDE, 0,
                       zeros + SIZE, SIDE);
    }
    free(zeros);
    if (blas.threads == 0)
        cg_fail(error,
                "OpenBLAS needs %s of its own, which this process may not take; raise ulimit -v, lower --memory or use "
                "--kernel tiled",
                cg_bytes_text((double)THREAD_BYTES).text);
}

void cg_cpu_blas_matmul(cg_device *device, const cg_matmul_args *a) {
    if (load(device->error) && blas.threads < device->threads)
        start_threads(device->threads, device->error);
    if (!cg_ok(device->error))
        return;
    const int threads = (int)cg_min(blas.threads, device->threads);
    cg_note_launch(device, "OpenBLAS matmul", "%d threads", threads);
    blas.control.set_threads(threads);
    if (a->type == CGDIST_F32)
        blas.f32.sgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, (int)a->m, (int)a->n, (int)a->k, 1, a->a, (int)a->lda,
                       a->b, (int)a->ldb, a->accumulate, a->c, (int)a->ldc);
    else
        blas.f64.dgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, (int)a->m, (int)a->n, (int)a->k, 1, a->a, (int)a->lda,
                       a->b, (int)a->ldb, a->accumulate, a->c, (int)a->ldc);
}
