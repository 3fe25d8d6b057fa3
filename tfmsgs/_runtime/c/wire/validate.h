/* One pass over a whole message that finds all damage. Knows nothing of Python. */
#ifndef TFMSGS_VALIDATE_H
#define TFMSGS_VALIDATE_H

#include "schema.h"
#include "utf8.h"

PRIVATE_BEGIN

/* error_paths.py words each. */
typedef enum { SOUND, MALFORMED, BAD_UTF8, BAD_PACKED, BAD_GROUP, TOO_DEEP, TOO_LARGE } Damage;

typedef struct {
    Damage damage;
    const uint8_t *at; /* the damaged record */
    /* The bytes are exactly what we would write for their value. Then each field is one run of
     * records, the runs come by number, and unknown fields come last: such bytes can be read one
     * field at a time, and copied to the output as they are. */
    bool canonical;
    bool extended;    /* an extendable message has unknown fields  */
    bool has_unknown; /* in canonical bytes, any message has some */
    int deepest;      /* the deepest level reached */
} Verdict;

/* Judge a message that lies `depth` levels below the root. */
Verdict validate(const Table *table, Span span, int depth);

/* Return the end of the sound record at `p`, or of the whole group that it opens. */
const uint8_t *skip_record(const uint8_t *p, const uint8_t *end);

/* The bytes must be canonical, and the caller's to change. Returns false if memory ran out. */
bool sort_maps(const Table *table, Span span);

/* Finds the holder of a message's extension, or NULL if none has that number. Returns false where
 * only Python can tell what the record is, and after an error. */
typedef bool FindHolder(const Table *extended, uint32_t number, const Table **holder);

/* For these two, a false alarm only costs time. The bytes must be sound but for extensions. */
bool may_lack_required(const Table *table, Span span, FindHolder *find);
bool may_have_damaged_extension(const Table *table, Span span, FindHolder *find);

/* Whether two canonical messages of one size are equal; -1 if memory ran out. */
int same_bytes(const Table *table, const uint8_t *a, const uint8_t *b, size_t size);

/* 2**64 over the golden ratio. Multiplying by it spreads a number over the high bits. */
#define GOLDEN_RATIO 0x9e3779b97f4a7c15u

static inline uint64_t hash_bytes(const uint8_t *p, size_t size) {

    enum { FOLD = 29 }; /* brings the well-mixed high bits down */
    uint64_t hash = size * GOLDEN_RATIO, last = 0;
    if (size >= 8) {
        for (size_t i = 0; i + 8 < size; i += 8) {
            hash = (hash ^ wire_load64(p + i)) * GOLDEN_RATIO;
            hash ^= hash >> FOLD;
        }
        last = wire_load64(p + size - 8);
    } else if (size >= 4) {
        last = wire_load32(p) | (uint64_t)wire_load32(p + size - 4) << 32;
    } else if (size) {
        last = p[0] | p[size / 2] << 8 | p[size - 1] << 16;
    }
    hash = (hash ^ last) * GOLDEN_RATIO;
    return (hash ^ hash >> 32) * GOLDEN_RATIO;
}

PRIVATE_END

#endif
