/* Where a message keeps its fields, and the rules of presence and oneofs. */
#include "messages.h"

/* A oneof whose member lies further into `data` is not searched for twice. */
#define SHORT_SEARCH 256

bool ensure_slots(Storage *self) {
    if (self->slots) return true;
    Slot *slots = PyMem_Calloc(self->layout->table.count + 1, sizeof(Slot)); /* see `place_of` */
    if (!slots) return PyErr_NoMemory() != NULL;
    fetch_successors(slots);
    BEGIN_LOCKED(self);
    if (self->slots) /* another thread came first */
        PyMem_Free(slots);
    else
        self->slots = slots;
    END_LOCKED();
    return true;
}

/* Give a message canonical bytes, if nothing of it was touched yet. Return whether that was so. */
bool adopt(Storage *self, PyObject *source, Span span, int height) {
    bool fresh;
    BEGIN_LOCKED(self);
    fresh = is_fresh(self);
    if (fresh) set_data(self, source, span, height);
    END_LOCKED();
    return fresh;
}

/* Replace `unknown` or `kept`. Takes the reference, which may be NULL. */
void swap_slot(Storage *self, Slot *slot, PyObject *value) {
    PyObject *old;
    BEGIN_LOCKED(self);
    old = *slot;
    *slot = value;
    END_LOCKED();
    release(old);
}

/* The message is locked, and the caller deals with what the slot held. */
static inline void fill_slot(Storage *self, const Field *field, PyObject *value) {
    if (value != ABSENT) {
        Py_INCREF(value);
        self->held |= field_bit(field);
    }
    self->slots[field->index] = value;
}

/* Store a value if the slot still holds `expected`, which is NULL or ABSENT. Return a reference to
 * what it holds then. Takes the reference to the value. */
HOT PyObject *settle_slot(Storage *self, const Field *field, PyObject *expected, PyObject *value) {
    PyObject *winner;
    if (value != ABSENT && is_mutable(field)) hold(self, value);
    BEGIN_LOCKED(self);
    winner = self->slots[field->index];
    if (!winner || winner == expected) {
        fill_slot(self, field, value);
        winner = NULL;
    }
    Py_XINCREF(winner);
    END_LOCKED();
    if (!winner) return value;
    Py_DECREF(value); /* another thread came first, and nothing else has the value */
    return winner;
}

/* Return what a field's slot holds, which may be ABSENT, after building it on first touch. */
PyObject *slot_value(Storage *self, const Field *field) {
    PyObject *value = keep(pin_field(self, field));
    if (value) return value;
    if (!ensure_slots(self)) return NULL;
    Span rest = whole_span(self);
    if (seek_field(&rest, field))
        value = read_run((Origin){self->source, self->height}, field, rest);
    else
        value = Py_NewRef(ABSENT);
    return value ? settle_slot(self, field, NULL, value) : NULL;
}

/* Return a field's list, dict or sub-message, which appears if it was absent. */
PyObject *mutable_value(Storage *self, const Field *field) {
    PyObject *value = slot_value(self, field);
    if (value != ABSENT) return value;
    Py_DECREF(value);
    if (is_container(field))
        value = field->repeated ? PyList_New(0) : PyDict_New();
    else
        value = (PyObject *)new_child(field);
    if (!value) return NULL;
    if (!field->oneof) return settle_slot(self, field, ABSENT, value);
    if (!put(self, field, value)) Py_CLEAR(value);
    return value;
}

/* Unset the other members of a oneof, and return the object that one of them held, or NULL. */
static PyObject *displace_rivals(Storage *self, const Field *field) {
    PyObject *rival = NULL;
    for (const Field *other = field->next_member; other != field; other = other->next_member) {
        Slot *slot = &self->slots[other->index];
        PyObject *held = *slot;
        if (held == ABSENT || (!held && !self->size)) continue;
        if (held) rival = held;
        *slot = ABSENT;
    }
    return rival;
}

/* Store a clean value, in place of any other member of its oneof; or store ABSENT. */
bool put(Storage *self, const Field *field, PyObject *value) {
    PyObject *old, *rival = NULL;
    if (!ensure_slots(self)) return false;
    if (value != ABSENT && is_mutable(field)) hold(self, value);
    BEGIN_LOCKED(self);
    old = self->slots[field->index];
    self->marks |= EDITED;
    fill_slot(self, field, value);
    if (field->oneof && value != ABSENT) rival = displace_rivals(self, field);
    END_LOCKED();
    /* Last, because freeing them can run any code. */
    release(old);
    release(rival);
    return true;
}

/* Leave the answer of a long search for a oneof's member in the slots. */
static bool note_choice(Storage *self, const Field *member, const Field *chosen) {
    if (!ensure_slots(self)) return false;
    const Field *field = member;
    do {
        if (field != chosen) Py_DECREF(settle_slot(self, field, NULL, Py_NewRef(ABSENT)));
        field = field->next_member;
    } while (field != member);
    return !chosen || passes(slot_value(self, chosen));
}

/* Find the member that is set in the oneof of `member`, or NULL. */
bool chosen_member(Storage *self, const Field *member, const Field **chosen) {
    const Field *field = member;
    bool unread = !self->slots;
    *chosen = NULL;
    if (!member->oneof) return true;
    while (self->slots) {
        const PyObject *held = peek_slot(self, field);
        if (held && held != ABSENT) {
            *chosen = field;
            return true;
        }
        unread |= !held;
        field = field->next_member;
        if (field == member) break;
    }
    if (!unread || !self->size) return true;

    Span rest = whole_span(self), run;
    do {
        field = take_run(&self->layout->table, &rest, &run);
    } while (field && field->oneof != member->oneof);
    if (field && peek_slot(self, field) != ABSENT) *chosen = field;
    return run.start - self->data < SHORT_SEARCH || note_choice(self, member, *chosen);
}

/* Whether a field whose slot holds this value is present. The caller holds the value. */
bool counts(const Field *field, PyObject *value, int depth) {
    if (value == ABSENT) return false;
    if (field->repeated) return PyList_GET_SIZE(value) > 0;
    if (field->key_kind) return PyDict_GET_SIZE(value) > 0;
    if (field->kind == KIND_MESSAGE) return field->optional || is_present((Storage *)value, depth);
    if (field->has_presence) return true;
    if (field->kind == KIND_STRING) return PyUnicode_GET_LENGTH(value) > 0;
    if (field->kind == KIND_BYTES) return PyBytes_GET_SIZE(value) > 0;
    uint64_t bits;
    return !bits_from_number(field, value, &bits) || bits;
}

/* Whether a field is present. One that was not read stays so. */
bool is_set(Storage *self, const Field *field) {
    PyObject *value = keep(pin_field(self, field));
    Span rest = whole_span(self);
    bool present = value ? counts(field, value, 0) : seek_field(&rest, field);
    Py_XDECREF(value);
    return present;
}

bool is_filled(const Storage *self, int depth) {
    if (self->written || self->size || depth > MAX_DEPTH) return true;
    FOR_EACH_HELD (i, self) {
        const Field *field = &self->layout->table.fields[i];
        PyObject *value = keep(pin_field(self, field));
        bool present = value && counts(field, value, depth + 1);
        Py_XDECREF(value);
        if (present) return true;
    }
    if (!self->unknown) return false;
    PyObject *unknown = keep(pin_slot(self, &self->unknown));
    int filled = PyObject_IsTrue(unknown);
    if (filled < 0) PyErr_Clear(); /* writing the message reports it */
    Py_DECREF(unknown);
    return filled != 0;
}
