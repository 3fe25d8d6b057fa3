/* What differs between compilers. */
#ifndef TFMSGS_COMPILER_H
#define TFMSGS_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__) || defined(__clang__)
#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((noinline))
#define PREFETCH(address) __builtin_prefetch((const void *)(address))
#else
#define HOT static __forceinline
#define COLD static __declspec(noinline)
#define PREFETCH(address) ((void)(address))
#endif

/* Around what our files share: other libraries cannot see it, and calls to it are direct. */
#if defined(__GNUC__) && !defined(_WIN32)
#define PRIVATE_BEGIN _Pragma("GCC visibility push(hidden)")
#define PRIVATE_END _Pragma("GCC visibility pop")
#else
#define PRIVATE_BEGIN
#define PRIVATE_END
#endif

#define CACHE_LINE 64

/* Return the position of the lowest bit that is set. There must be one. */
static inline uint32_t lowest_bit(uint64_t bits) {
#if defined(__GNUC__) || defined(__clang__)
    return (uint32_t)__builtin_ctzll(bits);
#else
    uint32_t position = 0;
    for (; !(bits & 1); bits >>= 1)
        position++;
    return position;
#endif
}

#endif
