/* `==`, field by field, as far as the first difference. */
#include "messages.h"

/* UNUSUAL leaves the answer to the encoder, which cleans values and words errors. */
typedef enum { FAILED = -1, DIFFERENT, EQUAL, UNUSUAL } Likeness;

/* So many bytes are cheap to look at in vain. */
#define GLANCE 4096

/* Shared children can make a small structure stand for an endless one. So once a walk is long,
 * each equal pair that took much work is remembered. Work is counted in values. */
#define LONG_WALK (1 << 16)
#define MUCH_WORK 256
#define BYTES_PER_VALUE 32

typedef struct {
    int depth;
    size_t work;
    PyObject *equal_pairs; /* their two addresses, as bytes -> the pair; or NULL */
} Walk;

static Likeness compare(Storage *a, Storage *b, Walk *walk);

static inline bool agree_at_a_glance(Span a, Span b) {
    return span_size(a) == span_size(b) && !memcmp(a.start, b.start, Py_MIN(span_size(a), GLANCE));
}

static Likeness compare_spans(const Table *table, Span a, Span b, Walk *walk) {
    size_t size = span_size(a);
    if (size != span_size(b)) return DIFFERENT;
    walk->work += size / BYTES_PER_VALUE;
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

static Likeness compare_numbers(const Field *field, PyObject *a, PyObject *b) {
    uint64_t x, y;
    if (!bits_from_number(field, a, &x) || !bits_from_number(field, b, &y)) return UNUSUAL;
    return with_one_nan(field->kind, x) == with_one_nan(field->kind, y) ? EQUAL : DIFFERENT;
}

/* The items are pinned. */
static Likeness compare_items(const Field *field, PyObject *a, PyObject *b, Walk *walk) {
    walk->work++;
    if (field->kind < KIND_STRING) return compare_numbers(field, a, b);
    Likeness likeness = UNUSUAL;
    Py_INCREF(a);
    Py_INCREF(b);
    if (field->kind != KIND_MESSAGE) {
        if (is_clean_text(field->kind, a) && is_clean_text(field->kind, b)) {
            walk->work += PyObject_Length(a) / BYTES_PER_VALUE;
            likeness = PyObject_RichCompareBool(a, b, Py_EQ);
        }
    } else if (is_message_of(a, field) && is_message_of(b, field)) {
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
    return field->key_kind == KIND_STRING ? is_clean_text(KIND_STRING, key)
                                          : bits_from_number(key_field(field), key, &bits);
}

/* A key that is missing may be there in another spelling. */
static Likeness lacks_key(const Field *field, PyObject *dict) {
    PyObject *key, *value;
    bool clean = true;
    if (PyErr_Occurred()) return FAILED;
    for (Py_ssize_t position = 0; clean && pin_entry(dict, &position, &key, &value);) {
        key = keep(key);
        unpin(value);
        clean = is_clean_key(field, key);
        Py_DECREF(key);
    }
    return clean ? DIFFERENT : UNUSUAL;
}

static Likeness compare_entry(const Field *field, PyObject *key, PyObject *value, PyObject *dict,
                              Walk *walk) {
    if (!is_clean_key(field, key)) return UNUSUAL;
    PyObject *other = pin_value(dict, key);
    Likeness likeness = other ? compare_items(field, value, other, walk) : lacks_key(field, dict);
    unpin(other);
    return likeness;
}

static Likeness compare_maps(const Field *field, PyObject *a, PyObject *b, Walk *walk) {
    if (!PyDict_CheckExact(a) || !PyDict_CheckExact(b)) return UNUSUAL;
    if (PyDict_GET_SIZE(a) != PyDict_GET_SIZE(b)) return DIFFERENT;
    Likeness likeness = EQUAL;
    PyObject *key, *value;
    Py_ssize_t position = 0, left = PyDict_GET_SIZE(a);
    while (likeness == EQUAL && left-- && pin_entry(a, &position, &key, &value)) {
        key = keep(key);
        value = keep(value);
        likeness = compare_entry(field, key, value, b, walk);
        Py_DECREF(key);
        Py_DECREF(value);
    }
    return likeness;
}

static Likeness compare_lists(const Field *field, PyObject *a, PyObject *b, Walk *walk) {
    Py_ssize_t count = PyList_GET_SIZE(a);
    Likeness likeness = count == PyList_GET_SIZE(b) ? EQUAL : DIFFERENT;
    for (Py_ssize_t i = 0; likeness == EQUAL && i < count; i++) {
        PyObject *x = pin_item(a, i), *y = pin_item(b, i);
        likeness = x && y ? compare_items(field, x, y, walk) : DIFFERENT;
        unpin(x);
        unpin(y);
    }
    return likeness;
}

static Likeness compare_values(const Field *field, PyObject *a, PyObject *b, Walk *walk) {
    bool present = counts(field, a, 0);
    if (present != counts(field, b, 0)) return DIFFERENT;
    if (!present) return EQUAL;
    if (field->key_kind) return compare_maps(field, a, b, walk);
    return (field->repeated ? compare_lists : compare_items)(field, a, b, walk);
}

/* Takes both references, which may be NULL after an error. */
static Likeness compare_bytes(PyObject *a, PyObject *b) {
    Likeness likeness = a && b ? PyObject_RichCompareBool(a, b, Py_EQ) : FAILED;
    Py_XDECREF(a);
    Py_XDECREF(b);
    return likeness;
}

static Likeness compare_objects(Storage *a, Storage *b, const Field *field, Walk *walk) {
    PyObject *x = slot_value(a, field), *y = x ? slot_value(b, field) : NULL;
    Likeness likeness = y ? compare_values(field, x, y, walk) : FAILED;
    Py_XDECREF(x);
    Py_XDECREF(y);
    return likeness;
}

/* Equal extensions may have different bytes. */
static Likeness compare_unknown(Storage *a, Storage *b) {
    PyObject *unknown = unknown_fields(a);
    Likeness likeness = compare_bytes(unknown, unknown ? unknown_fields(b) : NULL);
    if (likeness != DIFFERENT || !a->layout->table.extendable) return likeness;
    unknown = canonical_unknown(a, true);
    return compare_bytes(unknown, unknown ? canonical_unknown(b, true) : NULL);
}

/* Take a field's records from `rest`. Fields are asked for in order. */
static Span run_of(const Field *field, Span *rest) {
    bool found = seek_field(rest, field);
    const uint8_t *start = rest->start;
    if (found) skip_run(rest, field);
    return (Span){start, rest->start};
}

static Likeness compare_fields(Storage *a, Storage *b, Walk *walk) {
    const Table *table = &a->layout->table;
    Span a_rest = whole_span(a), b_rest = whole_span(b);
    Likeness likeness = EQUAL;
    for (uint32_t i = 0; likeness == EQUAL && i < table->count; i++) {
        const Field *field = &table->fields[i];
        bool is_read = peek_slot(a, field) || peek_slot(b, field);
        if (!is_read && (span_size(a_rest) || span_size(b_rest)))
            likeness = compare_spans(table, run_of(field, &a_rest), run_of(field, &b_rest), walk);
        if (is_read || (likeness == DIFFERENT && field->child && field->child->holds_extensions))
            likeness = compare_objects(a, b, field, walk);
    }
    return likeness == EQUAL ? compare_unknown(a, b) : likeness;
}

static Likeness compare_anew(Storage *a, Storage *b, Walk *walk) {
    /* Learning that a large message is unchanged takes a whole pass over what was read of it. Go
     * by fields instead if they may soon differ. */
    int read = has_mutable_objects(a) + has_mutable_objects(b);
    Span x = whole_span(a), y = whole_span(b);
    bool by_bytes = !((a->marks | b->marks) & EDITED) &&
                    (!read || Py_MAX(span_size(x), span_size(y)) <= GLANCE ||
                     (read == 1 && agree_at_a_glance(x, y)));
    if (by_bytes && is_unchanged(a, EDITED, 0) && is_unchanged(b, EDITED, 0)) {
        Likeness likeness = compare_spans(&a->layout->table, x, y, walk);
        if (likeness != DIFFERENT || !a->layout->table.holds_extensions) return likeness;
    }
    return compare_fields(a, b, walk);
}

static PyObject *pair_key(const Storage *a, const Storage *b) {
    const Storage *pair[] = {a, b};
    return bytes_of_span(span_of(pair, sizeof pair));
}

COLD Likeness recall(Storage *a, Storage *b, Walk *walk) {
    PyObject *key = pair_key(a, b);
    Likeness likeness = key ? PyDict_Contains(walk->equal_pairs, key) : FAILED;
    Py_XDECREF(key);
    return likeness;
}

/* The pair stays alive, so that no others get its addresses. */
COLD bool remember(Storage *a, Storage *b, Walk *walk) {
    if (!walk->equal_pairs && !(walk->equal_pairs = PyDict_New())) return false;
    PyObject *key = pair_key(a, b), *pair = key ? PyTuple_Pack(2, a, b) : NULL;
    bool done = pair && PyDict_SetItem(walk->equal_pairs, key, pair) == 0;
    Py_XDECREF(key);
    Py_XDECREF(pair);
    a->marks |= REMEMBERED;
    return done;
}

static Likeness compare(Storage *a, Storage *b, Walk *walk) {
    if (a == b) return EQUAL;
    if (walk->depth > MAX_DEPTH) return UNUSUAL;
    Likeness likeness = walk->equal_pairs && a->marks & REMEMBERED ? recall(a, b, walk) : DIFFERENT;
    if (likeness != DIFFERENT) return likeness;
    size_t before = walk->work;
    likeness = compare_anew(a, b, walk);
    bool took_long = walk->depth && walk->work >= LONG_WALK && walk->work - before >= MUCH_WORK;
    return likeness == EQUAL && took_long && !remember(a, b, walk) ? FAILED : likeness;
}

PyObject *storage_richcompare(Storage *self, PyObject *other, int operation) {
    /* As in any class, `!=` inverts whatever `==` a subclass has. */
    if (operation != Py_EQ)
        return PyBaseObject_Type.tp_richcompare((PyObject *)self, other, operation);
    if (!is_message(other)) Py_RETURN_NOTIMPLEMENTED;
    if (!ensure_layout(self) || !ensure_layout((Storage *)other)) return NULL;
    if (self->layout != ((Storage *)other)->layout) Py_RETURN_NOTIMPLEMENTED;
    Walk walk = {0};
    Likeness likeness = compare(self, (Storage *)other, &walk);
    Py_XDECREF(walk.equal_pairs);
    if (likeness == UNUSUAL) {
        PyObject *ours = encode(self, SORT_MAPS | ONE_NAN);
        likeness = compare_bytes(ours, ours ? encode((Storage *)other, SORT_MAPS | ONE_NAN) : NULL);
    }
    return likeness == FAILED ? NULL : PyBool_FromLong(likeness == EQUAL);
}
