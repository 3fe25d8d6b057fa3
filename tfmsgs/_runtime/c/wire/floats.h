/* Floats between their bits and a double. Knows nothing of Python. */
#ifndef TFMSGS_FLOATS_H
#define TFMSGS_FLOATS_H

#include <stdint.h>
#include <string.h>

static inline double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* NaNs change width by hand, because the processor would change a signalling one. */
static inline double widen(uint32_t bits) {
    if ((bits & 0x7fffffff) > 0x7f800000)
        return double_from_bits((uint64_t)(bits >> 31) << 63 | (uint64_t)0x7ff << 52 |
                                (uint64_t)(bits & 0x7fffff) << 29);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t narrow(double value, uint64_t wide) {
    if (value != value) {
        uint32_t fraction = wide >> 29 & 0x7fffff;
        return (uint32_t)(wide >> 63) << 31 | 0x7f800000 | (fraction ? fraction : 0x400000);
    }
    float rounded = (float)value;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits;
}

static inline uint32_t one_nan32(uint32_t bits) {
    return (bits & INT32_MAX) > 0x7f800000 ? 0x7fc00000 : bits;
}

static inline uint64_t one_nan64(uint64_t bits) {
    return (bits & INT64_MAX) > 0x7ff0000000000000 ? 0x7ff8000000000000 : bits;
}

#endif
