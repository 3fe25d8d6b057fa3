/* The names that JSON and text need. formats/tables.py adds them to a Table on its first use. */
#ifndef TFMSGS_NAMES_H
#define TFMSGS_NAMES_H

#include "../messages/layout.h"
#include "../wire/validate.h"

PRIVATE_BEGIN

/* The last two levels are left to Python, so the exact rules of depth have one home. */
#define DEEPEST (MAX_DEPTH - 2)
/* So many bytes can be read after a label or a name, and written after reserved room. */
#define SLACK 64

/* The types that a format treats in a way of their own. */
typedef enum {
    FORM_RARE, /* left to Python */
    FORM_PLAIN,
    FORM_ENTRY, /* of a map: a message with the fields `key` and `value` */
    FORM_ANY,
    FORM_DURATION,
    FORM_TIMESTAMP,
    FORM_ONLY_FIELD,
    FORM_VALUE,
    FORM_NULL,
    FORM_COUNT
} Form;

/* How a field, or a member of an enum, is written. */
typedef struct Spelling {
    Span label;    /* in JSON: a key with its colon, or a member's name in quotes */
    Span name;     /* in text */
    PyObject *key; /* in a dict */
} Spelling;

typedef struct {
    Span text;
    const Field *field;
} Name;

/* A hash table that is never full. */
typedef struct {
    Name *slots;
    size_t mask;
} NameIndex;

typedef struct Names {
    NameIndex json, text;
} Names;

PyObject *new_spellings(PyObject *module, PyObject *rows);
const Spelling *spellings_in(PyObject *capsule);
PyObject *set_names(PyObject *module, PyObject *args);

/* Return the slot that holds a name, or the empty one where it belongs. */
static inline Name *name_slot(const NameIndex *index, const uint8_t *data, size_t size) {
    enum { UNUSED_BITS = 40 }; /* a product mixes only its high bits well */
    uint64_t hash = size ? size + (data[0] << 8) + (data[size / 2] << 16) + data[size - 1] * 31 : 0;
    for (hash = hash * GOLDEN_RATIO >> UNUSED_BITS;; hash++) {
        Name *slot = &index->slots[hash & index->mask];
        if (!slot->field) return slot;
        if (span_size(slot->text) == size && !memcmp(slot->text.start, data, size)) return slot;
    }
}

/* Whether a field that was met in a message is no field of its own. */
static inline bool is_extension(const Table *table, const Field *field) {
    return table->extendable && *field->spelling->name.start == '[';
}

/* Whether `include_default_values` writes a field that is not set. */
static inline bool has_default(const Field *field) {
    return !field->has_presence && !field->retired;
}

PRIVATE_END

#endif
