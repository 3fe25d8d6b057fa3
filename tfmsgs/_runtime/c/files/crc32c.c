/* CRC-32C by the CPU's own instruction, or else by tables (-DCRC32C_TABLES_ONLY forces those). */
#include "crc32c.h"

#include "../wire/wire.h"

#define POLYNOMIAL 0x82f63b78u
#define STRIPE 16384 /* long enough for the CPU to fetch three streams ahead */

/* Each kind of CPU defines cpu_has_crc, and cpu_add64 to add eight bytes to a state.
 * Assembly is used where gcc and clang disagree on how to enable an intrinsic for one function. */
#if defined(CRC32C_TABLES_ONLY)
#elif defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>
#define CPU_CRC
static inline uint64_t cpu_add64(uint64_t state, uint64_t word) {
    __asm__("crc32q %1, %0" : "+r"(state) : "r"(word));
    return state;
}
static bool cpu_has_crc(void) {
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && (c & bit_SSE4_2);
}
#elif defined(_M_X64) && !defined(__clang__)
#include <intrin.h>
#define CPU_CRC
#define cpu_add64 _mm_crc32_u64
static bool cpu_has_crc(void) {
    enum { ECX = 2, SSE4_2 = 1 << 20 };
    int registers[4];
    __cpuid(registers, 1);
    return registers[ECX] & SSE4_2;
}
#elif defined(__ARM_FEATURE_CRC32) || (defined(_M_ARM64) && !defined(__clang__))
#ifdef __ARM_FEATURE_CRC32
#include <arm_acle.h>
#else
#include <intrin.h>
#endif
#define CPU_CRC
#define cpu_add64(state, word) __crc32cd((uint32_t)(state), word)
static bool cpu_has_crc(void) {
    return true;
}
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#define CPU_CRC
static inline uint64_t cpu_add64(uint64_t state, uint64_t word) {
    __asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
    return state;
}
static bool cpu_has_crc(void) {
    return getauxval(AT_HWCAP) & HWCAP_CRC32;
}
#endif

/* by_byte[n][b] is the state after the byte b and n zero bytes. */
static uint32_t by_byte[8][256];

static uint32_t add_by_tables(uint32_t state, const uint8_t *p, size_t size) {
    for (; size >= 8; p += 8, size -= 8) {
        uint64_t word = wire_load64(p) ^ state;
        state = 0;
        for (int i = 0; i < 8; i++)
            state ^= by_byte[7 - i][word >> 8 * i & UINT8_MAX];
    }
    uint32_t sum = 0; /* no look-up waits for the one before it */
    for (; size; size--, state >>= 8)
        sum ^= by_byte[size - 1][(state ^ *p++) & UINT8_MAX];
    return sum ^ state;
}

static uint32_t (*add)(uint32_t state, const uint8_t *p, size_t size);

#ifdef CPU_CRC
/* by_stripe[n][b] is what b, as byte n of a state, turns into over a stripe of zero bytes. */
static uint32_t by_stripe[4][256];

static uint64_t skip_stripe(uint64_t state) {
    return by_stripe[0][state & UINT8_MAX] ^ by_stripe[1][state >> 8 & UINT8_MAX] ^
           by_stripe[2][state >> 16 & UINT8_MAX] ^ by_stripe[3][state >> 24 & UINT8_MAX];
}

/* The instruction takes three cycles, but one can start in every cycle. So three stripes are
 * summed side by side, and then joined, which is possible because a CRC is linear. */
static uint32_t add_by_cpu(uint32_t state, const uint8_t *p, size_t size) {
    if (size < 8) return add_by_tables(state, p, size);
    uint64_t first = state;
    for (; size >= 3 * STRIPE; p += 3 * STRIPE, size -= 3 * STRIPE) {
        uint64_t second = 0, third = 0;
        for (const uint8_t *word = p; word < p + STRIPE; word += 8) {
            first = cpu_add64(first, wire_load64(word));
            second = cpu_add64(second, wire_load64(word + STRIPE));
            third = cpu_add64(third, wire_load64(word + 2 * STRIPE));
        }
        first = skip_stripe(skip_stripe(first) ^ second) ^ third;
    }
    for (; size >= 8; p += 8, size -= 8)
        first = cpu_add64(first, wire_load64(p));
    if (!size) return (uint32_t)first;
    /* Zero bytes leave a zero state as it is, so they can pad the rest to a word. */
    size_t padding = 8 * (8 - size);
    uint64_t rest = wire_load64(p + size - 8) >> padding;
    return (uint32_t)(cpu_add64(0, (rest ^ first) << padding) ^ first >> 8 * size);
}

static void prepare_stripes(void) {
    static uint8_t zeros[STRIPE];
    for (int n = 0; n < 4; n++) {
        for (uint32_t bit = 1; bit < 256; bit <<= 1) {
            uint32_t alone = add_by_cpu(bit << 8 * n, zeros, STRIPE);
            for (uint32_t low = 0; low < bit; low++)
                by_stripe[n][bit | low] = alone ^ by_stripe[n][low];
        }
    }
}
#endif

void crc32c_prepare(void) {
    if (add) return;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t state = byte;
        for (int n = 0; n < 8; n++) {
            for (int bit = 0; bit < 8; bit++)
                state = state >> 1 ^ (state & 1 ? POLYNOMIAL : 0);
            by_byte[n][byte] = state;
        }
    }
    add = add_by_tables;
#ifdef CPU_CRC
    if (cpu_has_crc()) {
        prepare_stripes();
        add = add_by_cpu;
    }
#endif
}

uint32_t crc32c_extend(uint32_t crc, const uint8_t *p, size_t size) {
    return ~add(~crc, p, size);
}
