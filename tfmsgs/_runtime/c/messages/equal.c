/* `==`, field by field, as far as the first difference. */
#include "messages.h"

/* UNUSUAL leaves the answer to the encoder, which cleans values and words errors. */
typedef enum { FAILED = -1, DIFFERENT, EQUAL, UNUSUAL } Likeness;

/* So many bytes are cheap to look at in vain. */
#define GLANCE 4096

typedef struct {
    int depth;
    size_t messages; /* shared children can make a small structure stand for an endless one */
} Walk;

static Likeness compare(Storage *a, Storage *b, Walk *walk);

static inline bool agree_at_a_glance(Span a, Span b) {
    return a.end - a.start == b.end - b.start &&
           (a.start == a.end || !memcmp(a.start, b.start, Py_MIN(a.end - a.start, GLANCE)));
}

static Likeness compare_spans(const Table *table, Span a, Span b) {
    size_t size = a.end - a.start;
    if (size != (size_t)(b.end - b.start)) return DIFFERENT;
    PyThreadState *thread = begin_pass(size > GLANCE && agree_at_a_glance(a, b) ? size : 0);
    int same = same_bytes(table, a.start, b.start, size);
    end_pass(thread);
    if (same < 0) PyErr_NoMemory();
    return (Likeness)same;
}

static bool is_clean_text(uint8_t kind, PyObject *value) {
    if (raw_text(kind, value).start) return true;
    if (kind != KIND_STRING || !PyUnicode_CheckExact(value)) return false;
    if (PyUnicode_AsUTF8AndSize(value, NULL)) return true;
    PyErr_Clear(); /* a surrogate */
    return false;
}

static Likeness compare_items(const Field *field, const FieldObjects *objects, PyObject *a,
                              PyObject *b, Walk *walk) {
    uint64_t x, y;
    if (field->kind < KIND_STRING)
        return bits_from_number(field->kind, a, field, objects, &x) &&
                       bits_from_number(field->kind, b, field, objects, &y)
                   ? with_one_nan(field->kind, x) == with_one_nan(field->kind, y)
                   : UNUSUAL;
    Likeness likeness = UNUSUAL;
    Py_INCREF(a);
    Py_INCREF(b);
    if (field->kind != KIND_MESSAGE) {
        if (is_clean_text(field->kind, a) && is_clean_text(field->kind, b))
            likeness = PyObject_RichCompareBool(a, b, Py_EQ);
    } else if (is_message_of(a, field, objects) && is_message_of(b, field, objects)) {
        walk->depth++;
        likeness = compare((Storage *)a, (Storage *)b, walk);
        walk->depth--;
    }
    Py_DECREF(a);
    Py_DECREF(b);
    return likeness;
}

static bool is_clean_key(const Field *field, PyObject *key) {
    uint64_t bits;
    return field->key_kind == KIND_STRING
               ? is_clean_text(KIND_STRING, key)
               : bits_from_number(field->key_kind, key, field, NULL, &bits);
}

static Likeness compare_maps(const Field *field, const FieldObjects *objects, PyObject *a,
                             PyObject *b, Walk *walk) {
    if (!PyDict_CheckExact(a) || !PyDict_CheckExact(b)) return UNUSUAL;
    if (PyDict_GET_SIZE(a) != PyDict_GET_SIZE(b)) return DIFFERENT;
    Likeness likeness = EQUAL;
    PyObject *key, *value, *other = Py_None;
    Py_ssize_t position = 0, left = PyDict_GET_SIZE(a);
    while (likeness == EQUAL && left-- && PyDict_Next(a, &position, &key, &value)) {
        Py_INCREF(key);
        Py_INCREF(value);
        if (!is_clean_key(field, key))
            likeness = UNUSUAL;
        else if ((other = PyDict_GetItemWithError(b, key)))
            likeness = compare_items(field, objects, value, other, walk);
        else
            likeness = PyErr_Occurred() ? FAILED : DIFFERENT;
        Py_DECREF(key);
        Py_DECREF(value);
    }
    /* A key that is missing may be there in another spelling. */
    for (position = 0; !other && likeness == DIFFERENT && PyDict_Next(b, &position, &key, NULL);)
        if (!is_clean_key(field, key)) likeness = UNUSUAL;
    return likeness;
}

static Likeness compare_values(const Field *field, const FieldObjects *objects, PyObject *a,
                               PyObject *b, Walk *walk) {
    bool present = counts(field, a, 0);
    if (present != counts(field, b, 0)) return DIFFERENT;
    if (!present) return EQUAL;
    if (field->key_kind) return compare_maps(field, objects, a, b, walk);
    if (!field->repeated) return compare_items(field, objects, a, b, walk);
    Likeness likeness = EQUAL;
    for (Py_ssize_t i = 0, count = PyList_GET_SIZE(a); likeness == EQUAL && i < count; i++)
        likeness =
            PyList_GET_SIZE(a) != count || PyList_GET_SIZE(b) != count
                ? DIFFERENT
                : compare_items(field, objects, PyList_GET_ITEM(a, i), PyList_GET_ITEM(b, i), walk);
    return likeness;
}

/* Takes both references, which may be NULL after an error. */
static Likeness compare_bytes(PyObject *a, PyObject *b) {
    Likeness likeness = a && b ? PyObject_RichCompareBool(a, b, Py_EQ) : FAILED;
    Py_XDECREF(a);
    Py_XDECREF(b);
    return likeness;
}

/* Return a field's records in `data`. Fields are asked for in order, and `run` keeps the place. */
static Span seek_run(const Storage *self, const Field *field, Span *run) {
    WireRecord next;
    while (self->size && wire_record(run->end, self->data + self->size, &next) &&
           next.number <= field->number)
        if (next_run(self, run) == field) return *run;
    return (Span){NULL, NULL};
}

static Likeness compare_fields(Storage *a, Storage *b, Walk *walk) {
    const Table *table = &a->layout->table;
    Span a_run = {a->data, a->data}, b_run = {b->data, b->data};
    Likeness likeness = EQUAL;
    for (const Field *field = table->fields;
         likeness == EQUAL && field < table->fields + table->count; field++) {
        if (!slot_of(a, field) && !slot_of(b, field)) {
            if (a->size || b->size)
                likeness =
                    compare_spans(table, seek_run(a, field, &a_run), seek_run(b, field, &b_run));
            continue;
        }
        PyObject *x = slot_value(a, field), *y = x ? slot_value(b, field) : NULL;
        likeness = y ? compare_values(field, objects_of(a->layout, field), x, y, walk) : FAILED;
        Py_XDECREF(x);
        Py_XDECREF(y);
    }
    if (likeness != EQUAL) return likeness;
    PyObject *unknown = unknown_fields(a);
    return compare_bytes(unknown, unknown ? unknown_fields(b) : NULL);
}

static Likeness compare(Storage *a, Storage *b, Walk *walk) {
    if (a == b) return EQUAL;
    if (walk->depth > MAX_DEPTH || ++walk->messages > MAX_SIZE / 2) return UNUSUAL;
    /* Learning that a large message is unchanged takes a whole pass over what was read of it. Go
     * by fields instead if they may soon differ. */
    int read = has_mutable_objects(a) + has_mutable_objects(b);
    Span x = whole_span(a), y = whole_span(b);
    bool by_bytes =
        !((a->marks | b->marks) & EDITED) &&
        (!read || Py_MAX(a->size, b->size) <= GLANCE || (read == 1 && agree_at_a_glance(x, y)));
    if (by_bytes && is_unchanged(a, EDITED, 0) && is_unchanged(b, EDITED, 0))
        return compare_spans(&a->layout->table, whole_span(a), whole_span(b));
    return compare_fields(a, b, walk);
}

PyObject *storage_richcompare(Storage *self, PyObject *other, int operation) {
    /* As in any class, `!=` inverts whatever `==` a subclass has. */
    if (operation != Py_EQ)
        return PyBaseObject_Type.tp_richcompare((PyObject *)self, other, operation);
    if (!storage_base(Py_TYPE(other))) Py_RETURN_NOTIMPLEMENTED;
    if (!ensure_layout(self) || !ensure_layout((Storage *)other)) return NULL;
    if (self->layout != ((Storage *)other)->layout) Py_RETURN_NOTIMPLEMENTED;
    Likeness likeness = compare(self, (Storage *)other, &(Walk){0});
    if (likeness == UNUSUAL) {
        PyObject *ours = encode(self, SORT_MAPS | ONE_NAN);
        likeness = compare_bytes(ours, ours ? encode((Storage *)other, SORT_MAPS | ONE_NAN) : NULL);
    }
    return likeness == FAILED ? NULL : PyBool_FromLong(likeness == EQUAL);
}
