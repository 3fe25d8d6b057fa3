#include "validate.h"

#include <stdlib.h>

/* Each check returns false or NULL after it has filled in the verdict's damage. */
static const uint8_t *check_message(Verdict *, const Table *, const uint8_t *p, const uint8_t *end,
                                    int depth, const uint8_t *group);

static const Table no_fields;

static bool fail(Verdict *verdict, Damage damage, const uint8_t *at) {
    verdict->damage = damage;
    verdict->at = at;
    return false;
}

static const uint8_t *stop(Verdict *verdict, Damage damage, const uint8_t *at) {
    fail(verdict, damage, at);
    return NULL;
}

static inline bool descend(Verdict *verdict, const uint8_t *at, int depth) {
    if (depth >= MAX_DEPTH) return fail(verdict, TOO_DEEP, at);
    if (depth >= verdict->deepest) verdict->deepest = depth + 1;
    return true;
}

/* Whether the varint in [p, end) is the shortest for its bits. */
static inline bool is_shortest(const uint8_t *p, const uint8_t *end) {
    return end - p == 1 || (end - p == WIRE_MAX_VARINT ? end[-1] == 1 : end[-1] != 0);
}

HOT bool is_canonical_varint(uint8_t kind, uint64_t bits, const uint8_t *p, const uint8_t *end) {
    if (!is_shortest(p, end)) return false;
    switch (kind) {
    case KIND_INT32:
    case KIND_ENUM:
        return (int64_t)bits == (int32_t)bits;
    case KIND_UINT32:
    case KIND_SINT32:
        return bits <= UINT32_MAX;
    case KIND_BOOL:
        return bits <= 1;
    default:
        return true;
    }
}

static const uint8_t *read_any_record(const uint8_t *p, const uint8_t *end, WireRecord *record,
                                      bool *shortest) {
    const uint8_t *next = wire_record(p, end, record);
    if (next) {
        size_t size = wire_varint_size(TAG(record->number, 0));
        if (record->wire_type == WIRE_BYTES) size += wire_varint_size(record->value);
        *shortest = size == (size_t)(record->payload - p);
    }
    return next;
}

/* Read a record, and note whether its tag and size were the shortest possible. */
HOT const uint8_t *read_record(const uint8_t *p, const uint8_t *end, WireRecord *record,
                               bool *shortest) {
    /* Nearly all records are a one-byte tag, then a one-byte number or size. */
    if (end - p >= 2 && p[0] >= LEAST_TAG && p[1] < VARINT_MORE) {
        *shortest = true;
        if ((p[0] & SHORT_TAG_TYPE) == WIRE_BYTES && p[1] <= end - p - 2) {
            *record = (WireRecord){tag_number(p[0]), WIRE_BYTES, p[1], p + 2};
            return p + 2 + p[1];
        }
        if ((p[0] & SHORT_TAG_TYPE) == WIRE_VARINT) {
            *record = (WireRecord){tag_number(p[0]), WIRE_VARINT, p[1], p + 1};
            return p + 2;
        }
    }
    /* Most others are a longer number, such as an id or a time. */
    if ((p[0] & SHORT_TAG_TYPE) == WIRE_VARINT && p[0] >= LEAST_TAG) {
        uint64_t value = 0;
        const uint8_t *next = wire_varint(p + 1, end, &value);
        *record = (WireRecord){tag_number(p[0]), WIRE_VARINT, value, p + 1};
        *shortest = true;
        return next;
    }
    /* Through copies, so that the caller's own can stay in registers. */
    WireRecord any = {0};
    bool any_shortest = false;
    const uint8_t *next = read_any_record(p, end, &any, &any_shortest);
    *record = any;
    *shortest = any_shortest;
    return next;
}

/* Return the end of the group whose tag is at `start`, or NULL. */
static const uint8_t *check_group(Verdict *verdict, const Table *table, const uint8_t *start,
                                  const uint8_t *end, int depth) {
    WireRecord group;
    const uint8_t *p = wire_record(start, end, &group);
    if (!p || group.wire_type != WIRE_GROUP) return stop(verdict, BAD_GROUP, start);
    if (!descend(verdict, start, depth)) return NULL;
    return check_message(verdict, table, p, end, depth + 1, start);
}

/* Whether a record closes the group whose tag is at `group`. */
static bool closes(const uint8_t *group, const uint8_t *end, uint32_t number) {
    uint64_t tag;
    return group && wire_varint(group, end, &tag) && tag_number(tag) == number;
}

HOT const uint8_t *check_unknown(Verdict *verdict, const WireRecord *record, const uint8_t *p,
                                 const uint8_t *next, const uint8_t *end, int depth) {
    bool group = record->wire_type == WIRE_GROUP || record->wire_type == WIRE_END_GROUP;
    return group ? check_group(verdict, &no_fields, p, end, depth) : next;
}

const uint8_t *skip_record(const uint8_t *p, const uint8_t *end) {
    Verdict verdict = {0};
    WireRecord record;
    const uint8_t *next = wire_record(p, end, &record);
    return next ? check_unknown(&verdict, &record, p, next, end, 0) : NULL;
}

static inline bool check_packed(Verdict *verdict, const Field *field, const uint8_t *at,
                                const uint8_t *p, const uint8_t *end) {
    uint32_t wire_type = kind_wire_type(field->kind);
    if (p == end) verdict->canonical = false;
    if (wire_type != WIRE_VARINT)
        return !((end - p) & (wire_fixed_size(wire_type) - 1)) || fail(verdict, BAD_PACKED, at);
    while (p < end) {
        uint64_t bits;
        const uint8_t *next = wire_varint(p, end, &bits);
        if (!next) return fail(verdict, BAD_PACKED, at);
        if (!is_canonical_varint(field->kind, bits, p, next) || !field_admits(field, bits))
            verdict->canonical = false;
        p = next;
    }
    return true;
}

/* Check one value of a field, or one key of a map. Its record is [at, next). */
HOT bool check_value(Verdict *verdict, const Field *field, uint8_t kind, const WireRecord *record,
                     const uint8_t *at, const uint8_t *next, int depth) {
    if (kind == KIND_MESSAGE)
        return descend(verdict, at, depth) &&
               (!record->value ||
                check_message(verdict, field->child, record->payload, next, depth + 1, NULL));
    if (kind == KIND_STRING)
        return is_ascii(record->payload, (size_t)record->value) || !field->utf8 ||
               is_utf8(record->payload, next) || fail(verdict, BAD_UTF8, at);
    if (kind <= KIND_ENUM && (!is_canonical_varint(kind, record->value, record->payload, next) ||
                              (kind == KIND_ENUM && !field_admits(field, record->value))))
        verdict->canonical = false;
    return true;
}

HOT bool check_entry(Verdict *verdict, const Field *field, const uint8_t *p, const uint8_t *end,
                     int depth, uint64_t *key_hash) {
    uint32_t expected = ENTRY_KEY; /* the key, then the value, then nothing */
    while (p < end) {
        WireRecord record;
        bool shortest;
        const uint8_t *next = read_record(p, end, &record, &shortest);
        if (!next) return fail(verdict, MALFORMED, p);
        uint8_t kind = record.number == ENTRY_KEY ? field->key_kind : field->kind;
        if (record.number > ENTRY_VALUE || record.wire_type != kind_wire_type(kind)) {
            verdict->canonical = false;
            if (!(next = check_unknown(verdict, &record, p, next, end, depth))) return false;
        } else {
            if (record.number != expected++ || !shortest) verdict->canonical = false;
            if (record.number == ENTRY_KEY)
                *key_hash = hash_bytes(record.payload, next - record.payload);
            if (!check_value(verdict, field, kind, &record, p, next, depth)) return false;
        }
        p = next;
    }
    if (expected != ENTRY_VALUE + 1) verdict->canonical = false;
    return true;
}

/* The hashes of a map's keys. A false alarm, or a lack of memory, only costs the fast path. */
#define FEW_KEYS 64
typedef struct {
    uint64_t *hashes, few[FEW_KEYS];
    size_t count, room;
} Keys;

static bool keys_grow(Keys *keys) {
    uint64_t *more = malloc(4 * keys->room * sizeof *more);
    if (!more) return false;
    memcpy(more, keys->hashes, keys->count * sizeof *more);
    if (keys->hashes != keys->few) free(keys->hashes);
    keys->hashes = more;
    keys->room *= 4;
    return true;
}

static int compare_hashes(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static bool keys_differ(Keys *keys) {
    if (keys->count > FEW_KEYS) {
        qsort(keys->hashes, keys->count, sizeof *keys->hashes, compare_hashes);
        for (size_t i = 1; i < keys->count; i++)
            if (keys->hashes[i] == keys->hashes[i - 1]) return false;
        return true;
    }
    enum { WORD_BITS = 3, BIT_BITS = 6 }; /* the top bits of a hash pick a word, then a bit */
    uint64_t seen[1 << WORD_BITS] = {0};  /* a filter that spares nearly all comparisons */
    for (size_t i = 0; i < keys->count; i++) {
        uint64_t hash = keys->hashes[i];
        uint64_t *word = &seen[hash >> (64 - WORD_BITS)];
        uint64_t bit = (uint64_t)1 << (hash << WORD_BITS >> (64 - BIT_BITS));
        if (*word & bit)
            for (size_t j = 0; j < i; j++)
                if (keys->hashes[j] == hash) return false;
        *word |= bit;
    }
    return true;
}

/* Check the run of a map's entries that starts at `p`; return its end, or NULL. */
static const uint8_t *check_map(Verdict *verdict, const Field *field, const uint8_t *p,
                                const uint8_t *end, int depth) {
    if (!descend(verdict, p, depth)) return NULL;
    Keys keys;
    keys.hashes = keys.few;
    keys.count = 0;
    keys.room = FEW_KEYS;
    while (p < end) {
        WireRecord record;
        bool shortest;
        uint64_t hash = 0;
        const uint8_t *next = read_record(p, end, &record, &shortest);
        if (!next || record.number != field->number || record.wire_type != WIRE_BYTES) break;
        p = check_entry(verdict, field, record.payload, next, depth + 1, &hash) ? next : NULL;
        if (!p) break;
        if (verdict->canonical && shortest && (keys.count < keys.room || keys_grow(&keys)))
            keys.hashes[keys.count++] = hash;
        else
            verdict->canonical = false;
    }
    if (p && verdict->canonical && keys.count > 1) verdict->canonical = keys_differ(&keys);
    if (keys.hashes != keys.few) free(keys.hashes);
    return p;
}

/* Return `end`; or, inside the group whose tag is at `group`, the end of that group. */
static const uint8_t *check_message(Verdict *verdict, const Table *table, const uint8_t *p,
                                    const uint8_t *end, int depth, const uint8_t *group) {
    uint32_t least = 0;  /* the least field number that may come next in canonical bytes */
    uint64_t oneofs = 0; /* those that have a member */
    while (p < end) {
        WireRecord record;
        bool shortest;
        const uint8_t *next = read_record(p, end, &record, &shortest);
        if (!next) return stop(verdict, MALFORMED, p);
        const Field *field = table_find(table, record.number);
        if (!field || !field_accepts(field, record.wire_type)) {
            if (record.wire_type == WIRE_END_GROUP && closes(group, end, record.number))
                return next;
            if (field)
                verdict->canonical = false;
            else
                verdict->extended |= table->extendable;
            verdict->has_unknown = true;
            least = UINT32_MAX;
            if (!(p = check_unknown(verdict, &record, p, next, end, depth))) return NULL;
            continue;
        }
        bool odd = !shortest || record.number < least || record.wire_type != field->wire_type;
        least = record.number + (!field->repeated || field->packed);
        if (field->oneof) {
            uint64_t bit = oneof_bit(field);
            odd |= (oneofs & bit) != 0;
            oneofs |= bit;
        } else if (!record.value) {
            odd |= !field->has_presence && !is_container(field); /* a default is not written */
        }
        if (odd) verdict->canonical = false;

        if (field->key_kind) {
            if (!(next = check_map(verdict, field, p, end, depth))) return NULL;
        } else if (record.wire_type == WIRE_BYTES && field->kind < KIND_STRING) {
            if (!check_packed(verdict, field, p, record.payload, next)) return NULL;
        } else if (field->kind == KIND_MESSAGE && record.wire_type == WIRE_GROUP) {
            verdict->canonical = false; /* it has no size, so a lazy read could not skip it */
            if (!(next = check_group(verdict, field->child, p, end, depth))) return NULL;
        } else if (!check_value(verdict, field, field->kind, &record, p, next, depth)) {
            return NULL;
        }
        p = next;
    }
    return group ? stop(verdict, BAD_GROUP, group) : end;
}

Verdict validate(const Table *table, Span span, int depth) {
    Verdict verdict = {.at = span.start, .canonical = true, .deepest = depth};
    if (span_size(span) > MAX_SIZE)
        fail(&verdict, TOO_LARGE, span.start);
    else
        check_message(&verdict, table, span.start, span.end, depth, NULL);
    return verdict;
}
