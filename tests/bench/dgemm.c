/*
 * The cpu check's peer: prints the GFLOP/s of OpenBLAS's dgemm on one thread, over its CPU time.
 * Start one for each core.
 *
 *   cc -O2 -o dgemm tests/bench/dgemm.c -ldl && ./dgemm [SECONDS [ORDER]]
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    COLUMN_MAJOR = 102,
    NOT_TRANSPOSED = 111,
    LARGEST_ORDER = 16384
};

typedef void dgemm_function(int layout, int transpose_a, int transpose_b, int m, int n, int k,
                            double alpha, const double *a, int a_stride, const double *b,
                            int b_stride, double beta, double *c, int c_stride);

static double thread_seconds(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* `matrices` holds A, B and C. The first product warms up, and is not timed. */
static double measure(dgemm_function *dgemm, double *matrices, int order, double seconds)
{
    size_t elements = (size_t)order * (size_t)order;
    for (size_t i = 0; i < 2 * elements; i++) {
        matrices[i] = drand48() - 0.5;
    }
    double started = 0;
    int products = -1;
    do {
        dgemm(COLUMN_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, order, order, order, 1, matrices, order,
              matrices + elements, order, 0, matrices + 2 * elements, order);
        started = ++products == 0 ? thread_seconds() : started;
    } while (products == 0 || thread_seconds() - started < seconds);
    return 2.0 * order * (double)elements * products / (thread_seconds() - started) / 1e9;
}

int main(int count, char **arguments)
{
    double seconds = count > 1 ? strtod(arguments[1], NULL) : 2;
    long order = count > 2 ? strtol(arguments[2], NULL, 10) : 1536;
    if (count > 3 || !(seconds > 0) || order < 1 || order > LARGEST_ORDER) {
        fprintf(stderr, "usage: dgemm [SECONDS [ORDER]]\n");
        return 2;
    }
    /* The work of further threads would not be on this thread's clock. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    setenv("OMP_NUM_THREADS", "1", 1);
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    dgemm_function *dgemm = library ? (dgemm_function *)dlsym(library, "cblas_dgemm") : NULL;
    char *(*core)(void) = dgemm ? (char *(*)(void))dlsym(library, "openblas_get_corename") : NULL;
    if (core == NULL) {
        fprintf(stderr, "dgemm: %s; install libopenblas0-serial\n", dlerror());
        return 1;
    }
    double *matrices = calloc(3 * (size_t)order * (size_t)order, sizeof *matrices);
    if (matrices == NULL) {
        perror("dgemm");
        return 1;
    }
    /* OpenBLAS falls back to a slow kernel on a CPU that it does not know: the name shows it. */
    printf("{\"gflops\": %.2f, \"order\": %ld, \"kernel\": \"%s\"}\n",
           measure(dgemm, matrices, (int)order, seconds), order, core());
    free(matrices);
    return 0;
}
