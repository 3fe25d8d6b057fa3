/* What the Python-facing files of the codec share. python/ is their specification.
 *
 * Any allocation or call into Python can run other code, which may change any message, list or
 * dict. So: hold a reference to whatever is in use, and look at a slot again afterwards. That code
 * can also reach whatever the collector tracks, so no tracked object may be half built. */
#ifndef TFMSGS_MESSAGES_H
#define TFMSGS_MESSAGES_H

#include "layout.h"

#include "../wire/floats.h"
#include "../wire/validate.h"

PRIVATE_BEGIN

/* A slot is NULL until its field is first touched: the value, if any, is then still in `data`.
 * ABSENT is held without a reference. */
#define ABSENT Py_None

typedef struct {
    PyObject_HEAD
    Layout
        *layout; /* NULL until `ensure_layout`, because other libraries only allocate an object */
    PyObject **slots;    /* one a field; allocated on first touch, and kept to the end */
    uint64_t held;       /* the `field_bit` of each slot that has held an object */
    const uint8_t *data; /* canonical: see validate.h */
    uint32_t size;
    uint8_t height;   /* at least as many levels as `data` holds */
    uint8_t marks;    /* of Mark */
    bool constructed; /* by a call of its class: no mere placeholder */
    bool written;     /* parsed into or assigned to */
    PyObject *source; /* the bytes that `data` lies in, or NULL; set once, and kept to the end */
    PyObject *dict;   /* attributes that are no fields, or NULL */
    PyObject
        *unknown;    /* a bytearray or store that overrides the unknown fields in `data`, or NULL */
    PyObject *plain; /* what it last read as; see `read_field` */
    PyObject *weak_references;
} Storage;

/* Why `data` may no longer stand for a message. A mark stays for good. */
typedef enum {
    EDITED = 1, /* it, or something in it, was changed */
    SHARED = 2, /* a deep copy must go through its objects: some are referred to elsewhere */
} Mark;

#define TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)
extern PyType_Spec layout_spec, storage_spec, field_accessor_spec, oneof_accessor_spec;

/* Fields from 63 on share the last bit. */
static inline uint64_t field_bit(const Field *field) {
    return (uint64_t)1 << Py_MIN(field->index, 63);
}

/* Return the least index, from `from` on, that a set of `field_bit`s may hold. */
static inline uint32_t next_index(uint64_t bits, uint32_t from) {
    if (!(bits >>= Py_MIN(from, 63))) return UINT32_MAX;
    return from + lowest_bit(bits);
}

#define FOR_EACH_HELD(i, self)                                                                     \
    for (uint32_t i = next_index((self)->held, 0);                                                 \
         (self)->held && i < (self)->layout->table.count; i = next_index((self)->held, i + 1))

static inline PyObject *slot_of(const Storage *self, const Field *field) {
    return self->slots ? self->slots[field->index] : NULL;
}

void storage_dealloc(Storage *self);
bool bind_layout(Storage *self);

/* Return the Storage type that a class derives from, or NULL. Each import has one of its own. */
static inline PyTypeObject *storage_base(PyTypeObject *cls) {
    while (cls && cls->tp_dealloc != (destructor)storage_dealloc)
        cls = cls->tp_base;
    return cls;
}

/* Every way into the codec starts here. */
static inline bool ensure_layout(Storage *self) {
    return self->layout || bind_layout(self);
}

/* Whether an object is a message of a field's type. */
static inline bool is_message_of(PyObject *value, const Field *field, const FieldObjects *objects) {
    if (!Py_IS_TYPE(value, (PyTypeObject *)objects->of) && !storage_base(Py_TYPE(value)))
        return false;
    if (!ensure_layout((Storage *)value)) PyErr_Clear();
    return ((Storage *)value)->layout == layout_of_table(field->child);
}

/* Raise the error that a hook made. Takes the reference, which may be NULL. */
static inline int raise_error(PyObject *error) {
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return -1;
}

/* Whether a hook that only checks has returned. Takes the reference. */
static inline bool passes(PyObject *result) {
    Py_XDECREF(result);
    return result != NULL;
}

/* Around a pass over `size` bytes that touches no Python object. Below this size, getting the GIL
 * back could cost more than the pass. */
#define LONG_PASS (1 << 16)
static inline PyThreadState *begin_pass(size_t size) {
    return size >= LONG_PASS ? PyEval_SaveThread() : NULL;
}

static inline void end_pass(PyThreadState *thread) {
    if (thread) PyEval_RestoreThread(thread);
}

static inline bool is_only_keyword(PyObject *keywords, const char *name) {
    return PyTuple_GET_SIZE(keywords) == 1 &&
           !PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), name);
}

/* For the bounds checks on bytes that were validated, which should never fail. */
static inline PyObject *lost(void) {
    return PyErr_Format(PyExc_SystemError, "a message's bytes changed after they were validated");
}

/* storage.c */
Storage *storage_new(PyObject *cls, Layout *layout);
bool ensure_slots(Storage *self);
const Field *next_run(const Storage *self, Span *run);
Span unread_run(const Storage *self, const Field *field);
Span unknown_run(const Storage *self);
void fill_slot(Storage *self, const Field *field, PyObject *value);
PyObject *slot_value(Storage *self, const Field *field);
PyObject *mutable_value(Storage *self, const Field *field);
bool put(Storage *self, const Field *field, PyObject *value);
bool chosen_member(Storage *self, const Field *member, const Field **chosen);
bool counts(const Field *field, PyObject *value, int depth);
bool is_filled(const Storage *self, int depth);
PyObject *unknown_fields(const Storage *self);
bool set_unknown_fields(Storage *self, PyObject *data);

static inline Span whole_span(const Storage *self) {
    return (Span){self->data, self->size ? self->data + self->size : self->data};
}

/* Whether `data` is all of its source. */
static inline bool is_input(const Storage *self) {
    return self->source && PyBytes_GET_SIZE(self->source) == (Py_ssize_t)self->size;
}

static inline bool has_attributes(const Storage *self) {
    return self->dict && PyDict_GET_SIZE(self->dict);
}

static inline bool has_mutable_objects(const Storage *self) {
    return self->held & self->layout->mutable_fields;
}

/* unchanged.c */
bool has_unchanged_objects(Storage *self, uint8_t marks, int depth);

/* Whether `data` stands for the whole message, so that it deserves none of these marks. */
static inline bool is_unchanged(Storage *self, uint8_t marks, int depth) {
    return !(self->marks & marks) &&
           (!has_mutable_objects(self) || has_unchanged_objects(self, marks, depth));
}

/* equal.c, copy.c and boxes.c */
PyObject *storage_richcompare(Storage *self, PyObject *other, int operation);
PyObject *storage_deepcopy(Storage *self, PyObject *memo);
PyObject *boxed(PyObject *cls, PyObject *values, PyObject *convert);

/* attributes.c */
bool is_clean(const Field *field, const FieldObjects *objects, PyObject *value);
int storage_init(Storage *self, PyObject *args, PyObject *keywords);
int storage_setattro(Storage *self, PyObject *name, PyObject *value);

/* scalars.c */
PyObject *number_from_bits(uint8_t kind, uint64_t bits, const Field *field);
bool bits_from_integer(uint8_t kind, PyObject *value, const Field *field,
                       const FieldObjects *objects, uint64_t *bits);
PyObject *promote_int(uint8_t kind, PyObject *value, const Field *field);
PyObject *numbers_from_span(const Field *field, Span span);
PyObject *string_from_span(const uint8_t *p, size_t size);
PyObject *key_from_span(State *state, const uint8_t *p, size_t size);

/* Return the content of `bytes`, or of an ASCII `str`; a span from NULL for anything else. */
HOT Span raw_text(uint8_t kind, PyObject *value) {
    const uint8_t *p;
    if (kind == KIND_BYTES && PyBytes_CheckExact(value)) {
        p = (uint8_t *)PyBytes_AS_STRING(value);
        return (Span){p, p + PyBytes_GET_SIZE(value)};
    }
    if (kind == KIND_STRING && PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT_ASCII(value)) {
        p = PyUnicode_DATA(value);
        return (Span){p, p + PyUnicode_GET_LENGTH(value)};
    }
    return (Span){NULL, NULL};
}

/* Read an int of one digit without a call. */
HOT bool is_small_int(PyObject *value, int64_t *number) {
    if (!PyLong_CheckExact(value)) return false;
#if PY_VERSION_HEX >= 0x030c0000
    if (!PyUnstable_Long_IsCompact((PyLongObject *)value)) return false;
    *number = PyUnstable_Long_CompactValue((PyLongObject *)value);
#else
    if (Py_SIZE(value) < -1 || Py_SIZE(value) > 1) return false;
    *number = Py_SIZE(value) * (int64_t)((PyLongObject *)value)->ob_digit[0];
#endif
    return true;
}

static inline uint64_t with_one_nan(uint8_t kind, uint64_t bits) {
    return kind == KIND_FLOAT    ? one_nan32((uint32_t)bits)
           : kind == KIND_DOUBLE ? one_nan64(bits)
                                 : bits;
}

/* Return false, with no error set, unless the value is clean as `values.checked` leaves it. */
HOT bool bits_from_number(uint8_t kind, PyObject *value, const Field *field,
                          const FieldObjects *objects, uint64_t *bits) {
    int64_t small;
    if (kind <= KIND_INT64 && is_small_int(value, &small)) {
        *bits = (uint64_t)small;
        return true;
    }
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
