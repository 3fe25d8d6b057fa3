/* The constructor.
 *
 * It writes short scalars straight into canonical bytes, as if they had been parsed. A message of
 * only those then needs no slots, and writing it is one copy. */
#include "messages.h"

#define MOST_KEYWORDS 32
#define LONGEST_TEXT 128

typedef struct {
    const Field *field;
    PyObject *value; /* a reference */
    bool in_bytes;
    uint64_t bits; /* the number, or the size of the text */
} Keyword;

typedef struct {
    Keyword given[MOST_KEYWORDS];
    const Keyword *scalars[MOST_KEYWORDS]; /* those that go into bytes, by field number */
    int count, scalar_count;
    uint64_t fields, oneofs; /* a bit for each that was given; a false alarm costs only speed */
} Keywords;

/* Return the field of a keyword, or NULL; with an error set only if its name is very odd. */
static inline const Field *field_named(const Layout *layout, PyObject *name) {
    const Field *usual = field_by_address(layout, name);
    if (usual) return usual;
    PyObject *index = PyDict_GetItemWithError(layout->by_keyword, name);
    int64_t small = 0;
    return index && is_small_int(index, &small) ? &layout->table.fields[small] : NULL;
}

static inline bool is_short_scalar(const Field *field, PyObject *value, uint64_t *bits) {
    if (is_mutable(field)) return false;
    int64_t number;
    if (field->kind == KIND_ENUM && is_small_int(value, &number)) {
        *bits = (uint64_t)number;
        return field_admits(field, *bits);
    }
    if (field->kind < KIND_STRING) return exact_bits_from_number(field, value, bits);
    Span text = raw_text(field->kind, value);
    *bits = span_size(text);
    return text.start && *bits <= LONGEST_TEXT;
}

/* Note a keyword, and return true unless it may repeat or rival another. Takes the reference. */
static inline bool note_keyword(Keywords *all, const Field *field, PyObject *value) {
    Keyword *keyword = &all->given[all->count++];
    keyword->field = field;
    keyword->value = value;
    if (!field) return false;
    uint64_t *seen = field->oneof ? &all->oneofs : &all->fields;
    uint64_t bit = (uint64_t)1 << (field->oneof ? field->oneof : field->index) % 64;
    if (*seen & bit) return false;
    *seen |= bit;
    keyword->in_bytes = is_short_scalar(field, value, &keyword->bits);
    if (!keyword->in_bytes) return true;
    int place = all->scalar_count++;
    for (; place && all->scalars[place - 1]->field > field; place--)
        all->scalars[place] = all->scalars[place - 1];
    all->scalars[place] = keyword;
    return true;
}

/* Return whether the keywords are plain names of different fields. This runs no Python code. */
static bool note_keywords(Keywords *all, const Layout *layout, PyObject *keywords) {
    PyObject *name, *value;
    Py_ssize_t position = 0, count = PyDict_GET_SIZE(keywords);
    bool usual = count <= MOST_KEYWORDS;
    while (usual && all->count < count && pin_entry(keywords, &position, &name, &value)) {
        const Field *field = PyUnicode_CheckExact(name) ? field_named(layout, name) : NULL;
        usual = note_keyword(all, field, keep(value));
        unpin(name);
    }
    return usual;
}

static uint8_t *put_scalars(uint8_t *p, const Keywords *all) {
    for (int i = 0; i < all->scalar_count; i++) {
        const Keyword *keyword = all->scalars[i];
        const Field *field = keyword->field;
        if (!keyword->bits && !field->has_presence) continue;
        p = wire_put_varint(p, TAG(field->number, field->wire_type));
        if (field->kind < KIND_STRING)
            p = wire_put_number(p, field->wire_type, keyword->bits);
        else
            p = put_span(wire_put_varint(p, keyword->bits), raw_text(field->kind, keyword->value));
    }
    return p;
}

/* Return whether the message took them, which it does unless it was touched meanwhile; or -1. */
static int adopt_scalars(Storage *self, const Keywords *all) {
    uint8_t buffer[MOST_KEYWORDS * (WIRE_MAX_TAG + WIRE_MAX_VARINT + LONGEST_TEXT)];
    Span scalars = {buffer, put_scalars(buffer, all)};
    size_t for_slots = (size_t)(all->count - all->scalar_count) * sizeof(Slot);
    if (span_size(scalars) + for_slots <= near_slot_count(self) * sizeof(Slot))
        return adopt_short(self, scalars);
    PyObject *source = bytes_of_span(scalars);
    if (!source) return -1;
    bool adopted = adopt(self, source, span_of_bytes(source), 0);
    Py_DECREF(source);
    return adopted;
}

static bool take_noted(Storage *self, const Keywords *all) {
    int adopted = all->scalar_count ? adopt_scalars(self, all) : false;
    if (adopted < 0) return false;
    bool is_usual = adopted || !all->scalar_count; /* until a check in Python may have run */
    for (const Keyword *keyword = all->given; keyword < all->given + all->count; keyword++) {
        if (adopted && keyword->in_bytes) continue;
        const Field *field = keyword->field;
        is_usual = is_usual && !field->converts && is_clean(field, keyword->value);
        if (!(is_usual ? put_first : assign)(self, field, keyword->value)) return false;
    }
    return true;
}

static bool take_field(Storage *self, const Field *field, PyObject *value) {
    State *state = self->layout->state;
    const Field *rival = NULL;
    if (value != Py_None && value != state->placeholder && !chosen_member(self, field, &rival))
        return false;
    if (rival)
        return raise_error(PyObject_CallFunctionObjArgs(
            state->rival_members, objects_of(rival)->info, objects_of(field)->info, NULL));
    return assign(self, field, value);
}

/* Return 1 if that has taken all the other keywords too, else 0; or -1. */
static int take_keyword(Storage *self, PyObject *keywords, PyObject *name, PyObject *value) {
    const Field *field = field_named(self->layout, name);
    if (field) return take_field(self, field, value) ? 0 : -1;
    if (PyErr_Occurred()) return -1;
    PyObject *hook = self->layout->state->other_keyword;
    PyObject *took_all = PyObject_CallFunctionObjArgs(hook, self, name, keywords, NULL);
    int status = took_all ? took_all == Py_True : -1;
    Py_XDECREF(took_all);
    return status;
}

static bool take_one_by_one(Storage *self, PyObject *keywords) {
    PyObject *name, *value;
    int status = 0;
    for (Py_ssize_t position = 0; !status && pin_entry(keywords, &position, &name, &value);) {
        name = keep(name);
        value = keep(value);
        status = take_keyword(self, keywords, name, value);
        Py_DECREF(name);
        Py_DECREF(value);
    }
    return status >= 0;
}

static bool take_keywords(Storage *self, PyObject *keywords) {
    Keywords all;
    all.count = all.scalar_count = 0;
    all.fields = all.oneofs = 0;
    bool done = is_fresh(self) && note_keywords(&all, self->layout, keywords)
                    ? take_noted(self, &all)
                    : take_one_by_one(self, keywords);
    for (int i = 0; i < all.count; i++)
        Py_DECREF(all.given[i].value);
    return done;
}

/* `object.__new__` made it, and few messages need it. */
static void drop_empty_dict(Storage *self) {
#if PY_VERSION_HEX < 0x030d0000
    if (self->dict && !PyDict_GET_SIZE(self->dict) && Py_REFCNT(self->dict) == 1)
        Py_CLEAR(self->dict);
#endif
}

static bool post_init(Storage *self) {
    const State *state = self->layout->state;
    if (_PyType_Lookup(Py_TYPE(self), state->post_init_name) == state->no_post_init) return true;
    return passes(PyObject_CallMethodNoArgs((PyObject *)self, state->post_init_name));
}

int storage_init(Storage *self, PyObject *args, PyObject *keywords) {
    if (!ensure_layout(self)) return -1;
    if (PyTuple_GET_SIZE(args)) {
        PyObject *cls = (PyObject *)Py_TYPE(self);
        raise_error(PyObject_CallOneArg(self->layout->state->positional_arguments, cls));
        return -1;
    }
    drop_empty_dict(self);
    self->marks |= CONSTRUCTED;
    return (!keywords || take_keywords(self, keywords)) && post_init(self) ? 0 : -1;
}
