/* The tables that describe a message to the wire layer. Knows nothing of Python. */
#ifndef TFMSGS_SCHEMA_H
#define TFMSGS_SCHEMA_H

#include "wire.h"

/* Around what our files share: it stays out of other libraries' sight, and calls to it are direct.
 */
#ifdef __GNUC__
#define PRIVATE_BEGIN _Pragma("GCC visibility push(hidden)")
#define PRIVATE_END _Pragma("GCC visibility pop")
#else
#define PRIVATE_BEGIN
#define PRIVATE_END
#endif

#ifdef __GNUC__
#define HOT static inline __attribute__((always_inline))
#else
#define HOT static inline
#endif

/* As in limits.py, which a test checks. */
#define MAX_DEPTH 100
#define MAX_SIZE INT32_MAX

/* Grouped by wire type. module.c gives Python each one's number by name. */
typedef enum {
    KIND_NONE,
    KIND_INT32,
    KIND_INT64,
    KIND_UINT32,
    KIND_UINT64,
    KIND_SINT32,
    KIND_SINT64,
    KIND_BOOL,
    KIND_ENUM,
    KIND_FIXED32,
    KIND_SFIXED32,
    KIND_FLOAT,
    KIND_FIXED64,
    KIND_SFIXED64,
    KIND_DOUBLE,
    KIND_STRING,
    KIND_BYTES,
    KIND_MESSAGE
} Kind;

typedef struct Table Table;

typedef struct Field {
    uint32_t number;
    uint32_t index;
    uint8_t kind;      /* of a map, that of its values */
    uint8_t key_kind;  /* KIND_NONE unless it is a map */
    uint8_t wire_type; /* the one that we write: WIRE_GROUP for a delimited message */
    bool repeated, packed, has_presence, utf8;
    bool optional;                   /* reads None when unset */
    bool plain;                      /* a well-known message that reads as a plain value */
    const struct Field *next_member; /* of its oneof, in a ring; else NULL */
    uint32_t oneof;                  /* counts from 1 in each message; else 0 */
    const Table *child;
    int32_t *closed_numbers; /* the sorted numbers of a closed enum; else NULL */
    size_t closed_count;
} Field;

#define SMALL_NUMBERS 64

struct Table {
    Field *fields; /* by number */
    uint32_t count;
    bool extendable;
    const Field *small[SMALL_NUMBERS]; /* by field number */
};

static inline uint32_t kind_wire_type(uint8_t kind) {
    if (kind <= KIND_ENUM) return WIRE_VARINT;
    if (kind <= KIND_FLOAT) return WIRE_FIXED32;
    return kind <= KIND_DOUBLE ? WIRE_FIXED64 : WIRE_BYTES;
}

static inline bool is_container(const Field *field) { return field->repeated || field->key_kind; }

static inline bool is_mutable(const Field *field) {
    return is_container(field) || field->kind == KIND_MESSAGE;
}

static inline const Field *table_find(const Table *table, uint32_t number) {
    if (number < SMALL_NUMBERS) return table->small[number];
    uint32_t low = 0, high = table->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (table->fields[middle].number == number) return &table->fields[middle];
        if (table->fields[middle].number < number) low = middle + 1;
        else high = middle;
    }
    return NULL;
}

/* Whether a field holds this number. Only a closed enum refuses any. */
static inline bool field_admits(const Field *field, uint64_t bits) {
    if (!field->closed_numbers) return true;
    int32_t number = (int32_t)bits;
    size_t low = 0, high = field->closed_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (field->closed_numbers[middle] == number) return true;
        if (field->closed_numbers[middle] < number) low = middle + 1;
        else high = middle;
    }
    return false;
}

/* Whether a record can belong to a field. A list of numbers may come packed or not. */
static inline bool field_accepts(const Field *field, uint32_t wire_type) {
    if (wire_type == field->wire_type) return true;
    return field->repeated && field->kind < KIND_STRING &&
           (wire_type == WIRE_BYTES || wire_type == kind_wire_type(field->kind));
}

#endif
