/* cmocka, with what it needs first, and seeded random numbers. */
#ifndef CG_TESTING_H
#define CG_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/stats.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define assert_same_bits(a, b) assert_int_equal(cg_bits_of(a), cg_bits_of(b))

static inline uint64_t next_bits(uint64_t *counter) {
    return cg_random_bits(2024, (*counter)++);
}

/* From low to high, both included. */
static inline int64_t pick(uint64_t *counter, int64_t low, int64_t high) {
    return low + (int64_t)(next_bits(counter) % (uint64_t)(high - low + 1));
}

#endif
