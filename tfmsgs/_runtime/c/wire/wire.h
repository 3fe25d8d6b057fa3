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
#define WIRE_TYPE_BITS 3
#define WIRE_TYPE_MASK 7
#define LEAST_TAG (1 << WIRE_TYPE_BITS) /* no field has the number 0 */
#define VARINT_BITS 7                   /* of the value, in each byte */
#define VARINT_MORE 0x80                /* the bit that says that another byte follows */

/* What is left of a first byte under this mask is a wire type, if it is a whole tag. */
#define SHORT_TAG_TYPE (VARINT_MORE | WIRE_TYPE_MASK)

#define TAG(number, wire_type) ((uint32_t)(number) << WIRE_TYPE_BITS | (wire_type))

static inline uint32_t tag_number(uint64_t tag) {
    return (uint32_t)(tag >> WIRE_TYPE_BITS);
}

static inline uint32_t tag_wire_type(uint64_t tag) {
    return tag & WIRE_TYPE_MASK;
}

/* A tag and its value. A group is only its opening or closing tag. */
typedef struct {
    uint32_t number;
    uint32_t wire_type;
    uint64_t value;         /* the number, or the size of the payload */
    const uint8_t *payload; /* what follows the tag; for WIRE_BYTES, what follows the size */
} WireRecord;

/* Of a record of WIRE_BYTES. */
static inline Span payload_of(const WireRecord *record) {
    return span_of(record->payload, (size_t)record->value);
}

/* Compilers turn these shifts into one load, on any byte order. */
static inline uint32_t wire_load32(const uint8_t *p) {
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

static inline uint64_t wire_load64(const uint8_t *p) {
    return wire_load32(p) | (uint64_t)wire_load32(p + 4) << 32;
}

/* The kinds sint32 and sint64 keep the sign in the lowest bit. */
static inline uint64_t zigzag(uint64_t value) {
    return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t unzigzag(uint64_t bits) {
    return bits >> 1 ^ (0 - (bits & 1));
}

HOT const uint8_t *wire_varint(const uint8_t *p, const uint8_t *end, uint64_t *value) {
    if (p < end && *p < VARINT_MORE) {
        *value = *p;
        return p + 1;
    }
    if (end - p >= 2 && p[1] < VARINT_MORE) {
        *value = (uint64_t)(p[0] - VARINT_MORE) | (uint64_t)p[1] << VARINT_BITS;
        return p + 2;
    }
    uint64_t bits = 0;
    for (int shift = 0; shift < VARINT_BITS * WIRE_MAX_VARINT && p < end; shift += VARINT_BITS) {
        uint8_t byte = *p++;
        bits |= (uint64_t)(byte & (VARINT_MORE - 1)) << shift;
        if (byte < VARINT_MORE) {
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
    if (!next || next - p > WIRE_MAX_TAG || tag > UINT32_MAX || tag < LEAST_TAG) return NULL;
    record->number = tag_number(tag);
    record->wire_type = tag_wire_type(tag);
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

/* The size of a WIRE_FIXED32 or a WIRE_FIXED64. */
static inline size_t wire_fixed_size(uint32_t wire_type) {
    return wire_type == WIRE_FIXED32 ? sizeof(uint32_t) : sizeof(uint64_t);
}

static inline size_t count_packed(uint32_t wire_type, Span span) {
    if (wire_type != WIRE_VARINT) return span_size(span) / wire_fixed_size(wire_type);
    size_t count = 0;
    for (const uint8_t *p = span.start; p < span.end; p++)
        count += *p < VARINT_MORE;
    return count;
}

static inline size_t wire_varint_size(uint64_t value) {
    size_t size = 1;
    for (; value >= VARINT_MORE; value >>= VARINT_BITS)
        size++;
    return size;
}

/* Write a varint where there is room for WIRE_MAX_VARINT bytes. */
static inline uint8_t *wire_put_varint(uint8_t *p, uint64_t value) {
    for (; value >= VARINT_MORE; value >>= VARINT_BITS)
        *p++ = (uint8_t)(value | VARINT_MORE);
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

/* Names and the like are too short to be worth a call of memcmp. */
static inline bool starts_with(const uint8_t *p, Span prefix) {
    size_t size = span_size(prefix);
    uint64_t differences = 0;
    if (size < 4) {
        while (size--)
            differences |= p[size] ^ prefix.start[size];
        return !differences;
    }
    if (size > 64) return !memcmp(p, prefix.start, size);
    if (size < 8)
        return wire_load32(p) == wire_load32(prefix.start) &&
               wire_load32(p + size - 4) == wire_load32(prefix.end - 4);
    for (size_t at = 0; at < size - 8; at += 8)
        differences |= wire_load64(p + at) ^ wire_load64(prefix.start + at);
    return !differences && wire_load64(p + size - 8) == wire_load64(prefix.end - 8);
}

static inline bool span_equals(Span span, const void *bytes, size_t size) {
    return span_size(span) == size && starts_with(bytes, span);
}

/* Copy bytes, and return the end of the copy. Most runs are too short to be worth a call. */
HOT uint8_t *put_span(uint8_t *p, Span span) {
    size_t size = span_size(span);
    if (size > 32) {
        memcpy(p, span.start, size);
    } else if (size >= 16) {
        memcpy(p, span.start, 16);
        memcpy(p + size - 16, span.end - 16, 16);
    } else if (size >= 8) {
        memcpy(p, span.start, 8);
        memcpy(p + size - 8, span.end - 8, 8);
    } else if (size >= 4) {
        memcpy(p, span.start, 4);
        memcpy(p + size - 4, span.end - 4, 4);
    } else if (size) {
        p[0] = span.start[0];
        p[size / 2] = span.start[size / 2];
        p[size - 1] = span.end[-1];
    }
    return p + size;
}

#endif
