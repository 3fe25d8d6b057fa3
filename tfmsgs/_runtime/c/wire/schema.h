/* The tables that describe messages and enums to all the C. Knows nothing of Python. */
#ifndef TFMSGS_SCHEMA_H
#define TFMSGS_SCHEMA_H

#include "wire.h"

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

/* The field numbers in a map's entry. */
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };

typedef struct Table Table;

/* A field of a message or of a map's entry; or a member of an enum. */
typedef struct Field {
    uint32_t number;
    uint32_t index;
    uint8_t kind;           /* of a map, that of its values */
    uint8_t key_kind;       /* KIND_NONE unless it is a map */
    uint8_t wire_type;      /* the one that we write: WIRE_GROUP for a delimited message */
    uint8_t item_wire_type; /* of one item of a packed list; else the same */
    bool repeated;          /* a list, which a map is not */
    bool packed, has_presence, utf8;
    bool optional; /* reads None when unset */
    bool plain;    /* a well-known message that reads as a plain value */
    bool retired;  /* the newest schema has dropped it */
    bool closed;   /* its enum refuses numbers that have no name */
    bool required;
    bool converts;  /* a list or map of messages for which plain values can stand */
    uint32_t oneof; /* counts from 1 in each message; else 0 */
    const struct Field *next_member; /* of its oneof, in a ring; else NULL */
    const Table *owner;
    const Table *child;              /* of its message or enum; else NULL */
    const Table *entry;              /* of a map: a message of a key and a value; else NULL */
    const struct Spelling *spelling; /* see formats/names.h; NULL until a format needs it */
} Field;

#define SMALL_NUMBERS 64

struct Table {
    Field *fields; /* by number, as unsigned */
    uint32_t count;
    uint32_t required_count;
    bool extendable;
    bool holds_required, holds_extensions; /* it may, itself or at any depth */
    uint8_t form;                          /* these two as `spelling` */
    const struct Names *names;
    const Field *small[SMALL_NUMBERS]; /* by field number */
};

static inline uint32_t kind_wire_type(uint8_t kind) {
    if (kind <= KIND_ENUM) return WIRE_VARINT;
    if (kind <= KIND_FLOAT) return WIRE_FIXED32;
    return kind <= KIND_DOUBLE ? WIRE_FIXED64 : WIRE_BYTES;
}

static inline bool is_signed(uint8_t kind) {
    return 1 << kind & (1 << KIND_INT32 | 1 << KIND_INT64 | 1 << KIND_SINT32 | 1 << KIND_SINT64 |
                        1 << KIND_SFIXED32 | 1 << KIND_SFIXED64 | 1 << KIND_ENUM);
}

static inline bool is_64_bit(uint8_t kind) {
    return 1 << kind & (1 << KIND_INT64 | 1 << KIND_UINT64 | 1 << KIND_SINT64 | 1 << KIND_FIXED64 |
                        1 << KIND_SFIXED64 | 1 << KIND_DOUBLE);
}

/* For a set of the oneofs that have a member. Past 64 of them, a false alarm is possible. */
static inline uint64_t oneof_bit(const Field *field) {
    return (uint64_t)1 << field->oneof % 64;
}

static inline bool is_container(const Field *field) {
    return field->repeated || field->key_kind;
}

static inline bool is_mutable(const Field *field) {
    return is_container(field) || field->kind == KIND_MESSAGE;
}

static inline const Field *key_field(const Field *map) {
    return &map->entry->fields[0];
}

static inline const Field *value_field(const Field *map) {
    return &map->entry->fields[1];
}

static inline const Field *table_find(const Table *table, uint32_t number) {
    if (number < SMALL_NUMBERS) return table->small[number];
    uint32_t low = 0, high = table->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (table->fields[middle].number == number) return &table->fields[middle];
        if (table->fields[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

/* Whether a field holds this number. Only a closed enum refuses any. */
static inline bool field_admits(const Field *field, uint64_t bits) {
    return !field->closed || table_find(field->child, (uint32_t)bits);
}

/* Whether a record can belong to a field. A list of numbers may come packed or not. */
static inline bool field_accepts(const Field *field, uint32_t wire_type) {
    if (wire_type == field->wire_type) return true;
    return field->repeated && field->kind < KIND_STRING &&
           (wire_type == WIRE_BYTES || wire_type == field->item_wire_type);
}

#endif
