/*
 * The source of every kernel. A file includes it once, after it has defined:
 *
 *     vector         a GCC vector of uint64_t, no longer than a line
 *     KERNEL_TARGET  the attributes that the functions need
 *     vector load(const vector *), void store(vector *, vector), bool any_bit(vector)
 *
 * load() and store() must really access memory. Tests define them over a simulated, faulty one.
 */
#include "checks/memory/kernel.h"

#define LINE_VECTORS (LINE_BYTES / sizeof(vector))
#define KERNEL_INLINE KERNEL_TARGET __attribute__((always_inline)) static inline
/* Unrolled, so that a line lives in registers. */
#define EACH_VECTOR(index) \
    _Pragma("GCC unroll 8") for (size_t index = 0; (index) < LINE_VECTORS; (index)++)

struct held_line {
    vector parts[LINE_VECTORS];
};

KERNEL_INLINE struct held_line line_of(struct contents contents, size_t line)
{
    struct held_line held;
    EACH_VECTOR(i)
    {
        held.parts[i] = ((const vector *)&contents.lines[line])[i] ^ contents.key;
    }
    return held;
}

KERNEL_INLINE void write_line(struct line *line, struct held_line held)
{
    EACH_VECTOR(i)
    {
        store((vector *)line + i, held.parts[i]);
    }
}

/* Gives what was read, or what should have been. `copy` is *span, where no store can alias it. */
KERNEL_INLINE struct held_line read_line(const struct span *span, struct span copy, size_t line)
{
    struct held_line expected = line_of(copy.expected, line);
    struct held_line held;
    vector difference = {0};
    EACH_VECTOR(i)
    {
        held.parts[i] = load((const vector *)&copy.lines[line] + i);
        difference |= held.parts[i] ^ expected.parts[i];
    }
    if (__builtin_expect(any_bit(difference), 0)) {
        struct line observed;
        EACH_VECTOR(i)
        {
            ((vector *)&observed)[i] = held.parts[i];
        }
        span->mismatch(span, line, &observed);
        return line_of(copy.expected, line);
    }
    return held;
}

KERNEL_TARGET static void verify(const struct span *span)
{
    const struct span copy = *span;
    for (size_t line = 0; line < copy.count; line++) {
        read_line(span, copy, line);
    }
}

KERNEL_TARGET static void replace_up(const struct span *span, struct contents next)
{
    const struct span copy = *span;
    for (size_t line = 0; line < copy.count; line++) {
        read_line(span, copy, line);
        write_line(&copy.lines[line], line_of(next, line));
    }
}

KERNEL_TARGET static void replace_down(const struct span *span, struct contents next)
{
    const struct span copy = *span;
    for (size_t line = copy.count; line-- > 0;) {
        read_line(span, copy, line);
        write_line(&copy.lines[line], line_of(next, line));
    }
}

KERNEL_TARGET static void exchange(const struct span *one, const struct span *other)
{
    const struct span one_copy = *one;
    const struct span other_copy = *other;
    for (size_t line = 0; line < one_copy.count; line++) {
        struct held_line from_one = read_line(one, one_copy, line);
        struct held_line from_other = read_line(other, other_copy, line);
        write_line(&one_copy.lines[line], from_other);
        write_line(&other_copy.lines[line], from_one);
    }
}

/* The members of a struct memory_kernel that this file provides. */
#define KERNEL_LOOPS \
    .verify = verify, .replace_up = replace_up, .replace_down = replace_down, .exchange = exchange
