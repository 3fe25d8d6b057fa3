/* Layout: the tables of one message class, which native.py fills in. */
#include "codec.h"

static inline bool is_ready(const State *state, PyObject *layout) {
    return Py_IS_TYPE(layout, (PyTypeObject *)state->layout_type) && ((Layout *)layout)->by_keyword;
}

/* Layouts are never freed, so the result is borrowed. */
Layout *layout_of(PyObject *cls) {
    PyTypeObject *base = storage_base((PyTypeObject *)cls);
    State *state = base ? PyType_GetModuleState(base) : NULL;
    PyObject *layout = state ? _PyType_Lookup((PyTypeObject *)cls, state->layout_name) : NULL;
    if (layout && is_ready(state, layout)) return (Layout *)layout;
    layout = state ? PyObject_GetAttr(cls, state->layout_name) : NULL; /* which builds it */
    if (layout && is_ready(state, layout)) {
        Py_DECREF(layout);
        return (Layout *)layout;
    }
    if (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_AttributeError))
        PyErr_Format(PyExc_TypeError, "%s is not a tfmsgs message", ((PyTypeObject *)cls)->tp_name);
    Py_XDECREF(layout);
    return NULL;
}

bool bind_layout(Storage *self) {
    Layout *layout = layout_of((PyObject *)Py_TYPE(self));
    if (!self->layout) self->layout = layout; /* unless another thread came first */
    return layout != NULL;
}

static bool fill_closed_numbers(Field *field, PyObject *numbers) {
    field->closed_count = PyTuple_GET_SIZE(numbers);
    if (!field->closed_count) return true;
    if (!(field->closed_numbers = PyMem_New(int32_t, field->closed_count)))
        return PyErr_NoMemory(), false;
    for (size_t i = 0; i < field->closed_count; i++)
        field->closed_numbers[i] = (int32_t)PyLong_AsLong(PyTuple_GET_ITEM(numbers, i));
    return !PyErr_Occurred();
}

static bool fill_field(Layout *self, uint32_t index, PyObject *row) {
    Field *field = &self->table.fields[index];
    FieldObjects objects;
    PyObject *closed;
    int repeated, packed, delimited, has_presence, utf8, optional, plain;
    unsigned int next_member;
    if (!PyArg_ParseTuple(row, "OUOOOIbbpppppppIIO!", &objects.info, &objects.name, &objects.of,
                          &objects.initial, &objects.extra, &field->number, &field->kind,
                          &field->key_kind, &repeated, &packed, &delimited, &has_presence, &utf8,
                          &optional, &plain, &field->oneof, &next_member, &PyTuple_Type, &closed))
        return false;
    self->objects[index] =
        (FieldObjects){Py_NewRef(objects.info), Py_NewRef(objects.name), Py_NewRef(objects.of),
                       Py_NewRef(objects.initial), Py_NewRef(objects.extra)};
    field->index = index;
    field->repeated = repeated, field->packed = packed, field->has_presence = has_presence;
    field->utf8 = utf8, field->optional = optional, field->plain = plain;
    field->wire_type = packed || field->key_kind ? WIRE_BYTES
                       : delimited               ? WIRE_GROUP
                                                 : (uint8_t)kind_wire_type(field->kind);
    if (is_mutable(field)) self->mutable_fields |= field_bit(field);
    if (field->oneof) field->next_member = &self->table.fields[next_member];
    if (field->kind == KIND_MESSAGE) field->child = &((Layout *)objects.extra)->table;
    if (field->number < SMALL_NUMBERS) self->table.small[field->number] = field;
    return fill_closed_numbers(field, closed);
}

/* Apart from construction, because layouts refer to each other in cycles. */
static PyObject *layout_fill(Layout *self, PyObject *args) {
    PyObject *rows, *by_keyword;
    int extendable;
    if (!PyArg_ParseTuple(args, "O!O!p", &PyTuple_Type, &rows, &PyDict_Type, &by_keyword,
                          &extendable) ||
        !(self->state = PyType_GetModuleState(Py_TYPE(self))))
        return NULL;
    if (self->objects) return PyErr_Format(PyExc_RuntimeError, "the layout is already filled in");
    uint32_t count = (uint32_t)PyTuple_GET_SIZE(rows);
    self->table.fields = PyMem_Calloc(count, sizeof(Field));
    self->objects = PyMem_Calloc(count, sizeof(FieldObjects));
    if (!self->table.fields || !self->objects) return PyErr_NoMemory();
    self->table.count = count, self->table.extendable = extendable;
    for (uint32_t i = 0; i < count; i++)
        if (!fill_field(self, i, PyTuple_GET_ITEM(rows, i))) return NULL;
    self->by_keyword = Py_NewRef(by_keyword);
    Py_INCREF(self); /* for good, with its module: messages point here without a reference */
    Py_RETURN_NONE;
}

static PyMethodDef layout_methods[] = {
    {"fill", (PyCFunction)layout_fill, METH_VARARGS, NULL},
    {NULL},
};

static PyType_Slot layout_slots[] = {{Py_tp_methods, layout_methods}, {0}};
PyType_Spec layout_spec = {MODULE_NAME ".Layout", sizeof(Layout), 0, TYPE_FLAGS, layout_slots};
