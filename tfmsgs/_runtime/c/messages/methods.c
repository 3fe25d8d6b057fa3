/* The methods of Message that are too quick for a Python frame. message.py has their twins. */
#include "messages.h"

static PyObject *storage_bytes(Storage *self, PyObject *unused) {
    return serialize(self, 0);
}

static PyObject *serialize_to_string(Storage *self, PyObject *const *args, Py_ssize_t count,
                                     PyObject *keywords) {
    if (count || (keywords && !is_only_keyword(keywords, "deterministic")))
        return PyErr_Format(PyExc_TypeError,
                            "SerializeToString() takes only the keyword 'deterministic'");
    int deterministic = keywords ? PyObject_IsTrue(args[0]) : 0;
    return deterministic < 0 ? NULL : serialize(self, deterministic ? SORT_MAPS : 0);
}

/* Return the indices of the fields that a call's argument names, as a borrowed tuple. */
static PyObject *fields_named(Storage *self, PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords) {
    if (count != (keywords ? 0 : 1) || (keywords && !is_only_keyword(keywords, "name")))
        return PyErr_Format(PyExc_TypeError, "expected one argument, 'name'");
    if (!ensure_layout(self)) return NULL;
    Layout *layout = self->layout;
    PyObject *indices = PyDict_GetItemWithError(layout->by_name, args[0]);
    if (indices || PyErr_Occurred()) return indices;
    /* The hook adds the name, or raises. An entry is never replaced. */
    indices = PyObject_CallFunctionObjArgs(layout->state->indices_named, Py_TYPE(self),
                                           layout->by_name, args[0], NULL);
    Py_XDECREF(indices);
    return indices;
}

static inline const Field *field_at(const Storage *self, PyObject *indices, Py_ssize_t i) {
    return &self->layout->table.fields[PyLong_AsSize_t(PyTuple_GET_ITEM(indices, i))];
}

static PyObject *has_field(Storage *self, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    PyObject *indices = fields_named(self, args, count, keywords);
    if (!indices) return NULL;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(indices); i++)
        if (is_set(self, field_at(self, indices, i))) Py_RETURN_TRUE;
    Py_RETURN_FALSE;
}

static PyObject *clear_field(Storage *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    PyObject *indices = fields_named(self, args, count, keywords);
    if (!indices) return NULL;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(indices); i++)
        if (!put(self, field_at(self, indices, i), ABSENT)) return NULL;
    Py_RETURN_NONE;
}

static PyObject *clear(Storage *self, PyObject *unused) {
    if (!ensure_layout(self)) return NULL;
    const Table *table = &self->layout->table;
    Span rest = whole_span(self), run;
    for (const Field *field; (field = take_run(table, &rest, &run));)
        if (!put(self, field, ABSENT)) return NULL;
    FOR_EACH_HELD (i, self)
        if (!put(self, &table->fields[i], ABSENT)) return NULL;
    if (!has_own_unknown(self) && !span_size(run)) Py_RETURN_NONE;
    PyObject *nothing = PyBytes_FromString("");
    bool done = nothing && set_unknown_fields(self, nothing);
    Py_XDECREF(nothing);
    return done ? Py_NewRef(Py_None) : NULL;
}

static bool append_field(PyObject *list, Storage *self, const Field *field, bool as_read) {
    PyObject *value = slot_value(self, field), *info = objects_of(field)->info;
    if (value && !counts(field, value, 0)) return passes(value);
    if (value && as_read && field->plain)
        Py_SETREF(value,
                  PyObject_CallFunctionObjArgs(self->layout->state->plain, info, value, NULL));
    PyObject *pair = value ? PyTuple_Pack(2, info, value) : NULL;
    bool done = pair && PyList_Append(list, pair) == 0;
    Py_XDECREF(pair);
    Py_XDECREF(value);
    return done;
}

/* Return the present fields, each with its value as it is stored or as it reads. */
PyObject *present_fields(Storage *self, bool as_read) {
    PyObject *list = ensure_layout(self) ? PyList_New(0) : NULL;
    if (!list) return NULL;
    const Table *table = &self->layout->table;
    Span rest = whole_span(self), run;
    const Field *next = take_run(table, &rest, &run);
    for (uint32_t i = 0; list; i++) {
        i = Py_MIN(next_index(self, self->held, i), next ? next->index : table->count);
        if (i >= table->count) break;
        const Field *field = &table->fields[i];
        if (field != next && !peek_slot(self, field)) continue;
        if (!append_field(list, self, field, as_read)) Py_CLEAR(list);
        if (field == next) next = take_run(table, &rest, &run);
    }
    return list;
}

static PyObject *list_fields(Storage *self, PyObject *unused) {
    return present_fields(self, true);
}

PyMethodDef storage_methods[] = {
    {"__bytes__", AS_METHOD(storage_bytes), METH_NOARGS, "Return the binary format."},
    {"__deepcopy__", AS_METHOD(storage_deepcopy), METH_O, NULL},
    {"SerializeToString", AS_METHOD(serialize_to_string), METH_FASTCALL | METH_KEYWORDS,
     "SerializeToString($self, /, *, deterministic=False)\n--\n\n"
     "Return `bytes(self)`; with `deterministic`, maps are sorted by key."},
    {"has_field", AS_METHOD(has_field), METH_FASTCALL | METH_KEYWORDS,
     "has_field($self, /, name)\n--\n\n"
     "Return whether a field, or any member of a oneof, is present and so would be written."},
    {"is_set", AS_METHOD(has_field), METH_FASTCALL | METH_KEYWORDS,
     "is_set($self, /, name)\n--\n\nThe same as `has_field`, under betterproto's name."},
    {"clear_field", AS_METHOD(clear_field), METH_FASTCALL | METH_KEYWORDS,
     "clear_field($self, /, name)\n--\n\nUnset a field, or a oneof."},
    {"clear", AS_METHOD(clear), METH_NOARGS,
     "clear($self, /)\n--\n\nUnset every field, and drop the unknown ones."},
    {"list_fields", AS_METHOD(list_fields), METH_NOARGS,
     "list_fields($self, /)\n--\n\n"
     "Return the present fields with their values, in the order of their numbers."},
    {NULL},
};
