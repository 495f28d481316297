/* What items or cells that run at the same time may do to one word, on every back end. A kernel that uses these must
 * come to a result that does not depend on who was first. */
#ifndef CG_SHARED_ATOMIC_H
#define CG_SHARED_ATOMIC_H

#include "base/base.h"

// NOLINTBEGIN(readability-non-const-parameter): the built-ins write through their pointers

CG_INLINE uint32_t cg_atomic_load(const uint32_t *word) {
#ifdef __CUDA_ARCH__
    return *(const volatile uint32_t *)word;
#else
    return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
}

CG_INLINE int64_t cg_atomic_load_wide(const int64_t *word) {
#ifdef __CUDA_ARCH__
    return *(const volatile int64_t *)word;
#else
    return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
}

CG_INLINE void cg_atomic_store(uint32_t *word, uint32_t value) {
#ifdef __CUDA_ARCH__
    *(volatile uint32_t *)word = value;
#else
    __atomic_store_n(word, value, __ATOMIC_RELAXED);
#endif
}

/* Gives the value before. */
CG_INLINE uint32_t cg_atomic_add(uint32_t *word, uint32_t x) {
#ifdef __CUDA_ARCH__
    return atomicAdd(word, x);
#else
    return __atomic_fetch_add(word, x, __ATOMIC_RELAXED);
#endif
}

/* Stores `value` if the word holds `expected`, and gives what it held. */
CG_INLINE uint32_t cg_atomic_replace(uint32_t *word, uint32_t expected, uint32_t value) {
#ifdef __CUDA_ARCH__
    return atomicCAS(word, expected, value);
#else
    __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
#endif
}

CG_INLINE void cg_atomic_add_wide(int64_t *word, int64_t x) {
#ifdef __CUDA_ARCH__
    atomicAdd((unsigned long long *)word, (unsigned long long)x);
#else
    __atomic_fetch_add(word, x, __ATOMIC_RELAXED);
#endif
}

/* As cg_atomic_raise, below. */
CG_INLINE void cg_atomic_raise_wide(uint64_t *word, uint64_t x) {
#ifdef __CUDA_ARCH__
    if (*word < x && *(const volatile uint64_t *)word < x)
        atomicMax((unsigned long long *)word, x);
#else
    for (uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED); seen < x;)
        if (__atomic_compare_exchange_n(word, &seen, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            break;
#endif
}

// NOLINTEND(readability-non-const-parameter)

/* Makes the word at least x. Most callers only read it, so millions may share one. */
CG_INLINE void cg_atomic_raise(uint32_t *word, uint32_t x) {
    uint32_t seen = *word; /* a stale value is too low, and costs one more try */
    while (seen < x) {
        const uint32_t before = cg_atomic_replace(word, seen, x);
        seen = before == seen ? x : before;
    }
}

/* Disjoint sets: each member points at a lower one of its set, and the lowest at itself. So whatever the order of the
 * joins, a set is known by its lowest member. */
CG_INLINE uint32_t cg_set_of(uint32_t *sets, uint32_t member) {
    for (uint32_t up = cg_atomic_load(&sets[member]); up != member;) {
        const uint32_t above = cg_atomic_load(&sets[up]);
        if (above != up)
            cg_atomic_store(&sets[member], above); /* a short cut for the next one to come this way */
        member = up;
        up = above;
    }
    return member;
}

CG_INLINE void cg_join_sets(uint32_t *sets, uint32_t a, uint32_t b) {
    for (;;) {
        a = cg_set_of(sets, a);
        b = cg_set_of(sets, b);
        const uint32_t low = a < b ? a : b, high = a < b ? b : a;
        if (low == high || cg_atomic_replace(&sets[high], high, low) == high)
            return;
    }
}

#endif
