#include "lib/stamp.h"

#include <string.h>

/*
 * A unit is 64 words. Word 0 is a hash of the stamp, its key. Words 1 to 3 are the stamp's fields,
 * masked by values derived from the key, so that a reader can unmask them and confirm the hash.
 * The rest is the XOR of two arithmetic sequences whose starts and strides derive from the key:
 * two additions a vector, with no word repeated within or between units.
 */
typedef uint64_t lanes __attribute__((vector_size(16)));

enum {
    HEADER_WORDS = 4,
    UNIT_VECTORS = STAMP_UNIT / sizeof(lanes),
    HEADER_VECTORS = HEADER_WORDS * sizeof(uint64_t) / sizeof(lanes),
    FEW_BITS = 64, /* unrelated data differs in half of its bits: 256 in just one cache line */
    TORN_BYTES = 16,
};

struct generator {
    lanes header[HEADER_VECTORS];
    lanes first, second, first_stride, second_stride;
};

static uint64_t device_and_pair(struct stamp stamp)
{
    return (uint64_t)stamp.device << 32 | stamp.pass >> 1;
}

static uint64_t stream_seed(struct stamp stamp)
{
    return mix64(mix64(stamp.run + UINT64_C(0x9e3779b97f4a7c15)) ^ device_and_pair(stamp));
}

static inline uint64_t derive(uint64_t key, unsigned index)
{
    static const uint64_t multipliers[] = {
        UINT64_C(0xd6e8feb86659fd93), UINT64_C(0xa0761d6478bd642f), UINT64_C(0xe7037ed1a0b428db),
        UINT64_C(0x8ebc6af09c88c6e3), UINT64_C(0x589965cc75374cc3), UINT64_C(0xc2b2ae3d27d4eb4f),
        UINT64_C(0x9fb21c651e98df25),
    };
    uint64_t product = key * multipliers[index];
    return product ^ product >> 32;
}

static inline struct generator generator_for(struct stamp stamp, uint64_t seed)
{
    uint64_t key = mix64(seed + stamp.address);
    uint64_t flip = stamp.pass & 1 ? UINT64_MAX : 0;
    uint64_t a = derive(key, 3);
    uint64_t b = derive(key, 4);
    uint64_t a_stride = derive(key, 5) | 1;
    uint64_t b_stride = derive(key, 6) | 1;
    /* The complement of an arithmetic sequence is one too, so an odd pass costs nothing more. */
    a ^= flip;
    a_stride = (a_stride ^ flip) - flip;
    return (struct generator){
        .header = {{key ^ flip, derive(key, 0) ^ stamp.run ^ flip},
                   {derive(key, 1) ^ device_and_pair(stamp) ^ flip,
                    derive(key, 2) ^ stamp.address ^ flip}},
        .first = {a, a + a_stride},
        .second = {b, b + b_stride},
        .first_stride = {2 * a_stride, 2 * a_stride},
        .second_stride = {2 * b_stride, 2 * b_stride},
    };
}

static inline lanes generate(struct generator *generator, size_t index)
{
    if (index < HEADER_VECTORS) {
        return generator->header[index];
    }
    generator->first += generator->first_stride;
    generator->second += generator->second_stride;
    return generator->first ^ generator->second;
}

void stamp_fill(void *data, size_t size, struct stamp first)
{
    uint64_t seed = stream_seed(first);
    for (size_t at = 0; at < size; at += STAMP_UNIT, first.address += STAMP_UNIT) {
        struct generator generator = generator_for(first, seed);
#pragma GCC unroll 32
        for (size_t i = 0; i < UNIT_VECTORS; i++) {
            lanes value = generate(&generator, i);
            memcpy((char *)data + at + i * sizeof value, &value, sizeof value);
        }
    }
}

size_t stamp_find_mismatch(const void *data, size_t size, struct stamp first)
{
    uint64_t seed = stream_seed(first);
    for (size_t at = 0; at < size; at += STAMP_UNIT, first.address += STAMP_UNIT) {
        struct generator generator = generator_for(first, seed);
        lanes wrong = {0, 0};
#pragma GCC unroll 32
        for (size_t i = 0; i < UNIT_VECTORS; i++) {
            lanes value;
            memcpy(&value, (const char *)data + at + i * sizeof value, sizeof value);
            wrong |= value ^ generate(&generator, i);
        }
        if ((wrong[0] | wrong[1]) != 0) {
            return at;
        }
    }
    return size;
}

bool stamp_read(const void *unit, struct stamp *stamp)
{
    uint64_t words[HEADER_WORDS];
    memcpy(words, unit, sizeof words);
    for (uint32_t odd = 0; odd <= 1; odd++) {
        uint64_t flip = odd ? UINT64_MAX : 0;
        uint64_t key = words[0] ^ flip;
        uint64_t packed = words[2] ^ flip ^ derive(key, 1);
        struct stamp found = {
            .run = words[1] ^ flip ^ derive(key, 0),
            .device = (uint32_t)(packed >> 32),
            .pass = (uint32_t)packed << 1 | odd,
            .address = words[3] ^ flip ^ derive(key, 2),
        };
        if (device_and_pair(found) == packed && mix64(stream_seed(found) + found.address) == key) {
            *stamp = found;
            return true;
        }
    }
    return false;
}

uint32_t stamp_device(const char *id)
{
    uint64_t hash = 0;
    for (; *id != '\0'; id++) {
        hash = mix64(hash + (unsigned char)*id);
    }
    return (uint32_t)hash;
}

struct damage stamp_diagnose(const void *unit, struct stamp expected)
{
    const uint8_t *observed = unit;
    uint8_t right[STAMP_UNIT];
    stamp_fill(right, sizeof right, expected);

    struct damage damage = {.kind = DAMAGE_NONE};
    uint32_t run_of_right_bytes = 0;
    uint32_t longest_run = 0;
    for (uint32_t i = 0; i < STAMP_UNIT; i++) {
        if (observed[i] != right[i] && damage.wrong_bits == 0) {
            damage.first_byte = i;
            damage.expected = right[i];
            damage.observed = observed[i];
        }
        damage.wrong_bits += (uint32_t)__builtin_popcount(observed[i] ^ right[i]);
        run_of_right_bytes = observed[i] == right[i] ? run_of_right_bytes + 1 : 0;
        longest_run = run_of_right_bytes > longest_run ? run_of_right_bytes : longest_run;
    }

    if (damage.wrong_bits == 0) {
        damage.kind = DAMAGE_NONE;
    } else if (damage.wrong_bits <= FEW_BITS) {
        damage.kind = DAMAGE_BITS;
    } else if (longest_run >= TORN_BYTES) {
        damage.kind = DAMAGE_TORN;
    } else if (!stamp_read(unit, &damage.found) || damage.found.run != expected.run) {
        damage.kind = DAMAGE_FOREIGN;
    } else if (damage.found.address != expected.address || damage.found.device != expected.device) {
        damage.kind = DAMAGE_MISPLACED;
    } else {
        damage.kind = DAMAGE_STALE;
    }
    return damage;
}
