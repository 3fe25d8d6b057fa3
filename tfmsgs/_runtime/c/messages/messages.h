/* What the files of the codec share. binary/python/ is their specification.
 *
 * Any allocation or call into Python can run other code, which may change any message, list or
 * dict; without the GIL, so can another thread at any moment. So: hold a reference to whatever is
 * in use, and look at a slot again afterwards. That code can also reach whatever the collector
 * tracks, so no tracked object may be half built. */
#ifndef TFMSGS_MESSAGES_H
#define TFMSGS_MESSAGES_H

#include "storage.h"
#include "values.h"

PRIVATE_BEGIN

#define TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)
extern PyType_Spec layout_spec, storage_spec, field_accessor_spec, oneof_accessor_spec;

/* Raise the error that a hook made, and return false. Takes the reference, which may be NULL. */
static inline bool raise_error(PyObject *error) {
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return false;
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

/* lifetime.c */
Storage *storage_new(PyObject *cls, Layout *layout);
Storage *new_child(const Field *field);
Storage *read_child(const Field *field, PyObject *source, Span span, int height);
int storage_traverse(Storage *self, visitproc visit, void *arg);
int storage_clear(Storage *self);
void storage_dealloc(Storage *self);
void take_over_class(Layout *layout);
void message_dealloc(Storage *self);

/* Return the layout of a class that was taken over, or NULL. */
static inline Layout *own_layout(const PyTypeObject *cls) {
    return cls->tp_dealloc == (destructor)message_dealloc ? (Layout *)cls->tp_cache : NULL;
}

static inline PyObject *new_empty(const Field *field) {
    if (field->repeated) return PyList_New(0);
    return field->key_kind ? PyDict_New() : (PyObject *)new_child(field);
}

/* loans.c */
PyObject *lend(Storage *self, const Field *field);
void forget_loans(Storage *self);

/* collector.c */
void hold(Storage *self, PyObject *value); /* before a slot takes a list, a dict or a message */
void show_container(PyObject *value);
void leave_nursery(Storage *self);
void close_nursery(Nursery *nursery);
PyObject *on_collection(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* Let go of what a slot held. A list or dict that lives on has no message to answer for it. */
static inline void release(PyObject *held) {
    if (!is_object(held)) return;
    if (HAS_GIL && Py_REFCNT(held) > 1) show_container(held);
    Py_DECREF(held);
}

/* Call this before a message takes anything else that could lead back to it. */
static inline void track(Storage *self) {
    BEGIN_LOCKED(self);
    if (!PyObject_GC_IsTracked((PyObject *)self)) PyObject_GC_Track(self);
    END_LOCKED();
}

/* layout.c */
bool bind_layout(Storage *self);

/* Every way into the codec starts here. */
static inline bool ensure_layout(Storage *self) {
    return self->layout || bind_layout(self);
}

/* attributes.c */
PyObject *message_getattro(Storage *self, PyObject *name);
int storage_setattro(Storage *self, PyObject *name, PyObject *value);
bool assign(Storage *self, const Field *field, PyObject *value);

/* Return the Storage type that a class derives from, or NULL. Each import has one of its own. */
static inline PyTypeObject *storage_base(PyTypeObject *cls) {
    while (cls && cls->tp_dealloc != (destructor)storage_dealloc)
        cls = cls->tp_base;
    return cls;
}

static inline bool is_message(PyObject *value) {
    return Py_TYPE(value)->tp_setattro == (setattrofunc)storage_setattro ||
           storage_base(Py_TYPE(value));
}

/* Whether an object is a message of a field's type. */
HOT bool is_message_of(PyObject *value, const Field *field) {
    if (!Py_IS_TYPE(value, child_class(field)) && !is_message(value)) return false;
    if (!ensure_layout((Storage *)value)) PyErr_Clear();
    return ((Storage *)value)->layout == child_layout(field);
}

/* Whether a value can be stored as it is. All others go through `values.assignable`. */
HOT bool is_clean(const Field *field, PyObject *value) {
    uint64_t bits;
    if (field->repeated) return PyList_Check(value);
    if (field->key_kind) return PyDict_Check(value);
    if (field->kind == KIND_MESSAGE) return is_message_of(value, field);
    if (field->kind >= KIND_STRING) return raw_text(field->kind, value).start != NULL;
    return bits_from_number(field, value, &bits);
}

/* slots.c */
Annex *ensure_annex(Storage *self);
bool adopt(Storage *self, PyObject *source, Span span, int height);
bool adopt_short(Storage *self, Span span);
bool set_kept(Storage *self, PyObject *value);
void swap_slot(Storage *self, Slot *slot, PyObject *value);
PyObject *slot_value(Storage *self, const Field *field);
PyObject *first_value(Storage *self, const Field *field, Span rest, bool found);
PyObject *mutable_value(Storage *self, const Field *field);
PyObject *fill_absent(Storage *self, const Field *field, PyObject *value);
bool put(Storage *self, const Field *field, PyObject *value);
bool put_first(Storage *self, const Field *field, PyObject *value);
bool chosen_member(Storage *self, const Field *member, const Field **chosen);
bool counts(const Field *field, PyObject *value, int depth);
bool is_set(Storage *self, const Field *field);
bool is_filled(const Storage *self, int depth);

static inline bool is_present(const Storage *self, int depth) {
    return self->marks & CONSTRUCTED || is_filled(self, depth);
}

static inline bool is_fresh(const Storage *self) {
    return !self->size && !has_slots(self);
}

/* Give a message that no one else has yet its canonical bytes. */
HOT void set_data(Storage *self, PyObject *source, Span span, int height) {
    self->marks |= WRITTEN;
    if (!span_size(span)) return;
    self->source = Py_NewRef(source);
    self->data = span.start;
    self->height = (uint8_t)height;
    self->size = (uint32_t)span_size(span);
}

/* unknown.c */
PyObject *unknown_fields(const Storage *self);
bool set_unknown_fields(Storage *self, PyObject *data);
PyObject *canonical_unknown(Storage *self, bool one_nan);
bool keep_unknown(Storage *self, Span records);
PyObject *split_records_at(Span records, uint64_t number);

/* read.c */
typedef struct {
    PyObject *source;
    int height;
} Origin; /* of canonical bytes, as in Storage */
PyObject *read_run(Origin origin, const Field *field, Span rest); /* a list comes untracked */

/* unchanged.c */
bool has_unchanged_objects(Storage *self, uint8_t marks, int depth);

/* Whether `data` stands for the whole message, so that it deserves none of these marks. */
HOT bool is_unchanged(Storage *self, uint8_t marks, int depth) {
    return !(self->marks & marks) &&
           (!has_mutable_objects(self) || has_unchanged_objects(self, marks, depth));
}

/* merge.c */
PyObject *decode(PyObject *target, PyObject *data);
bool merge_message(Storage *self, Storage *other);

/* encode.c */
typedef enum { SORT_MAPS = 1, ONE_NAN = 2, SIZE_ONLY = 4 } EncodeOptions;
PyObject *encode(Storage *self, int options);
PyObject *serialize(Storage *self, int options);

/* methods.c */
extern PyMethodDef storage_methods[];
PyObject *present_fields(Storage *self, bool as_read);

/* One from each of constructor.c, equal.c, copy.c and boxes.c */
int storage_init(Storage *self, PyObject *args, PyObject *keywords);
PyObject *storage_richcompare(Storage *self, PyObject *other, int operation);
PyObject *storage_deepcopy(Storage *self, PyObject *memo);
PyObject *boxed(PyObject *cls, PyObject *values, PyObject *convert);

PRIVATE_END

#endif
