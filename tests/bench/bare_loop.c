/*
 * The memory check's ceiling: pinned threads invert their shares of a huge-page mapping in place,
 * with AVX2, and check nothing. Prints the bytes read plus written in a second.
 *
 *   cc -O2 -D_GNU_SOURCE -pthread -o bare_loop tests/bench/bare_loop.c
 *   ./bare_loop [SECONDS [MEBIBYTES [THREADS]]]
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum {
    MEBIBYTE = 1 << 20,
    HUGE_PAGE = 2 * MEBIBYTE,
    MOST_MEBIBYTES = 1 << 24,
    MOST_THREADS = 1024
};

typedef uint64_t vector __attribute__((vector_size(32)));

struct share {
    pthread_t thread;
    pthread_barrier_t *ready;
    size_t cpu, bytes;
    double seconds;
    double rate; /* stays 0 without memory */
};

static double now(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((target("avx2"))) static void invert(volatile vector *memory, size_t count)
{
    for (size_t i = 0; i < count; i += 2) {
        vector low = memory[i];
        vector high = memory[i + 1];
        memory[i] = ~low;
        memory[i + 1] = ~high;
    }
}

static void *run(void *context)
{
    struct share *share = context;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(share->cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    vector *memory = aligned_alloc(HUGE_PAGE, share->bytes);
    if (memory != NULL) {
        madvise(memory, share->bytes, MADV_HUGEPAGE);
        memset(memory, 1, share->bytes);
    }
    pthread_barrier_wait(share->ready);
    double started = now();
    for (unsigned sweeps = 1; memory != NULL && now() - started < share->seconds; sweeps++) {
        invert(memory, share->bytes / sizeof(vector));
        share->rate = 2.0 * (double)share->bytes * sweeps / (now() - started);
    }
    free(memory);
    return NULL;
}

/* The sum of the threads' rates; 0 on error. */
static double measure(struct share model, size_t threads)
{
    static struct share shares[MOST_THREADS];
    static pthread_barrier_t ready;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
        pthread_barrier_init(&ready, NULL, (unsigned)threads) != 0) {
        return 0;
    }
    model.ready = &ready;
    for (size_t i = 0; i < threads; i++, model.cpu++) {
        while (!CPU_ISSET(model.cpu, &allowed)) {
            model.cpu = (model.cpu + 1) % CPU_SETSIZE;
        }
        shares[i] = model;
        if (pthread_create(&shares[i].thread, NULL, run, &shares[i]) != 0) {
            return 0;
        }
    }
    double rate = 0;
    for (size_t i = 0; i < threads; i++) {
        if (pthread_join(shares[i].thread, NULL) != 0 || shares[i].rate <= 0) {
            return 0;
        }
        rate += shares[i].rate;
    }
    return rate;
}

int main(int count, char **arguments)
{
    double seconds = count > 1 ? strtod(arguments[1], NULL) : 5;
    long mebibytes = count > 2 ? strtol(arguments[2], NULL, 10) : 2048;
    long threads = count > 3 ? strtol(arguments[3], NULL, 10) : 2;
    if (count > 4 || !(seconds > 0) || threads < 1 || threads > MOST_THREADS ||
        mebibytes < 2 * threads || mebibytes > MOST_MEBIBYTES) {
        fprintf(stderr, "usage: bare_loop [SECONDS [MEBIBYTES [THREADS]]]\n");
        return 2;
    }
    if (!__builtin_cpu_supports("avx2")) {
        fprintf(stderr, "bare_loop: this CPU has no AVX2\n");
        return 1;
    }
    size_t bytes = (size_t)(mebibytes / threads / 2) * HUGE_PAGE;
    double rate = measure((struct share){.bytes = bytes, .seconds = seconds}, (size_t)threads);
    if (rate <= 0) {
        fprintf(stderr, "bare_loop: cannot get the memory or the threads\n");
        return 1;
    }
    printf("{\"traffic_bytes_per_second\": %.0f}\n", rate);
    return 0;
}
