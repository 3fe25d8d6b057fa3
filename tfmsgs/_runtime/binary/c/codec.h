/* What the Python-facing files of the codec share. python/ is their specification.
 *
 * Any allocation or call into Python can run other code, which may change any message, list or
 * dict. So: hold a reference to whatever is in use, and look at a slot again afterwards. */
#ifndef TFMSGS_CODEC_H
#define TFMSGS_CODEC_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "floats.h"
#include "validate.h"

PRIVATE_BEGIN

typedef struct Layout Layout;

/* The Python side of a Field. */
typedef struct {
    PyObject *info;    /* its FieldInfo */
    PyObject *name;    /* its attribute */
    PyObject *of;      /* its message or enum class, or None */
    PyObject *initial; /* a scalar's default */
    PyObject *extra;   /* a message's Layout; an enum's dict of members by number; else None */
} FieldObjects;

/* The tables of one message class. */
struct Layout {
    PyObject_HEAD
    Table table;
    FieldObjects *objects;
    PyObject *by_keyword; /* name -> index; NULL until the layout is filled in */
};

/* A slot is NULL until its field is first touched: the value, if any, is then still in `data`. */
#define ABSENT Py_None

typedef struct {
    PyObject_HEAD
    Layout *layout;
    PyObject **slots;    /* one a field; allocated on first touch, and kept to the end */
    PyObject *source;    /* the bytes that `data` lies in, or NULL; set once, and kept to the end */
    const uint8_t *data; /* canonical: see validate.h */
    uint32_t size;
    uint8_t height;    /* at least as many levels as `data` holds */
    bool constructed;  /* by a call of its class: no mere placeholder */
    bool written;      /* parsed into or assigned to */
    PyObject *unknown; /* a bytearray that overrides the unknown fields in `data`, or NULL */
} Storage;

typedef struct {
    const uint8_t *start, *end;
} Span;

/* Python functions for all that is rare; see native.py. */
typedef struct {
    PyObject *assignable, *checked, *checked_key, *sorted_map, *plain, *check_other_attribute;
    PyObject *positional_arguments, *unexpected_keyword, *rival_members;
    PyObject *decode_error, *encode_error, *placeholder, *too_deep, *too_large;
} Hooks;

extern Hooks hooks;
extern PyTypeObject LayoutType, StorageType, FieldAccessorType, OneofAccessorType;

static inline FieldObjects *objects_of(const Layout *layout, const Field *field) {
    return &layout->objects[field->index];
}

/* Whether an object is a message of a field's type. */
static inline bool is_message_of(PyObject *value, const FieldObjects *objects) {
    return (Py_IS_TYPE(value, (PyTypeObject *)objects->of) ||
            PyObject_TypeCheck(value, &StorageType)) &&
           (PyObject *)((Storage *)value)->layout == objects->extra;
}

/* Raise the error that a hook made. Takes the reference, which may be NULL. */
static inline int raise_error(PyObject *error) {
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return -1;
}

static inline bool is_only_keyword(PyObject *keywords, const char *name) {
    return PyTuple_GET_SIZE(keywords) == 1 &&
           !PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), name);
}

/* For the bounds checks on bytes that were validated, which should never fail. */
static inline PyObject *lost(void) {
    return PyErr_Format(PyExc_SystemError, "a message's bytes changed after they were validated");
}

/* layout.c */
Layout *layout_of(PyObject *cls);

/* storage.c */
Storage *storage_new(PyObject *cls, Layout *layout);
bool ensure_slots(Storage *self);
const Field *next_run(const Storage *self, Span *run);
Span unread_run(const Storage *self, const Field *field);
Span unknown_run(const Storage *self);
PyObject *slot_value(Storage *self, const Field *field);
PyObject *mutable_value(Storage *self, const Field *field);
bool put(Storage *self, const Field *field, PyObject *value);
bool chosen_member(Storage *self, const Field *member, const Field **chosen);
bool counts(const Field *field, PyObject *value, int depth);
bool is_filled(const Storage *self, int depth);

/* attributes.c */
int storage_init(Storage *self, PyObject *args, PyObject *keywords);
int storage_setattro(Storage *self, PyObject *name, PyObject *value);

/* scalars.c */
PyObject *number_from_bits(uint8_t kind, uint64_t bits, const FieldObjects *objects);
bool bits_from_integer(uint8_t kind, PyObject *value, const Field *field,
                       const FieldObjects *objects, uint64_t *bits);
PyObject *promote_int(uint8_t kind, PyObject *value, const FieldObjects *objects);
PyObject *numbers_from_span(uint8_t kind, Span span, const FieldObjects *objects);
PyObject *string_from_span(const uint8_t *p, size_t size);
PyObject *key_from_span(const uint8_t *p, size_t size);

/* Return false, with no error set, unless the value is clean as `values.checked` leaves it. */
static inline bool bits_from_number(uint8_t kind, PyObject *value, const Field *field,
                                    const FieldObjects *objects, uint64_t *bits) {
    if (kind != KIND_FLOAT && kind != KIND_DOUBLE)
        return bits_from_integer(kind, value, field, objects, bits);
    if (!PyFloat_CheckExact(value)) return false;
    double number = PyFloat_AS_DOUBLE(value);
    memcpy(bits, &number, sizeof number);
    if (kind == KIND_FLOAT) *bits = narrow(number, *bits);
    return true;
}

/* decode.c */
PyObject *read_run(const Storage *self, const Field *field, Span run);
PyObject *decode(PyObject *target, PyObject *data);

/* encode.c */
typedef enum { SORT_MAPS = 1, ONE_NAN = 2, SIZE_ONLY = 4 } EncodeOptions;
PyObject *encode(Storage *self, int options);

PRIVATE_END

#endif
