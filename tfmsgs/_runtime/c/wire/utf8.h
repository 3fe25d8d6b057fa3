/* ASCII, UTF-8 and UTF-16's surrogates. Knows nothing of Python. */
#ifndef TFMSGS_UTF8_H
#define TFMSGS_UTF8_H

#include "wire.h"

#define BYTE_VALUES 256
#define LAST_ASCII 0x7f
#define HIGH_BITS UINT64_C(0x8080808080808080)

/* A sequence is a lead byte, whose high bits count its bytes, and then bytes of six bits each. */
enum { LEAST_LEAD = 0xc2, LEAD_OF_THREE = 0xe0, LEAD_OF_FOUR = 0xf0, GREATEST_LEAD = 0xf4 };
enum { LEAD_OF_SURROGATES = 0xed };
enum { TRAIL = 0x80, TRAIL_BITS = 6, TRAIL_VALUE = 0x3f, GREATEST_TRAIL = TRAIL | TRAIL_VALUE };
enum { FIRST_OF_THREE = 0x800, FIRST_OF_FOUR = 0x10000 }; /* code points, by their bytes */
enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, END_OF_SURROGATES = 0xe000 };
enum { SURROGATE_BITS = 10, SURROGATE_VALUE = (1 << SURROGATE_BITS) - 1 };

static inline bool is_ascii(const uint8_t *p, size_t size) {
    uint64_t bits = 0;
    if (size >= 8) {
        for (size_t i = 0; i + 8 < size; i += 8)
            bits |= wire_load64(p + i);
        bits |= wire_load64(p + size - 8);
    } else if (size >= 4) {
        bits = wire_load32(p) | wire_load32(p + size - 4);
    } else if (size) {
        bits = p[0] | p[size / 2] | p[size - 1];
    }
    return !(bits & HIGH_BITS);
}

static inline int trails_after(uint8_t lead) {
    return lead >= LEAD_OF_FOUR ? 3 : lead >= LEAD_OF_THREE ? 2 : 1;
}

/* The second byte rules out overlong forms, surrogates, and what lies past U+10FFFF. */
static inline bool may_follow(uint8_t lead, uint8_t second) {
    enum { HALF = TRAIL + 0x20, QUARTER = TRAIL + 0x10 }; /* of the range of a trail */
    if (lead == LEAD_OF_THREE) return second >= HALF;
    if (lead == LEAD_OF_SURROGATES) return second < HALF;
    if (lead == LEAD_OF_FOUR) return second >= QUARTER;
    return lead != GREATEST_LEAD || second < QUARTER;
}

static inline bool is_utf8(const uint8_t *p, const uint8_t *end) {
    while (p < end) {
        uint8_t lead = *p++;
        if (lead <= LAST_ASCII) continue;
        int more = trails_after(lead);
        if (lead < LEAST_LEAD || lead > GREATEST_LEAD || end - p < more) return false;
        if (!may_follow(lead, *p)) return false;
        for (; more; more--, p++)
            if (*p < TRAIL || *p > GREATEST_TRAIL) return false;
    }
    return true;
}

/* Return the size of the valid sequence at `p`, which does not start with ASCII; else 0. */
static inline size_t sequence_size(const uint8_t *p, const uint8_t *end) {
    size_t size = 1 + (size_t)trails_after(*p);
    return (size_t)(end - p) >= size && is_utf8(p, p + size) ? size : 0;
}

static inline uint32_t code_point(const uint8_t *sequence, size_t size) {
    uint32_t code = size > 1 ? *sequence & LAST_ASCII >> size : *sequence;
    for (size_t i = 1; i < size; i++)
        code = code << TRAIL_BITS | (sequence[i] & TRAIL_VALUE);
    return code;
}

static inline uint8_t *put_code_point(uint8_t *p, uint32_t code) {
    static const uint8_t LEADS[] = {0, 0xc0, LEAD_OF_THREE, LEAD_OF_FOUR};
    int more = (code > LAST_ASCII) + (code >= FIRST_OF_THREE) + (code >= FIRST_OF_FOUR);
    *p++ = (uint8_t)(LEADS[more] | code >> TRAIL_BITS * more);
    while (more--)
        *p++ = TRAIL | (code >> TRAIL_BITS * more & TRAIL_VALUE);
    return p;
}

#endif
