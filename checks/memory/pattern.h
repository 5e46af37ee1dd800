/*
 * What memory should hold, as a pure function of the place. Each block is a small tile, which stays
 * in the first-level cache, XORed with a key for that block: so one fast loop serves every pattern.
 */
#ifndef CHECKS_MEMORY_PATTERN_H
#define CHECKS_MEMORY_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LINE_WORDS 8U
#define LINE_BYTES 64U
#define BLOCK_LINES 64U
#define BLOCK_BYTES 4096U
/* Line n belongs to stripe n % STRIPES. */
#define STRIPES 20U

/* A cache line: the least that a CPU moves to or from RAM. */
struct line {
    _Alignas(LINE_BYTES) uint64_t words[LINE_WORDS];
};

enum pattern_keys {
    KEYS_NONE,
    KEYS_ADDRESS,
    KEYS_RANDOM,
};

struct pattern {
    /* Longer than a block, because a block may begin in any stripe. */
    struct line tile[BLOCK_LINES + STRIPES];
    bool solid; /* it began as one word throughout */
    bool striped;
    enum pattern_keys keys;
    uint64_t origin;        /* the first address, or the seed */
    size_t mirrored_blocks; /* if not 0, this many blocks lie in reverse order */
};

/* Word w of line n is lines[n].words[w] ^ key. */
struct contents {
    const struct line *lines;
    uint64_t key;
    bool uniform; /* all lines are alike */
};

void pattern_solid(struct pattern *pattern, uint64_t word);
/* Each word holds its own address. `start` is aligned to a block. */
void pattern_address(struct pattern *pattern, const void *start);
/* One bit is set, one place higher in each word than in the word before. */
void pattern_walking(struct pattern *pattern, unsigned first_bit);
void pattern_random(struct pattern *pattern, uint64_t seed);

void pattern_invert(struct pattern *pattern);
/* For a solid pattern, and what this function made of one. */
void pattern_invert_except(struct pattern *pattern, unsigned stripe);
/* Reverses the order of the blocks. */
void pattern_mirror(struct pattern *pattern, size_t blocks);

/* Valid for as long as the pattern is unchanged. */
struct contents pattern_block(const struct pattern *pattern, size_t block);

#endif
