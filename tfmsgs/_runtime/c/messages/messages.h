/* A message object, and what the files of the codec share. binary/python/ is their specification.
 *
 * Any allocation or call into Python can run other code, which may change any message, list or
 * dict; without the GIL, so can another thread at any moment. So: hold a reference to whatever is
 * in use, and look at a slot again afterwards. That code can also reach whatever the collector
 * tracks, so no tracked object may be half built. */
#ifndef TFMSGS_MESSAGES_H
#define TFMSGS_MESSAGES_H

#include "values.h"

#include "../wire/runs.h"

PRIVATE_BEGIN

/* A slot is NULL until its field is first touched: the value, if any, is then still in `data`.
 * ABSENT is held without a reference. Slots change only while their message is locked. */
typedef ATOMIC(PyObject *) Slot;
#define ABSENT Py_None

/* Most messages have only a field or two touched, and walks wait for memory more than for anything
 * else. So the first few slots lie in the message itself, each let to one field for good. */
#define USUAL_NEAR_SLOTS 3 /* lifetime.c gives some two more, or two fewer */
#define MOST_NEAR_SLOTS 5
#define VACANT 0
#define HOLDS_DATA UINT8_MAX /* see `adopt_short` */

#define PLACE_BITS 20
#define BOOKMARK_BITS 12

/* What few messages need. It is allocated on first use, and kept to the end. */
typedef struct {
    Slot unknown; /* a bytearray or store that overrides the unknown fields in `data`, or NULL */
    Slot kept;    /* what must outlive a reader's reference; see attributes.c */
    Slot slots[]; /* by index, for the fields that have no near one */
} Annex;

/* Without the GIL, the bit fields stay 0. */
typedef struct Storage {
    PyObject_HEAD
    ATOMIC(Layout *) layout; /* NULL until `ensure_layout`: other libraries only allocate */
    ATOMIC(uint64_t) held;   /* the `field_bit` of each slot that may hold an object */
    const uint8_t *data;     /* canonical: see validate.h */
    ATOMIC(uint32_t) size;   /* of `data`. Once it is not 0, these two and `height` never change */
    unsigned int place : PLACE_BITS;       /* in the nursery */
    unsigned int bookmark : BOOKMARK_BITS; /* the offset in `data` where the last search ended */
    uint8_t height;                        /* at least as many levels as `data` holds */
    ATOMIC(uint8_t) marks;                 /* of Mark */
    unsigned char glances : 5;             /* see attributes.c */
    signed char more_near_slots : 3;
    ATOMIC(uint8_t) tenants[MOST_NEAR_SLOTS]; /* the index of each near slot's field, plus 1 */
    ATOMIC(Annex *) annex;
    PyObject *dict; /* attributes that are no fields, or NULL */
    PyObject *weak_references;
    PyObject *source; /* the bytes that `data` lies in; NULL if it lies in the near slots */
    Slot near_slots[];
} Storage;

#define STORAGE_SIZE(near_slots) (sizeof(Storage) + (near_slots) * sizeof(Slot))

/* A mark stays for good. The first two say why `data` may no longer stand for a message. */
typedef enum {
    EDITED = 1,       /* it, or something in it, was changed */
    SHARED = 2,       /* a deep copy must go through its objects: some are referred to elsewhere */
    REMEMBERED = 4,   /* a walk has put it in its memo, so a look there may pay */
    UNCOUNTED = 8,    /* see lifetime.c */
    WAITING = 16,     /* it is in the nursery, for now; see collector.c */
    CONSTRUCTED = 32, /* by a call of its class: no mere placeholder */
    LENDER = 64,      /* see loans.c */
    WRITTEN = 128,    /* parsed into or assigned to, unless betterproto says otherwise */
} Mark;

#define TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)
extern PyType_Spec layout_spec, storage_spec, field_accessor_spec, oneof_accessor_spec;

/* Fields from this index on share one bit. */
#define LAST_BIT 63

static inline uint64_t field_bit(const Field *field) {
    return (uint64_t)1 << Py_MIN(field->index, LAST_BIT);
}

/* Return the least index, from `from` on, that a set of `field_bit`s may hold. */
static inline uint32_t next_index(uint64_t bits, uint32_t from) {
    bits >>= Py_MIN(from, LAST_BIT);
    return bits ? from + lowest_bit(bits) : UINT32_MAX;
}

#define FOR_EACH_HELD(i, self)                                                                     \
    for (uint32_t i = next_index((self)->held, 0);                                                 \
         (self)->held && i < (self)->layout->table.count; i = next_index((self)->held, i + 1))

/* Return the slot of the field with this index, which never moves; or NULL if it has none yet. */
HOT Slot *find_slot(const Storage *self, uint32_t index) {
    for (int i = 0; i < MOST_NEAR_SLOTS && self->tenants[i] != VACANT; i++)
        if (self->tenants[i] == index + 1 && index + 1 != HOLDS_DATA)
            return (Slot *)&self->near_slots[i];
    Annex *annex = self->annex;
    return annex ? &annex->slots[index] : NULL;
}

static inline size_t near_slot_count(const Storage *self) {
    return (size_t)(USUAL_NEAR_SLOTS + self->more_near_slots);
}

static inline bool has_slots(const Storage *self) {
    return self->tenants[0] != VACANT || self->annex;
}

/* Return what a field's slot holds, only to compare it with NULL and ABSENT. */
HOT const PyObject *peek_slot(const Storage *self, const Field *field) {
    const Slot *slot = find_slot(self, field->index);
    return slot ? *slot : NULL;
}

static inline bool has_own_unknown(const Storage *self) {
    const Annex *annex = self->annex;
    return annex && annex->unknown;
}

/* Return what a slot of a message holds, which may be NULL; see extension.h. */
HOT PyObject *pin_slot(const Storage *self, const Slot *slot) {
    PyObject *value;
    BEGIN_LOCKED(self);
    value = pin(*slot);
    END_LOCKED();
    return value;
}

HOT PyObject *pin_field(const Storage *self, const Field *field) {
    const Slot *slot = find_slot(self, field->index);
    return slot && *slot ? pin_slot(self, slot) : NULL;
}

HOT Span whole_span(const Storage *self) {
    uint32_t size = self->size;
    return size ? span_of(self->data, size) : span_of("", 0);
}

/* As `seek_field`, in all of `data`. Programs mostly read fields in order, so the search goes on
 * from the last one where it can. */
HOT bool seek_in_data(Storage *self, const Field *field, Span *rest) {
    *rest = whole_span(self);
    const uint8_t *start = rest->start, *bookmark = start + self->bookmark;
    if (bookmark > start && number_at(bookmark, rest->end) <= field->number) rest->start = bookmark;
    bool found = seek_field(rest, field);
    size_t offset = (size_t)(rest->start - start);
    if (HAS_GIL && offset < 1 << BOOKMARK_BITS) self->bookmark = (unsigned int)offset;
    return found;
}

/* Whether `data` is all of its source. */
static inline bool is_input(const Storage *self) {
    return self->size && self->source && PyBytes_GET_SIZE(self->source) == (Py_ssize_t)self->size;
}

static inline bool has_attributes(const Storage *self) {
    bool has_any;
    BEGIN_LOCKED(self);
    has_any = self->dict && PyDict_GET_SIZE(self->dict);
    END_LOCKED();
    return has_any;
}

static inline bool has_mutable_objects(const Storage *self) {
    return self->held & self->layout->mutable_fields;
}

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
bool take_over_class(PyObject *cls, Layout *layout);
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
void leave_nursery(Storage *self);
void close_nursery(Nursery *nursery);
PyObject *on_collection(PyObject *module, PyObject *const *args, Py_ssize_t count);

static inline void track_list(PyObject *value) {
    if (PyList_CheckExact(value) && !PyObject_GC_IsTracked(value)) PyObject_GC_Track(value);
}

/* Let go of what a slot held. A list that lives on has no message to answer for it. */
static inline void release(PyObject *held) {
    if (!held || held == ABSENT) return;
    if (HAS_GIL && Py_REFCNT(held) > 1) track_list(held);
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
