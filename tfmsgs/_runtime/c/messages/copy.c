/* `copy.deepcopy`. What is still only bytes, or unchanged, is copied as bytes.
 *
 * An object with one reference is not shared, so only the others go through the memo. */
#include "output.h"

static PyObject *copy_object(State *state, PyObject *value, const Field *field, PyObject *memo,
                             int depth);

/* Return all of `data`, or the runs of the fields that have no slot. */
static PyObject *copied_data(const Storage *self, bool all) {
    /* An input that is all ours is no burden to share. */
    if (all && is_input(self)) return Py_NewRef(self->source);
    Output out;
    output_init(&out);
    Span rest = whole_span(self), run;
    bool done = !all || output_run(&out, rest, self->source);
    while (!all && done && span_size(rest)) {
        const Field *field = take_run(&self->layout->table, &rest, &run);
        if (field ? !peek_slot(self, field) : !has_own_unknown(self))
            done = output_run(&out, run, self->source);
    }
    PyObject *data = done ? output_bytes(&out) : NULL;
    output_free(&out);
    return data;
}

/* Give a fresh twin the bytes and the presence of a message. */
static bool copy_data(const Storage *self, Storage *twin, bool all) {
    if (self->size) {
        PyObject *data = copied_data(self, all);
        if (!data) return false;
        adopt(twin, data, span_of_bytes(data), self->height);
        Py_DECREF(data);
    }
    twin->marks = (twin->marks & ~WRITTEN) | (self->marks & (WRITTEN | CONSTRUCTED));
    return true;
}

/* Unpins the value. */
static bool copy_field(Storage *twin, const Field *field, PyObject *value, PyObject *memo,
                       int depth) {
    if (is_mutable(field))
        value = copy_object(twin->layout->state, value, is_container(field) ? field : NULL, memo,
                            depth + 1);
    else
        value = keep(value);
    if (!value) return false;
    bool done = !is_mutable(field) || is_clean(field, value); /* a memo may hold anything */
    if (!done)
        PyErr_Format(PyExc_TypeError, "the memo holds a wrong copy of %U", objects_of(field)->name);
    done = done && put(twin, field, value);
    Py_DECREF(value);
    return done;
}

static bool copy_fields(Storage *self, Storage *twin, PyObject *memo, int depth) {
    if (!copy_data(self, twin, false)) return false;
    FOR_EACH_HELD (i, self) {
        const Field *field = &self->layout->table.fields[i];
        PyObject *value = pin_field(self, field);
        if (!is_object(value))
            unpin(value);
        else if (!copy_field(twin, field, value, memo, depth))
            return false;
    }
    if (!has_own_unknown(self)) return true;
    PyObject *unknown = unknown_fields(self);
    bool done = unknown && set_unknown_fields(twin, unknown);
    Py_XDECREF(unknown);
    return done;
}

static bool copy_attributes(Storage *self, Storage *twin, PyObject *memo) {
    PyObject *deepcopy = self->layout->state->deepcopy;
    PyObject *original = PyObject_GenericGetDict((PyObject *)self, NULL);
    PyObject *copy = original ? PyObject_CallFunctionObjArgs(deepcopy, original, memo, NULL) : NULL;
    track(twin);
    PyObject *dict = copy ? PyObject_GenericGetDict((PyObject *)twin, NULL) : NULL;
    bool done = dict && PyDict_Update(dict, copy) == 0;
    Py_XDECREF(original);
    Py_XDECREF(copy);
    Py_XDECREF(dict);
    return done;
}

static bool copy_message(Storage *self, Storage *twin, PyObject *memo, int depth) {
    const State *state = self->layout->state;
    if (depth > MAX_DEPTH)
        return raise_error(
            PyObject_CallFunction(state->encode_error, "O()O", Py_TYPE(self), state->too_deep));
    if (Py_EnterRecursiveCall(" while copying a message")) return false;
    bool done = is_unchanged(self, EDITED | SHARED, 0) ? copy_data(self, twin, true)
                                                       : copy_fields(self, twin, memo, depth);
    Py_LeaveRecursiveCall();
    return done && (!has_attributes(self) || copy_attributes(self, twin, memo));
}

/* These two fill the twin of a list or dict of messages. */
static bool copy_items(State *state, PyObject *list, PyObject *twin, PyObject *memo, int depth) {
    PyObject *item;
    bool done = true;
    Py_ssize_t count = PyList_GET_SIZE(list);
    for (Py_ssize_t i = 0; done && i < count && (item = pin_item(list, i)); i++) {
        item = copy_object(state, item, NULL, memo, depth);
        done = item && PyList_Append(twin, item) == 0;
        Py_XDECREF(item);
    }
    return done;
}

static bool copy_entries(State *state, PyObject *dict, PyObject *twin, PyObject *memo, int depth) {
    PyObject *key, *value;
    bool done = true;
    Py_ssize_t position = 0, left = PyDict_GET_SIZE(dict);
    while (done && left-- && pin_entry(dict, &position, &key, &value)) {
        key = keep(key);
        value = copy_object(state, value, NULL, memo, depth);
        done = value && PyDict_SetItem(twin, key, value) == 0;
        Py_DECREF(key);
        Py_XDECREF(value);
    }
    return done;
}

/* Return a twin that is complete but for the messages in it. */
static PyObject *start_twin(PyObject *value, const Field *field) {
    if (!field) {
        Storage *message = (Storage *)value;
        if (!ensure_layout(message)) return NULL;
        return (PyObject *)storage_new((PyObject *)Py_TYPE(value), message->layout);
    }
    if (field->kind == KIND_MESSAGE) return field->repeated ? PyList_New(0) : PyDict_New();
    return field->repeated ? PyList_GetSlice(value, 0, PY_SSIZE_T_MAX) : PyDict_Copy(value);
}

static bool finish_twin(State *state, PyObject *value, const Field *field, PyObject *twin,
                        PyObject *memo, int depth) {
    if (!field) return copy_message((Storage *)value, (Storage *)twin, memo, depth);
    if (field->kind != KIND_MESSAGE) return true;
    return (field->repeated ? copy_items : copy_entries)(state, value, twin, memo, depth);
}

/* As `copy` does, keep the original alive, so that no other object gets its id. */
static bool remember(PyObject *memo, PyObject *id, PyObject *original, PyObject *twin) {
    PyObject *kept = PyObject_CallMethod(memo, "setdefault", "N[]", PyLong_FromVoidPtr(memo));
    bool done = kept && PyList_Append(kept, original) == 0 && PyDict_SetItem(memo, id, twin) == 0;
    Py_XDECREF(kept);
    return done;
}

static PyObject *copy_own(State *state, PyObject *value, const Field *field, bool shared,
                          PyObject *memo, int depth) {
    PyObject *id = shared ? PyLong_FromVoidPtr(value) : NULL;
    PyObject *twin = id ? keep(pin_value(memo, id)) : NULL;
    if (!twin && !(shared && PyErr_Occurred())) {
        twin = start_twin(value, field);
        bool done = twin && (!shared || remember(memo, id, value, twin)) &&
                    finish_twin(state, value, field, twin, memo, depth);
        if (!done) Py_CLEAR(twin);
    }
    Py_XDECREF(id);
    return twin;
}

/* Copy the list or dict of `field`; or, without one, a message. Unpins the value. */
static PyObject *copy_object(State *state, PyObject *value, const Field *field, PyObject *memo,
                             int depth) {
    bool shared = is_shared(value), is_own;
    value = keep(value);
    if (field)
        is_own = PyList_CheckExact(value) || PyDict_CheckExact(value);
    else
        is_own = is_message(value);
    PyObject *twin = is_own ? copy_own(state, value, field, shared, memo, depth)
                            : PyObject_CallFunctionObjArgs(state->deepcopy, value, memo, NULL);
    Py_DECREF(value);
    return twin;
}

PyObject *storage_deepcopy(Storage *self, PyObject *memo) {
    if (!ensure_layout(self)) return NULL;
    if (!PyDict_Check(memo)) return PyErr_Format(PyExc_TypeError, "the memo must be a dict");
    if (has_attributes(self) || !is_unchanged(self, EDITED | SHARED, 0))
        return copy_own(self->layout->state, (PyObject *)self, NULL, true, memo, 0);
    /* Without objects there is no way back to this one, and `copy.deepcopy` remembers it. */
    Storage *twin = storage_new((PyObject *)Py_TYPE(self), self->layout);
    if (twin && !copy_data(self, twin, true)) Py_CLEAR(twin);
    return (PyObject *)twin;
}
