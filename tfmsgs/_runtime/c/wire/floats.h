/* Floats between their bits and a double. Knows nothing of Python. */
#ifndef TFMSGS_FLOATS_H
#define TFMSGS_FLOATS_H

#include "compiler.h"

#define FLOAT_FRACTION_BITS 23
#define FLOAT_FRACTION ((1u << FLOAT_FRACTION_BITS) - 1)
#define FLOAT_INFINITY 0x7f800000u
#define FLOAT_QUIET (1u << (FLOAT_FRACTION_BITS - 1))
#define FLOAT_NAN (FLOAT_INFINITY | FLOAT_QUIET)
#define DOUBLE_FRACTION_BITS 52
#define DOUBLE_INFINITY UINT64_C(0x7ff0000000000000)
#define DOUBLE_NAN UINT64_C(0x7ff8000000000000)
#define EXTRA_FRACTION_BITS (DOUBLE_FRACTION_BITS - FLOAT_FRACTION_BITS)

static inline double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* NaNs change width by hand, because the processor would change a signalling one. */
static inline double widen(uint32_t bits) {
    if ((bits & INT32_MAX) > FLOAT_INFINITY)
        return double_from_bits((uint64_t)(bits >> 31) << 63 | DOUBLE_INFINITY |
                                (uint64_t)(bits & FLOAT_FRACTION) << EXTRA_FRACTION_BITS);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t narrow(double value) {
    if (value != value) {
        uint64_t wide = bits_of_double(value);
        uint32_t fraction = wide >> EXTRA_FRACTION_BITS & FLOAT_FRACTION;
        return (uint32_t)(wide >> 63) << 31 | FLOAT_INFINITY | (fraction ? fraction : FLOAT_QUIET);
    }
    float rounded = (float)value;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits;
}

static inline uint32_t one_nan32(uint32_t bits) {
    return (bits & INT32_MAX) > FLOAT_INFINITY ? FLOAT_NAN : bits;
}

static inline uint64_t one_nan64(uint64_t bits) {
    return (bits & INT64_MAX) > DOUBLE_INFINITY ? DOUBLE_NAN : bits;
}

#endif
