/* The protobuf wire format: varints, tags and records. Knows nothing of Python or of schemas.
 *
 * Every reader takes the end of its buffer, and returns the position after what it read,
 * or NULL where the bytes are cut short or malformed. */
#ifndef TFMSGS_WIRE_H
#define TFMSGS_WIRE_H

#include "span.h"

enum { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES, WIRE_GROUP, WIRE_END_GROUP, WIRE_FIXED32 };

#define WIRE_MAX_VARINT 10
#define WIRE_MAX_TAG 5

/* A tag and its value. A group is only its opening or closing tag. */
typedef struct {
    uint32_t number;
    uint32_t wire_type;
    uint64_t value;         /* the number, or the size of the payload */
    const uint8_t *payload; /* what follows the tag; for WIRE_BYTES, what follows the size */
} WireRecord;

/* Compilers turn these shifts into one load, on any byte order. */
static inline uint32_t wire_load32(const uint8_t *p) {
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

static inline uint64_t wire_load64(const uint8_t *p) {
    return wire_load32(p) | (uint64_t)wire_load32(p + 4) << 32;
}

static inline const uint8_t *wire_varint(const uint8_t *p, const uint8_t *end, uint64_t *value) {
    if (p < end && *p < 0x80) {
        *value = *p;
        return p + 1;
    }
    uint64_t bits = 0;
    for (int shift = 0; shift < 7 * WIRE_MAX_VARINT && p < end; shift += 7) {
        uint8_t byte = *p++;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = bits;
            return p;
        }
    }
    return NULL;
}

/* Read a number of any wire type but WIRE_BYTES and the two of groups. */
static inline const uint8_t *wire_number(const uint8_t *p, const uint8_t *end, uint32_t wire_type,
                                         uint64_t *value) {
    if (wire_type == WIRE_VARINT) return wire_varint(p, end, value);
    if (wire_type == WIRE_FIXED32 && end - p >= 4) {
        *value = wire_load32(p);
        return p + 4;
    }
    if (wire_type == WIRE_FIXED64 && end - p >= 8) {
        *value = wire_load64(p);
        return p + 8;
    }
    return NULL;
}

static inline const uint8_t *wire_record(const uint8_t *p, const uint8_t *end, WireRecord *record) {
    uint64_t tag;
    const uint8_t *next = wire_varint(p, end, &tag);
    if (!next || next - p > WIRE_MAX_TAG || tag > UINT32_MAX || tag < 8) return NULL;
    record->number = (uint32_t)(tag >> 3);
    record->wire_type = tag & 7;
    record->payload = next;
    if (record->wire_type == WIRE_BYTES) {
        p = wire_varint(next, end, &record->value);
        if (!p || p - next > WIRE_MAX_TAG || record->value > (uint64_t)(end - p)) return NULL;
        record->payload = p;
        return p + record->value;
    }
    if (record->wire_type == WIRE_GROUP || record->wire_type == WIRE_END_GROUP) {
        record->value = 0;
        return next;
    }
    return wire_number(next, end, record->wire_type, &record->value);
}

static inline size_t wire_varint_size(uint64_t value) {
    size_t size = 1;
    for (; value >= 0x80; value >>= 7)
        size++;
    return size;
}

/* Write a varint where there is room for WIRE_MAX_VARINT bytes. */
static inline uint8_t *wire_put_varint(uint8_t *p, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *p++ = (uint8_t)(value | 0x80);
    *p++ = (uint8_t)value;
    return p;
}

/* Write a number of any wire type that wire_number reads. */
static inline uint8_t *wire_put_number(uint8_t *p, uint32_t wire_type, uint64_t value) {
    if (wire_type == WIRE_VARINT) return wire_put_varint(p, value);
    for (int i = 0; i < 4; i++)
        p[i] = (uint8_t)(value >> 8 * i);
    if (wire_type == WIRE_FIXED32) return p + 4;
    for (int i = 4; i < 8; i++)
        p[i] = (uint8_t)(value >> 8 * i);
    return p + 8;
}

#endif
