/* The Python side of the schema's tables, and the state of the module. */
#ifndef TFMSGS_LAYOUT_H
#define TFMSGS_LAYOUT_H

#include "../extension.h"
#include "../wire/validate.h"

PRIVATE_BEGIN

/* What native.py hands over: Python functions for all that is rare, and a few constants. */
// clang-format off
#define HOOKS(X)                                                                                   \
    X(assignable) X(checked) X(checked_key) X(sorted_map) X(plain) X(oneof_member) X(deepcopy)     \
    X(check_other_attribute) X(check_extensions) X(check_required) X(canonical_unknown)            \
    X(positional_arguments) X(other_keyword) X(rival_members) X(no_post_init) X(post_init_name)    \
    X(decode_error) X(encode_error) X(placeholder) X(too_deep) X(too_large) X(indices_named)   \
    X(extension_holder)
// clang-format on

#define RECENT_KEY_BITS 10

/* See collector.c. */
typedef struct {
    struct Storage **messages; /* borrowed; NULL where one has been freed */
    size_t used, count, room;
    bool is_closed;
} Nursery;

/* See loans.c. */
#define LOAN_COUNT 8

typedef struct {
    struct Storage *lender; /* borrowed; NULL once it is freed */
    const Field *field;
} Loan;

typedef struct {
    PyObject *objects[LOAN_COUNT + 1];
    int count;
} Spares;

/* What one import of the module owns. Its objects come first: module.c walks them as an array. */
typedef struct {
#define DECLARE(name) PyObject *name;
    HOOKS(DECLARE)
#undef DECLARE
    PyObject *layout_type, *layout_name;
    PyObject *last_glance; /* see attributes.c */
    PyObject *recent_keys[1 << RECENT_KEY_BITS];
    Nursery nursery;
    Loan loans[LOAN_COUNT];
    uint32_t oldest_loan;
    uint32_t constructed; /* see lifetime.c */
    Spares spare_lists, spare_dicts;
} State;

/* The Python side of a Field. The layout's rows keep these alive. */
typedef struct {
    PyObject *info;    /* its FieldInfo */
    PyObject *name;    /* its attribute */
    PyObject *of;      /* its message or enum class, or None */
    PyObject *initial; /* a scalar's default; of an enum's member, that member */
} FieldObjects;

#define KEYWORD_BITS 8

/* The tables of one message class, enum or map entry. A layout is never freed. */
typedef struct {
    PyObject_HEAD
    State *state;
    uint64_t mutable_fields; /* the `field_bit` of each list, map and message */
    int most_fields;         /* how many fields can be set at once */
    int most_objects;        /* and how many lists, maps and messages */
    unsigned int version;    /* of `cls`, when its attributes last proved to be our accessors */
    FieldObjects *objects;
    PyObject *cls;        /* None for an entry */
    PyObject *bare_class; /* `cls`, if its objects hold only a Storage; else NULL */
    PyObject *rows;
    PyObject *by_name;    /* of a field or oneof -> a tuple of indices; filled as names are used */
    PyObject *holders;    /* an extension's number -> its holder's layout; filled as they are met */
    PyObject *by_keyword; /* name -> index; NULL until the layout is filled in */
    Spares spare_placeholders;
    uint8_t by_address[1 << KEYWORD_BITS]; /* a hash table of indices plus 1, at most half full */
    Table table;
} Layout;

/* Every Table lies in a Layout. */
static inline Layout *layout_of_table(const Table *table) {
    return (Layout *)((uintptr_t)table - offsetof(Layout, table));
}

static inline FieldObjects *objects_of(const Field *field) {
    return &layout_of_table(field->owner)->objects[field->index];
}

/* Attributes and keywords are interned, so their address tells their field. */
static inline size_t keyword_place(const PyObject *name) {
    return (size_t)((uint64_t)(uintptr_t)name * GOLDEN_RATIO >> (64 - KEYWORD_BITS));
}

static inline size_t next_place(size_t place) {
    return (place + 1) % (1 << KEYWORD_BITS);
}

/* Return the field whose attribute is this very string, or NULL. */
HOT const Field *field_by_address(const Layout *layout, const PyObject *name) {
    for (size_t place = keyword_place(name); layout->by_address[place]; place = next_place(place)) {
        uint32_t index = layout->by_address[place] - 1;
        if (layout->objects[index].name == name) return &layout->table.fields[index];
    }
    return NULL;
}

/* These two are of a field of messages or enums. */
static inline Layout *child_layout(const Field *field) {
    return layout_of_table(field->child);
}

static inline PyTypeObject *child_class(const Field *field) {
    return (PyTypeObject *)child_layout(field)->cls;
}

/* Return the member that a number of an enum field names, borrowed; or NULL. */
static inline PyObject *named_member(const Field *field, uint32_t number) {
    const Field *member = table_find(field->child, number);
    return member ? child_layout(field)->objects[member->index].initial : NULL;
}

/* These two return a borrowed layout, or raise. */
Layout *layout_of(PyObject *cls);
Layout *layout_argument(PyObject *module, PyObject *argument);

FindHolder find_holder;

PRIVATE_END

#endif
