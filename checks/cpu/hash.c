#include <sodium.h>

#include "checks/cpu/work.h"

#define STEPS 512U

uint64_t cpu_hash_work(unsigned problem)
{
    unsigned char chain[crypto_generichash_blake2b_BYTES_MAX] = {(unsigned char)problem};
    for (unsigned step = 0; step < STEPS; step++) {
        unsigned char narrow[crypto_hash_sha256_BYTES];
        unsigned char wide[crypto_hash_sha512_BYTES];
        /* They fail only for lengths out of range. */
        (void)crypto_hash_sha256(narrow, chain, sizeof chain);
        (void)crypto_hash_sha512(wide, narrow, sizeof narrow);
        (void)crypto_generichash_blake2b(chain, sizeof chain, wide, sizeof wide, NULL, 0);
    }
    uint64_t answer = 0;
    for (size_t i = 0; i < sizeof answer; i++) {
        answer = answer << 8 | chain[i];
    }
    return answer;
}
