/* The empty lists, dicts and placeholders that unset fields read as.
 *
 * A message must keep each, since its reader may fill it. Hardly any does, and they would take up
 * memory and slow every later walk. So a few reads later, one that is still empty and that nothing
 * else refers to is taken back. Without the GIL they all stay.
 *
 * It is lent again, and not freed: a program that has noted its `id` must not meet that again in
 * something that has content. */
#include "messages.h"

static bool is_idle(const Field *field, PyObject *value) {
    if (Py_REFCNT(value) > 1) return false;
    if (field->repeated) return PyList_CheckExact(value) && !PyList_GET_SIZE(value);
    if (field->key_kind) return PyDict_CheckExact(value) && !PyDict_GET_SIZE(value);
    const Storage *child = (Storage *)value;
    return Py_IS_TYPE(value, child_class(field)) && is_fresh(child) && !child->dict &&
           !child->weak_references && !(child->marks & (EDITED | WRITTEN | CONSTRUCTED));
}

static Spares *spares_for(State *state, const Field *field) {
    if (field->repeated) return &state->spare_lists;
    return field->key_kind ? &state->spare_dicts : &child_layout(field)->spare_placeholders;
}

static void take_back(Storage *self, const Field *field) {
    Slot *slot = find_slot(self, field->index);
    PyObject *value = *slot;
    Spares *spares = spares_for(self->layout->state, field);
    if (!is_object(value) || !is_idle(field, value) || spares->count > LOAN_COUNT) return;
    *slot = ABSENT;
    if (field->index < LAST_BIT || next_late_index(self, LAST_BIT) == NO_INDEX)
        self->held &= ~field_bit(field);
    spares->objects[spares->count++] = value;
}

static PyObject *spare_or_new(State *state, const Field *field) {
    Spares *spares = spares_for(state, field);
    if (!HAS_GIL || !spares->count) return new_empty(field);
    PyObject *spare = spares->objects[--spares->count];
    if (is_idle(field, spare)) return spare;
    Py_DECREF(spare); /* a program has found it through the collector */
    return new_empty(field);
}

/* Return what an absent list, map or sub-message reads as. */
PyObject *lend(Storage *self, const Field *field) {
    State *state = self->layout->state;
    PyObject *value = fill_absent(self, field, spare_or_new(state, field));
    if (!HAS_GIL || !value) return value;
    Loan *oldest = &state->loans[state->oldest_loan];
    if (oldest->lender) take_back(oldest->lender, oldest->field);
    *oldest = (Loan){self, field};
    state->oldest_loan = (state->oldest_loan + 1) % LOAN_COUNT;
    self->marks |= LENDER;
    return value;
}

void forget_loans(Storage *self) {
    Loan *loans = self->layout->state->loans;
    for (int i = 0; i < LOAN_COUNT; i++)
        if (loans[i].lender == self) loans[i].lender = NULL;
}
