/* Messages and enums with their names. tables.py fills these, and owns all that they point to. */
#ifndef TFMSGS_TYPES_H
#define TFMSGS_TYPES_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "../../binary/c/validate.h"

PRIVATE_BEGIN

/* The last two levels are left to Python, so the exact rules of depth have one home. */
#define DEEPEST (MAX_DEPTH - 2)
/* So many bytes can be read after a member's label and name, and written after reserved room. */
#define SLACK 64

/* The types that a format treats in a way of their own. */
typedef enum {
    FORM_PLAIN,
    FORM_ENTRY, /* of a map: a message with the fields `key` and `value` */
    FORM_ANY,
    FORM_DURATION,
    FORM_TIMESTAMP,
    FORM_ONLY_FIELD,
    FORM_VALUE,
    FORM_NULL,
    FORM_RARE, /* left to Python */
    FORM_COUNT
} Form;

typedef struct {
    const uint8_t *data;
    size_t size;
} Text;

typedef struct Type Type;

/* A field of a message, or a member of an enum. A map is a list of entries. */
typedef struct {
    uint32_t number, index;
    uint32_t oneof;    /* counts from 1 in each message; else 0 */
    uint8_t kind;      /* KIND_NONE for a group, which is left to Python */
    uint8_t wire_type; /* of one value */
    bool repeated, is_map, packed, has_presence;
    bool has_default; /* `include_default_values` writes it */
    const Type *of;
    Text label;    /* in JSON: a key with its colon, or a member's name in quotes */
    Text name;     /* in text */
    PyObject *key; /* in a dict */
} Member;

/* A hash table that is never full. */
typedef struct {
    struct Name {
        Text text;
        const Member *member;
    } * slots;
    size_t mask;
} Names;

struct Type {
    Form form;
    bool closed; /* a number that it lacks cannot be passed over */
    Member *members;
    uint32_t count;
    const Member *small[SMALL_NUMBERS];
    Names json_names, text_names;
    PyObject *cls;
};

PyObject *new_type(PyObject *module, PyObject *unused);
PyObject *fill_type(PyObject *module, PyObject *args);
Type *type_in(PyObject *capsule);

static inline const Member *member_numbered(const Type *type, uint32_t number) {
    if (number < SMALL_NUMBERS) return type->small[number];
    for (uint32_t low = 0, high = type->count; low < high;) {
        const Member *middle = &type->members[(low + high) / 2];
        if (middle->number == number) return middle;
        if (middle->number < number) low = middle->index + 1;
        else high = middle->index;
    }
    return NULL;
}

/* Return the slot that holds a name, or the empty one where it belongs. */
static inline struct Name *name_slot(const Names *names, const uint8_t *data, size_t size) {
    uint64_t hash = size ? size + (data[0] << 8) + (data[size / 2] << 16) + data[size - 1] * 31 : 0;
    for (hash = hash * 0x9e3779b97f4a7c15u >> 40;; hash++) {
        struct Name *slot = &names->slots[hash & names->mask];
        if (!slot->member || (slot->text.size == size && !memcmp(slot->text.data, data, size)))
            return slot;
    }
}

PRIVATE_END

#endif
