/* The module's functions. python/ documents each. */
#include "codec.h"

Hooks hooks;

#define FUNCTION(name)                                                                             \
    static PyObject *py_##name(PyObject *module, PyObject *const *args, Py_ssize_t count)

/* Return the first argument as a message, if there are from `least` to `most` arguments. */
static Storage *message_argument(PyObject *const *args, Py_ssize_t count, int least, int most) {
    if (count < least || count > most)
        PyErr_Format(PyExc_TypeError, "expected %d arguments, got %zd", least, count);
    else if (!PyObject_TypeCheck(args[0], &StorageType))
        PyErr_Format(PyExc_TypeError, "%s is not a tfmsgs message", Py_TYPE(args[0])->tp_name);
    else return (Storage *)args[0];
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

static inline PyObject *slot_of(const Storage *self, const Field *field) {
    return self->slots ? self->slots[field->index] : NULL;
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
    int sort_maps = self && count > 1 ? PyObject_IsTrue(args[1]) : 0;
    if (!self || sort_maps < 0) return NULL;
    return encode(self,
                  (sort_maps ? SORT_MAPS : 0) | (count > 2 && args[2] == Py_True ? ONE_NAN : 0));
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
    if (!field) return NULL;
    PyObject *value = slot_of((Storage *)args[0], field);
    return PyBool_FromLong(value ? counts(field, value, 0)
                                 : !!unread_run((Storage *)args[0], field).start);
}

static bool append_pair(PyObject *list, Storage *self, const Field *field, PyObject *value) {
    PyObject *pair = PyTuple_Pack(2, objects_of(self->layout, field)->info, value);
    bool done = pair && PyList_Append(list, pair) == 0;
    Py_XDECREF(pair);
    return done;
}

FUNCTION(set_fields) {
    Storage *self = message_argument(args, count, 1, 1);
    PyObject *list = self ? PyList_New(0) : NULL;
    if (!list) return NULL;
    const Table *table = &self->layout->table;
    Span run = {self->data, self->data};
    const Field *next = self->size ? next_run(self, &run) : NULL;
    for (const Field *field = table->fields; list && field < table->fields + table->count;
         field++) {
        if (field != next && !slot_of(self, field)) continue;
        PyObject *value = slot_value(self, field);
        if (!value || (counts(field, value, 0) && !append_pair(list, self, field, value)))
            Py_CLEAR(list);
        Py_XDECREF(value);
        if (field == next) next = next_run(self, &run);
    }
    return list;
}

static PyObject *unknown_fields(const Storage *self) {
    if (self->unknown) return PyBytes_FromObject(self->unknown);
    Span run = unknown_run(self);
    return PyBytes_FromStringAndSize((const char *)run.start, run.end - run.start);
}

FUNCTION(unknown_fields) {
    Storage *self = message_argument(args, count, 1, 1);
    return self ? unknown_fields(self) : NULL;
}

/* The bytes come from a stand-in whose touched fields are all absent. */
FUNCTION(split) {
    Storage *self = message_argument(args, count, 1, 1);
    Storage *rest = self ? storage_new((PyObject *)Py_TYPE(self), self->layout) : NULL;
    PyObject *filled = rest ? PyList_New(0) : NULL, *result = NULL;
    if (filled) {
        rest->source = Py_XNewRef(self->source), rest->unknown = Py_XNewRef(self->unknown);
        rest->data = self->data, rest->size = self->size;
    }
    for (uint32_t i = 0; filled && self->slots && i < self->layout->table.count; i++) {
        const Field *field = &self->layout->table.fields[i];
        PyObject *value = Py_XNewRef(self->slots[i]);
        if (value && (!put(rest, field, ABSENT) ||
                      (value != ABSENT && !append_pair(filled, self, field, value))))
            Py_CLEAR(filled);
        Py_XDECREF(value);
    }
    if (filled) result = Py_BuildValue("NO", encode(rest, 0), filled);
    Py_XDECREF(filled);
    Py_XDECREF(rest);
    return result;
}

FUNCTION(payload) {
    const Field *field = field_argument(args, count);
    if (!field) return NULL;
    Storage *self = (Storage *)args[0];
    if (slot_of(self, field) ||
        !(field->packed || (field->kind == KIND_BYTES && !is_container(field))))
        Py_RETURN_NONE;
    Span run = unread_run(self, field);
    WireRecord record;
    if (!run.start || !wire_record(run.start, run.end, &record)) Py_RETURN_NONE;
    const uint8_t *base = (const uint8_t *)PyBytes_AS_STRING(self->source);
    PyObject *whole = PyMemoryView_FromObject(self->source);
    PyObject *view =
        whole ? PySequence_GetSlice(whole, record.payload - base, run.end - base) : NULL;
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
    self->written = written;
    Py_RETURN_NONE;
}

FUNCTION(set_unknown_fields) {
    Storage *self = message_argument(args, count, 2, 2);
    PyObject *unknown = self ? PyByteArray_FromObject(args[1]) : NULL;
    if (!unknown) return NULL;
    Py_XSETREF(self->unknown, unknown);
    Py_RETURN_NONE;
}

static PyObject *py_set_hooks(PyObject *module, PyObject *args, PyObject *keywords) {
    static char *names[] = {"assignable",
                            "checked",
                            "checked_key",
                            "sorted_map",
                            "plain",
                            "check_other_attribute",
                            "positional_arguments",
                            "unexpected_keyword",
                            "rival_members",
                            "decode_error",
                            "encode_error",
                            "placeholder",
                            "too_deep",
                            "too_large",
                            NULL};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOOOOOOOOOOOOO", names, &hooks.assignable,
                                     &hooks.checked, &hooks.checked_key, &hooks.sorted_map,
                                     &hooks.plain, &hooks.check_other_attribute,
                                     &hooks.positional_arguments, &hooks.unexpected_keyword,
                                     &hooks.rival_members, &hooks.decode_error, &hooks.encode_error,
                                     &hooks.placeholder, &hooks.too_deep, &hooks.too_large))
        return NULL;
    Py_INCREF(keywords); /* keeps every hook alive for good */
    Py_RETURN_NONE;
}

#define ENTRY(name)                                                                                \
    { #name, (PyCFunction)(void (*)(void))py_##name, METH_FASTCALL, NULL }

static PyMethodDef functions[] = {
    {"decode", (PyCFunction)(void (*)(void))py_decode, METH_FASTCALL | METH_KEYWORDS,
     "decode(target, /, data)\n--\n\nRead the binary format."},
    ENTRY(encode),
    ENTRY(encoded_size),
    ENTRY(stored),
    ENTRY(has_field),
    ENTRY(set_fields),
    ENTRY(split),
    ENTRY(payload),
    ENTRY(clear_field),
    ENTRY(is_filled),
    ENTRY(set_written),
    ENTRY(unknown_fields),
    ENTRY(set_unknown_fields),
    {"set_hooks", (PyCFunction)(void (*)(void))py_set_hooks, METH_VARARGS | METH_KEYWORDS, NULL},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tfmsgs._runtime.binary._native", NULL, -1,
                                 functions};

PyMODINIT_FUNC PyInit__native(void) {
    /* Named here, so that it comes before betterproto's, which is 40 times slower. */
    StorageType.tp_getattro = PyObject_GenericGetAttr;
    PyTypeObject *types[] = {&LayoutType, &StorageType, &FieldAccessorType, &OneofAccessorType};
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof types / sizeof *types; i++)
        if (PyModule_AddType(module, types[i]) < 0) Py_CLEAR(module);
    return module;
}
