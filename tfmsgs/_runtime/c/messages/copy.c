/* `copy.deepcopy`. What is still only bytes, or unchanged, is copied as bytes.
 *
 * An object with one reference is not shared, so only the others go through the memo. */
#include "output.h"

static PyObject *copy_object(State *state, PyObject *value, const Field *field, PyObject *memo,
                             int depth);

/* Give a fresh twin bytes of its own: all of `data`, or that of the fields without a slot. */
static bool copy_data(const Storage *self, Storage *twin, bool all) {
    if (!self->size) return true;
    Output out;
    output_init(&out);
    bool done = !all || output_run(&out, self->data, self->size, self->source);
    for (Span run = {self->data, self->data}; !all && done && run.end < self->data + self->size;) {
        const Field *field = next_run(self, &run);
        if (field ? !slot_of(self, field) : !self->unknown)
            done = output_run(&out, run.start, run.end - run.start, self->source);
    }
    /* An input that is all ours, and was never read, is no burden to share. */
    if (done)
        twin->source =
            all && !self->slots && is_input(self) ? Py_NewRef(self->source) : output_bytes(&out);
    output_free(&out);
    if (!twin->source) return false;
    twin->data = (const uint8_t *)PyBytes_AS_STRING(twin->source);
    twin->size = (uint32_t)PyBytes_GET_SIZE(twin->source);
    twin->height = self->height;
    if (!twin->size) Py_CLEAR(twin->source);
    return true;
}

static bool copy_fields(Storage *self, Storage *twin, PyObject *memo, int depth) {
    if (!copy_data(self, twin, false) || !ensure_slots(twin)) return false;
    FOR_EACH_HELD (i, self) {
        const Field *field = &self->layout->table.fields[i];
        PyObject *value = self->slots[i];
        if (!value || value == ABSENT) continue;
        value = is_mutable(field) ? copy_object(self->layout->state, value,
                                                is_container(field) ? field : NULL, memo, depth + 1)
                                  : Py_NewRef(value);
        /* A memo may hold anything. */
        bool done =
            value &&
            (!is_mutable(field) || is_clean(field, objects_of(self->layout, field), value) ||
             PyErr_Format(PyExc_TypeError, "the memo holds a wrong copy of %U",
                          objects_of(self->layout, field)->name)) &&
            put(twin, field, value);
        Py_XDECREF(value);
        if (!done) return false;
    }
    if (!self->unknown) return true;
    PyObject *unknown = unknown_fields(self);
    bool done = unknown && set_unknown_fields(twin, unknown);
    Py_XDECREF(unknown);
    return done;
}

static bool copy_attributes(Storage *self, Storage *twin, PyObject *memo) {
    PyObject *original = Py_NewRef(self->dict);
    PyObject *copy =
        PyObject_CallFunctionObjArgs(self->layout->state->deepcopy, original, memo, NULL);
    PyObject *dict = copy ? PyObject_GenericGetDict((PyObject *)twin, NULL) : NULL;
    bool done = dict && PyDict_Update(dict, copy) == 0;
    Py_DECREF(original);
    Py_XDECREF(copy);
    Py_XDECREF(dict);
    return done;
}

static bool copy_message(Storage *self, Storage *twin, PyObject *memo, int depth) {
    if (depth > MAX_DEPTH)
        return !raise_error(PyObject_CallFunction(self->layout->state->encode_error, "O()O",
                                                  Py_TYPE(self), self->layout->state->too_deep));
    twin->written = self->written;
    twin->constructed = self->constructed;
    if (Py_EnterRecursiveCall(" while copying a message")) return false;
    bool done = is_unchanged(self, EDITED | SHARED, 0) ? copy_data(self, twin, true)
                                                       : copy_fields(self, twin, memo, depth);
    Py_LeaveRecursiveCall();
    return done && (!has_attributes(self) || copy_attributes(self, twin, memo));
}

/* Fill the twin of a list or dict of messages. */
static bool copy_items(State *state, PyObject *items, PyObject *twin, PyObject *memo, int depth) {
    PyObject *key = NULL, *item;
    Py_ssize_t position = 0;
    bool done = true, is_list = PyList_CheckExact(items);
    for (Py_ssize_t left = PyObject_Length(items); done && left--;) {
        if (is_list && position < PyList_GET_SIZE(items))
            item = PyList_GET_ITEM(items, position++);
        else if (is_list || !PyDict_Next(items, &position, &key, &item))
            break;
        Py_XINCREF(key);
        item = copy_object(state, item, NULL, memo, depth);
        done = item && (is_list ? PyList_Append(twin, item) : PyDict_SetItem(twin, key, item)) == 0;
        Py_XDECREF(key);
        Py_XDECREF(item);
    }
    return done;
}

/* As `copy` does, keep the original alive, so that no other object gets its id. */
static bool remember(PyObject *memo, PyObject *id, PyObject *original, PyObject *twin) {
    PyObject *kept = PyObject_CallMethod(memo, "setdefault", "N[]", PyLong_FromVoidPtr(memo));
    bool done = kept && PyList_Append(kept, original) == 0 && PyDict_SetItem(memo, id, twin) == 0;
    Py_XDECREF(kept);
    return done;
}

/* Copy the list or dict of `field`; or, without one, a message. The value is borrowed. */
static PyObject *copy_object(State *state, PyObject *value, const Field *field, PyObject *memo,
                             int depth) {
    bool shared = Py_REFCNT(value) > 1, done = true;
    PyObject *twin = NULL, *id = NULL;
    Py_INCREF(value);
    if (field ? !PyList_CheckExact(value) && !PyDict_CheckExact(value)
              : !storage_base(Py_TYPE(value))) {
        twin = PyObject_CallFunctionObjArgs(state->deepcopy, value, memo, NULL);
    } else if (!shared ||
               ((id = PyLong_FromVoidPtr(value)) &&
                !(twin = Py_XNewRef(PyDict_GetItemWithError(memo, id))) && !PyErr_Occurred())) {
        bool of_messages = field && field->kind == KIND_MESSAGE;
        if (!field)
            twin = ensure_layout((Storage *)value)
                       ? (PyObject *)storage_new((PyObject *)Py_TYPE(value),
                                                 ((Storage *)value)->layout)
                       : NULL;
        else if (field->repeated)
            twin = PyList_GetSlice(value, 0, of_messages ? 0 : PY_SSIZE_T_MAX);
        else
            twin = of_messages ? PyDict_New() : PyDict_Copy(value);
        done = twin && (!shared || remember(memo, id, value, twin)) &&
               (!field ? copy_message((Storage *)value, (Storage *)twin, memo, depth)
                       : !of_messages || copy_items(state, value, twin, memo, depth));
    }
    if (!done) Py_CLEAR(twin);
    Py_XDECREF(id);
    Py_DECREF(value);
    return twin;
}

PyObject *storage_deepcopy(Storage *self, PyObject *memo) {
    if (!ensure_layout(self)) return NULL;
    if (!PyDict_Check(memo)) return PyErr_Format(PyExc_TypeError, "the memo must be a dict");
    /* Without objects there is no way back to this one, and `copy.deepcopy` remembers it. */
    if (has_attributes(self) || !is_unchanged(self, EDITED | SHARED, 0)) {
        Py_INCREF(self); /* so it counts as shared */
        PyObject *twin = copy_object(self->layout->state, (PyObject *)self, NULL, memo, 0);
        Py_DECREF(self);
        return twin;
    }
    Storage *twin = storage_new((PyObject *)Py_TYPE(self), self->layout);
    if (twin) {
        twin->written = self->written;
        twin->constructed = self->constructed;
    }
    if (twin && !copy_data(self, twin, true)) Py_CLEAR(twin);
    return (PyObject *)twin;
}
