/*
 * The source of every kernel. A file includes it once, after it has defined:
 *
 *     vector         uint64_t, or a GCC vector of them that is no longer than a line
 *     KERNEL_TARGET  the attributes that the functions need
 *     bool any_bit(vector)
 *
 * Tests also define KERNEL_OWN_ACCESS, with a load() and a store() over a simulated, faulty memory.
 */
#include "checks/memory/kernel.h"

/* The CPU's own prefetcher stops at the end of each 4 KiB, and keeps fewer reads under way. */
#define LINES_AHEAD 16
#define LINE_VECTORS (LINE_BYTES / sizeof(vector))
#define KERNEL_INLINE KERNEL_TARGET __attribute__((always_inline)) static inline
/* Unrolled, so that a line lives in registers. */
#define EACH_VECTOR(index) \
    _Pragma("GCC unroll 8") for (size_t index = 0; (index) < LINE_VECTORS; (index)++)

#ifndef KERNEL_OWN_ACCESS
KERNEL_INLINE vector load(const vector *from)
{
    return *(const volatile vector *)from;
}

KERNEL_INLINE void store(vector *to, vector value)
{
    *(volatile vector *)to = value;
}
#endif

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
KERNEL_INLINE struct held_line read_as(const struct span *span, struct span copy, size_t line,
                                       struct held_line expected)
{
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

KERNEL_INLINE struct held_line read_line(const struct span *span, struct span copy, size_t line)
{
    return read_as(span, copy, line, line_of(copy.expected, line));
}

KERNEL_TARGET static void verify(const struct span *span)
{
    const struct span copy = *span;
    for (size_t line = 0; line < copy.count; line++) {
        __builtin_prefetch(copy.lines + line + LINES_AHEAD);
        read_line(span, copy, line);
    }
}

/* `up` and `uniform` are constants. Patterns that stay in registers sweep a tenth faster. */
KERNEL_INLINE void replace(const struct span *span, struct contents next, bool up, bool uniform)
{
    const struct span copy = *span;
    const struct held_line old = line_of(copy.expected, 0);
    const struct held_line fresh = line_of(next, 0);
    for (size_t done = 0; done < copy.count; done++) {
        size_t line = up ? done : copy.count - 1 - done;
        __builtin_prefetch(copy.lines + line + (up ? LINES_AHEAD : -LINES_AHEAD));
        read_as(span, copy, line, uniform ? old : line_of(copy.expected, line));
        write_line(&copy.lines[line], uniform ? fresh : line_of(next, line));
    }
}

KERNEL_INLINE void replace_any(const struct span *span, struct contents next, bool up)
{
    if (span->expected.uniform && next.uniform) {
        replace(span, next, up, true);
    } else {
        replace(span, next, up, false);
    }
}

KERNEL_TARGET static void replace_up(const struct span *span, struct contents next)
{
    replace_any(span, next, true);
}

KERNEL_TARGET static void replace_down(const struct span *span, struct contents next)
{
    replace_any(span, next, false);
}

KERNEL_TARGET static void exchange(const struct span *one, const struct span *other)
{
    const struct span one_copy = *one;
    const struct span other_copy = *other;
    for (size_t line = 0; line < one_copy.count; line++) {
        size_t ahead = line + LINES_AHEAD;
        __builtin_prefetch(one_copy.lines + ahead);
        /* The next `other` is the block below this one. */
        __builtin_prefetch(other_copy.lines + ahead - (ahead < BLOCK_LINES ? 0 : 2 * BLOCK_LINES));
        struct held_line from_one = read_line(one, one_copy, line);
        struct held_line from_other = read_line(other, other_copy, line);
        write_line(&one_copy.lines[line], from_other);
        write_line(&other_copy.lines[line], from_one);
    }
}

/* The members of a struct memory_kernel that this file provides. */
#define KERNEL_LOOPS \
    .verify = verify, .replace_up = replace_up, .replace_down = replace_down, .exchange = exchange
