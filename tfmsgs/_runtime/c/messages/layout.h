/* The Python side of the schema's tables, and the state of the module. */
#ifndef TFMSGS_LAYOUT_H
#define TFMSGS_LAYOUT_H

#include "../extension.h"
#include "../wire/schema.h"

PRIVATE_BEGIN

/* What native.py hands over: Python functions for all that is rare, and a few constants. */
// clang-format off
#define HOOKS(X)                                                                                   \
    X(assignable) X(checked) X(checked_key) X(sorted_map) X(plain) X(oneof_member) X(deepcopy)     \
    X(check_other_attribute) X(check_extensions) X(check_required) X(canonical_unknown)            \
    X(positional_arguments) X(other_keyword) X(rival_members) X(no_post_init) X(post_init_name)    \
    X(decode_error) X(encode_error) X(placeholder) X(too_deep) X(too_large) X(indices_named)
// clang-format on

#define RECENT_KEY_BITS 10

/* See collector.c. */
typedef struct {
    void **messages; /* borrowed; NULL where one has been freed */
    size_t used, count, room;
    bool is_closed;
} Nursery;

/* What one import of the module owns. Its objects come first: module.c walks them as an array. */
typedef struct {
#define DECLARE(name) PyObject *name;
    HOOKS(DECLARE)
#undef DECLARE
    PyObject *layout_type, *layout_name;
    PyObject *recent_keys[1 << RECENT_KEY_BITS];
    Nursery nursery;
} State;

/* The Python side of a Field. The layout's rows keep these alive. */
typedef struct {
    PyObject *info;    /* its FieldInfo */
    PyObject *name;    /* its attribute */
    PyObject *of;      /* its message or enum class, or None */
    PyObject *initial; /* a scalar's default; of an enum's member, that member */
} FieldObjects;

/* The tables of one message class, enum or map entry. A layout is never freed. */
typedef struct {
    PyObject_HEAD
    State *state;
    uint64_t mutable_fields; /* the `field_bit` of each list, map and message */
    FieldObjects *objects;
    PyObject *cls;        /* None for an entry */
    PyObject *bare_class; /* `cls`, if its objects hold only a Storage; else NULL */
    PyObject *rows;
    PyObject *by_name;    /* of a field or oneof -> a tuple of indices; filled as names are used */
    PyObject *by_keyword; /* name -> index; NULL until the layout is filled in */
    Table table;
} Layout;

/* Every Table lies in a Layout. */
static inline Layout *layout_of_table(const Table *table) {
    return (Layout *)((uintptr_t)table - offsetof(Layout, table));
}

static inline FieldObjects *objects_of(const Field *field) {
    return &layout_of_table(field->owner)->objects[field->index];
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

PRIVATE_END

#endif
