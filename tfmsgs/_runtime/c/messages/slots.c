/* Where a message keeps its fields, and the rules of presence and oneofs. */
#include "messages.h"

/* What lies further into `data` is not searched for twice. */
#define SHORT_SEARCH 256

Annex *ensure_annex(Storage *self) {
    if (self->annex) return self->annex;
    Annex *annex = PyMem_Calloc(1, sizeof(Annex) + self->layout->table.count * sizeof(Slot));
    if (!annex) return (Annex *)PyErr_NoMemory();
    BEGIN_LOCKED(self);
    if (self->annex) /* another thread came first */
        PyMem_Free(annex);
    else
        self->annex = annex;
    END_LOCKED();
    return self->annex;
}

/* As `next_index`, among the fields that share the last bit. */
uint32_t next_late_index(const Storage *self, uint32_t from) {
    uint32_t least = NO_INDEX;
    for (int i = 0; i < MOST_NEAR_SLOTS && self->tenants[i] != VACANT; i++) {
        uint32_t tenant = self->tenants[i];
        if (tenant != HOLDS_DATA && tenant > from && is_object(self->near_slots[i]))
            least = Py_MIN(least, tenant - 1);
    }
    const Annex *annex = self->annex;
    for (uint32_t i = from; annex && i < Py_MIN(least, self->layout->table.count); i++)
        if (is_object(annex->slots[i])) return i;
    return least;
}

/* Return a field's slot, which it gets now if it has none; or NULL. */
HOT Slot *claim_slot(Storage *self, const Field *field) {
    Slot *slot;
    BEGIN_LOCKED(self);
    slot = find_slot(self, field->index);
    for (size_t i = 0; !slot && i < near_slot_count(self) && field->index + 1 < HOLDS_DATA; i++) {
        if (self->tenants[i] != VACANT) continue;
        slot = &self->near_slots[i];
        *slot = NULL;
        self->tenants[i] = (uint8_t)(field->index + 1);
    }
    END_LOCKED();
    if (slot) return slot;
    return ensure_annex(self) ? find_slot(self, field->index) : NULL;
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

/* The same for a copy of some scalars' bytes, which must fit the near slots. They take the place
 * of as many, and need no object of their own. */
bool adopt_short(Storage *self, Span span) {
    bool fresh;
    BEGIN_LOCKED(self);
    fresh = is_fresh(self);
    if (fresh) {
        for (size_t i = 0; i * sizeof(Slot) < span_size(span); i++)
            self->tenants[i] = HOLDS_DATA;
        put_span((uint8_t *)self->near_slots, span);
        self->marks |= WRITTEN;
        self->data = (const uint8_t *)self->near_slots;
        self->size = (uint32_t)span_size(span);
    }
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

/* The value may be NULL. */
bool set_kept(Storage *self, PyObject *value) {
    Annex *annex = ensure_annex(self);
    if (annex) swap_slot(self, &annex->kept, Py_XNewRef(value));
    return annex != NULL;
}

/* The message is locked, and the caller deals with what the slot held. */
static inline void fill_slot(Storage *self, const Field *field, Slot *slot, PyObject *value) {
    if (value != ABSENT) {
        Py_INCREF(value);
        self->held |= field_bit(field);
    }
    *slot = value;
}

/* Store a value if the slot still holds `expected`, which is NULL or ABSENT. Return a reference to
 * what it holds then, or NULL. Takes the reference to the value. */
HOT PyObject *settle_slot(Storage *self, const Field *field, PyObject *expected, PyObject *value) {
    PyObject *winner;
    Slot *slot = claim_slot(self, field);
    if (!slot) {
        Py_DECREF(value);
        return NULL;
    }
    if (value != ABSENT && is_mutable(field)) hold(self, value);
    BEGIN_LOCKED(self);
    winner = *slot;
    if (!winner || winner == expected) {
        fill_slot(self, field, slot, value);
        winner = NULL;
    }
    Py_XINCREF(winner);
    END_LOCKED();
    if (!winner) return value;
    Py_DECREF(value); /* another thread came first, and nothing else has the value */
    return winner;
}

/* Return the value of a field whose slot is empty, given what `seek_in_data` gave. Only a long
 * search in vain is worth a slot. */
PyObject *first_value(Storage *self, const Field *field, Span rest, bool found) {
    PyObject *value =
        found ? read_run((Origin){self->source, self->height}, field, rest) : Py_NewRef(ABSENT);
    if (!found && self->size <= span_size(rest) + SHORT_SEARCH) return value;
    return value ? settle_slot(self, field, NULL, value) : NULL;
}

/* Return a field's value, which may be ABSENT, after building it on first touch. */
PyObject *slot_value(Storage *self, const Field *field) {
    PyObject *value = keep(pin_field(self, field));
    if (value) return value;
    Span rest;
    bool found = seek_in_data(self, field, &rest);
    return first_value(self, field, rest, found);
}

/* Give an absent field an empty list, dict or sub-message. Takes the reference, which may be NULL,
 * and returns one. */
PyObject *fill_absent(Storage *self, const Field *field, PyObject *value) {
    if (!value) return NULL;
    if (!field->oneof) return settle_slot(self, field, ABSENT, value);
    if (!put(self, field, value)) Py_CLEAR(value);
    return value;
}

/* Return a field's list, dict or sub-message, which appears if it was absent. */
PyObject *mutable_value(Storage *self, const Field *field) {
    PyObject *value = slot_value(self, field);
    if (value != ABSENT) return value;
    Py_DECREF(value);
    return fill_absent(self, field, new_empty(field));
}

/* Return the member of a field's oneof that `data` has, or NULL; and set its run. */
static const Field *member_in_data(const Storage *self, const Field *member, Span *run) {
    Span rest = whole_span(self);
    const Field *field;
    do {
        field = take_run(&self->layout->table, &rest, run);
    } while (field && field->oneof != member->oneof);
    return field;
}

/* Only a slot can say that the member in `data` has given way. */
static bool claim_rival_slot(Storage *self, const Field *field) {
    if (self->annex || self->size > SHORT_SEARCH) return ensure_annex(self) != NULL;
    Span run;
    const Field *rival = member_in_data(self, field, &run);
    return !rival || claim_slot(self, rival);
}

/* Unset the other members of a oneof, and return the object that one of them held, or NULL. */
static PyObject *displace_rivals(Storage *self, const Field *field) {
    PyObject *rival = NULL;
    for (const Field *other = field->next_member; other != field; other = other->next_member) {
        Slot *slot = find_slot(self, other->index);
        if (!slot) continue;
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
    Slot *slot = claim_slot(self, field);
    bool displaces = field->oneof && value != ABSENT;
    if (!slot || (displaces && self->size && !claim_rival_slot(self, field))) return false;
    if (value != ABSENT && is_mutable(field)) hold(self, value);
    BEGIN_LOCKED(self);
    old = *slot;
    self->marks |= EDITED;
    fill_slot(self, field, slot, value);
    if (displaces) rival = displace_rivals(self, field);
    END_LOCKED();
    /* Last, because freeing them can run any code. */
    release(old);
    release(rival);
    return true;
}

/* The same, where neither the field nor its oneof has anything yet. */
bool put_first(Storage *self, const Field *field, PyObject *value) {
    self->marks |= EDITED | WRITTEN;
    return passes(settle_slot(self, field, NULL, Py_NewRef(value)));
}

/* Leave the answer of a long search for a oneof's member in the slots. */
static bool note_choice(Storage *self, const Field *member, const Field *chosen) {
    if (!ensure_annex(self)) return false;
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
    bool unread = !has_slots(self);
    *chosen = NULL;
    if (!member->oneof) return true;
    while (has_slots(self)) {
        const PyObject *held = peek_slot(self, field);
        if (is_object(held)) {
            *chosen = field;
            return true;
        }
        unread |= !held;
        field = field->next_member;
        if (field == member) break;
    }
    if (!unread || !self->size) return true;

    Span run;
    field = member_in_data(self, member, &run);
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
    if (self->marks & WRITTEN || self->size || depth > MAX_DEPTH) return true;
    FOR_EACH_HELD (i, self) {
        const Field *field = &self->layout->table.fields[i];
        PyObject *value = keep(pin_field(self, field));
        bool present = value && counts(field, value, depth + 1);
        Py_XDECREF(value);
        if (present) return true;
    }
    if (!has_own_unknown(self)) return false;
    PyObject *unknown = keep(pin_slot(self, &self->annex->unknown));
    int filled = PyObject_IsTrue(unknown);
    if (filled < 0) PyErr_Clear(); /* writing the message reports it */
    Py_DECREF(unknown);
    return filled != 0;
}
