/* The codec's functions. binary/python/ documents each. */
#include "messages.h"

#define FUNCTION(name)                                                                             \
    static PyObject *py_##name(PyObject *module, PyObject *const *args, Py_ssize_t count)

/* Return the first argument as a message, if there are from `least` to `most` arguments. */
static Storage *message_argument(PyObject *const *args, Py_ssize_t count, int least, int most) {
    if (count < least || count > most)
        PyErr_Format(PyExc_TypeError, "expected %d arguments, got %zd", least, count);
    else if (!is_message(args[0]))
        PyErr_Format(PyExc_TypeError, "%s is not a tfmsgs message", Py_TYPE(args[0])->tp_name);
    else if (ensure_layout((Storage *)args[0]))
        return (Storage *)args[0];
    return NULL;
}

/* Return the field that the arguments (message, index) name. */
static const Field *field_argument(PyObject *const *args, Py_ssize_t count) {
    Storage *self = message_argument(args, count, 2, 2);
    size_t index = self ? PyLong_AsSize_t(args[1]) : 0;
    if (self && index < self->layout->table.count) return &self->layout->table.fields[index];
    if (!PyErr_Occurred()) PyErr_SetString(PyExc_IndexError, "no field has this index");
    return NULL;
}

/* Users call this one directly, as `parse` and `FromString`. */
static PyObject *py_decode(PyObject *module, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    if (count != (keywords ? 1 : 2) || (keywords && !is_only_keyword(keywords, "data")))
        return PyErr_Format(PyExc_TypeError, "expected one argument, 'data': the bytes to parse");
    return decode(args[0], args[1]);
}

FUNCTION(encode) {
    Storage *self = message_argument(args, count, 1, 3);
    int is_sorted = self && count > 1 ? PyObject_IsTrue(args[1]) : 0;
    if (!self || is_sorted < 0) return NULL;
    return encode(self,
                  (is_sorted ? SORT_MAPS : 0) | (count > 2 && args[2] == Py_True ? ONE_NAN : 0));
}

FUNCTION(serialize) {
    Storage *self = message_argument(args, count, 1, 2);
    int is_sorted = self && count > 1 ? PyObject_IsTrue(args[1]) : 0;
    return self && is_sorted >= 0 ? serialize(self, is_sorted ? SORT_MAPS : 0) : NULL;
}

FUNCTION(encoded_size) {
    Storage *self = message_argument(args, count, 1, 1);
    return self ? encode(self, SIZE_ONLY) : NULL;
}

FUNCTION(stored) {
    const Field *field = field_argument(args, count);
    PyObject *value = field ? slot_value((Storage *)args[0], field) : NULL;
    if (value && !counts(field, value, 0)) Py_SETREF(value, Py_NewRef(Py_None));
    return value;
}

FUNCTION(has_field) {
    const Field *field = field_argument(args, count);
    return field ? PyBool_FromLong(is_set((Storage *)args[0], field)) : NULL;
}

FUNCTION(merge) {
    Storage *self = message_argument(args, count, 2, 2);
    Storage *other = self ? message_argument(args + 1, 1, 1, 1) : NULL;
    if (!other) return NULL;
    if (other->layout != self->layout)
        return PyErr_Format(PyExc_TypeError, "expected two messages of one type");
    return merge_message(self, other) ? Py_NewRef(self) : NULL;
}

FUNCTION(set_fields) {
    Storage *self = message_argument(args, count, 1, 1);
    return self ? present_fields(self, false) : NULL;
}

FUNCTION(is_all_known) {
    Storage *self = message_argument(args, count, 1, 1);
    if (!self) return NULL;
    if (!is_unchanged(self, EDITED, 0)) Py_RETURN_FALSE;
    return PyBool_FromLong(!validate(&self->layout->table, whole_span(self), 0).has_unknown);
}

FUNCTION(share) {
    for (Py_ssize_t i = 0; i < count; i++)
        share(args[i]);
    Py_RETURN_NONE;
}

FUNCTION(unknown_fields) {
    Storage *self = message_argument(args, count, 1, 1);
    return self ? unknown_fields(self) : NULL;
}

FUNCTION(unknown_store) {
    Storage *self = message_argument(args, count, 1, 1);
    if (!self) return NULL;
    PyObject *store = self->annex ? keep(pin_slot(self, &self->annex->unknown)) : NULL;
    if (store && !PyByteArray_CheckExact(store)) return store;
    Py_XDECREF(store);
    Py_RETURN_NONE;
}

FUNCTION(split_at) {
    int64_t number;
    if (count != 2 || !PyBytes_Check(args[0]) || !is_small_int(args[1], &number))
        return PyErr_Format(PyExc_TypeError, "expected bytes and a field number");
    return split_records_at(span_of_bytes(args[0]), (uint64_t)number);
}

FUNCTION(payload) {
    const Field *field = field_argument(args, count);
    if (!field) return NULL;
    Storage *self = (Storage *)args[0];
    if (peek_slot(self, field) || !self->size || !self->source ||
        !(field->packed || (field->kind == KIND_BYTES && !is_container(field))))
        Py_RETURN_NONE;
    Span rest = whole_span(self);
    WireRecord record;
    if (!seek_field(&rest, field) || !wire_record(rest.start, rest.end, &record)) Py_RETURN_NONE;
    const uint8_t *base = (const uint8_t *)PyBytes_AS_STRING(self->source);
    PyObject *whole = PyMemoryView_FromObject(self->source);
    PyObject *view =
        whole ? PySequence_GetSlice(whole, record.payload - base, payload_of(&record).end - base)
              : NULL;
    Py_XDECREF(whole);
    return view;
}

FUNCTION(clear_field) {
    const Field *field = field_argument(args, count);
    return field && put((Storage *)args[0], field, ABSENT) ? Py_NewRef(Py_None) : NULL;
}

FUNCTION(is_filled) {
    Storage *self = message_argument(args, count, 1, 1);
    return self ? PyBool_FromLong(is_filled(self, 0)) : NULL;
}

FUNCTION(set_written) {
    Storage *self = message_argument(args, count, 2, 2);
    int written = self ? PyObject_IsTrue(args[1]) : -1;
    if (written < 0) return NULL;
    if (written)
        self->marks |= WRITTEN;
    else
        self->marks &= ~WRITTEN;
    Py_RETURN_NONE;
}

FUNCTION(set_constructed) {
    Storage *self = message_argument(args, count, 1, 1);
    if (!self) return NULL;
    self->marks |= CONSTRUCTED;
    Py_RETURN_NONE;
}

FUNCTION(set_unknown_fields) {
    Storage *self = message_argument(args, count, 2, 2);
    return self && set_unknown_fields(self, args[1]) ? Py_NewRef(Py_None) : NULL;
}

FUNCTION(boxed) {
    if (count == 3 && PyType_Check(args[0]) && PyDict_CheckExact(args[1]))
        return boxed(args[0], args[1], args[2]);
    return PyErr_Format(PyExc_TypeError, "expected a class, a dict and a function");
}

static bool set_hook(PyObject **hook, PyObject *hooks, const char *name) {
    PyObject *value = PyMapping_GetItemString(hooks, name);
    if (!value) return false;
    share(value);
    Py_XSETREF(*hook, value);
    return true;
}

static PyObject *py_set_hooks(PyObject *module, PyObject *hooks) {
    State *state = PyModule_GetState(module);
#define SET(name) set_hook(&state->name, hooks, #name) &&
    return HOOKS(SET) true ? Py_NewRef(Py_None) : NULL;
}

#define ENTRY(name)                                                                                \
    { #name, AS_METHOD(py_##name), METH_FASTCALL, NULL }

PyMethodDef message_functions[] = {
    {"decode", AS_METHOD(py_decode), METH_FASTCALL | METH_KEYWORDS,
     "decode(target, /, data)\n--\n\nRead the binary format."},
    ENTRY(encode),
    ENTRY(encoded_size),
    ENTRY(serialize),
    ENTRY(merge),
    ENTRY(is_all_known),
    ENTRY(share),
    ENTRY(set_constructed),
    ENTRY(stored),
    ENTRY(has_field),
    ENTRY(set_fields),
    ENTRY(boxed),
    ENTRY(split_at),
    ENTRY(payload),
    ENTRY(clear_field),
    ENTRY(is_filled),
    ENTRY(set_written),
    ENTRY(unknown_fields),
    ENTRY(unknown_store),
    ENTRY(set_unknown_fields),
    {"on_collection", AS_METHOD(on_collection), METH_FASTCALL, NULL},
    {"set_hooks", py_set_hooks, METH_O, NULL},
    {NULL},
};
