/* Layout: the tables of one message class, enum or map entry, which native.py fills in. */
#include "messages.h"

static inline bool is_ready(const State *state, PyObject *layout) {
    return Py_IS_TYPE(layout, (PyTypeObject *)state->layout_type) && ((Layout *)layout)->by_keyword;
}

/* Layouts are never freed, so the result is borrowed. */
Layout *layout_of(PyObject *cls) {
    Layout *own = own_layout((PyTypeObject *)cls);
    if (own) return own;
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

Layout *layout_argument(PyObject *module, PyObject *argument) {
    if (is_ready(PyModule_GetState(module), argument)) return (Layout *)argument;
    PyErr_SetString(PyExc_TypeError, "expected a Layout that is filled in");
    return NULL;
}

bool bind_layout(Storage *self) {
    Layout *layout = layout_of((PyObject *)Py_TYPE(self));
    if (!self->layout) self->layout = layout; /* unless another thread came first */
    return layout != NULL;
}

bool find_holder(const Table *extended, uint32_t number, const Table **holder) {
    const Layout *layout = layout_of_table(extended);
    PyObject *key = PyLong_FromUnsignedLong(number);
    PyObject *found = key ? keep(pin_value(layout->holders, key)) : NULL;
    if (key && !found)
        found = PyObject_CallFunctionObjArgs(layout->state->extension_holder, layout->cls,
                                             layout->holders, key, NULL);
    *holder = found && is_ready(layout->state, found) ? &((Layout *)found)->table : NULL;
    bool is_sure = *holder || found == Py_None;
    Py_XDECREF(key);
    Py_XDECREF(found);
    return is_sure;
}

static const Table *table_in(const Layout *self, PyObject *layout) {
    return Py_IS_TYPE(layout, Py_TYPE(self)) ? &((Layout *)layout)->table : NULL;
}

static void note_attribute(Layout *self, uint32_t index) {
    if (index >= sizeof self->by_address / 2) return;
    size_t place = keyword_place(self->objects[index].name);
    while (self->by_address[place])
        place = next_place(place);
    self->by_address[place] = (uint8_t)(index + 1);
}

/* The row is a `Row` of native.py. */
static bool fill_field(Layout *self, uint32_t index, PyObject *row) {
    Field *field = &self->table.fields[index];
    FieldObjects objects;
    PyObject *child, *entry;
    int repeated, packed, delimited, has_presence, utf8, optional, plain, retired, closed;
    int required, converts;
    unsigned int next_member;
    if (!PyArg_ParseTuple(row, "IOOOObbOOpppppppppppII", &field->number, &objects.initial,
                          &objects.info, &objects.name, &objects.of, &field->kind, &field->key_kind,
                          &child, &entry, &repeated, &packed, &delimited, &has_presence, &utf8,
                          &optional, &plain, &retired, &closed, &required, &converts, &field->oneof,
                          &next_member))
        return false;
    self->objects[index] = objects;
    share(objects.initial);
    share(objects.name);
    field->owner = &self->table;
    field->index = index;
    field->repeated = repeated;
    field->packed = packed;
    field->has_presence = has_presence;
    field->utf8 = utf8;
    field->optional = optional;
    field->plain = plain;
    field->retired = retired;
    field->closed = closed;
    field->required = required;
    field->converts = converts;
    self->table.required_count += required;
    field->item_wire_type = (uint8_t)kind_wire_type(field->kind);
    if (delimited) field->item_wire_type = WIRE_GROUP;
    if (field->key_kind) field->item_wire_type = WIRE_BYTES;
    field->wire_type = packed ? WIRE_BYTES : field->item_wire_type;
    field->child = table_in(self, child);
    field->entry = table_in(self, entry);
    if (field->oneof) field->next_member = &self->table.fields[next_member];
    if (is_mutable(field)) self->mutable_fields |= field_bit(field);
    if (objects.name != Py_None) note_attribute(self, index);
    /* The ring of a oneof's members leads forward only from its first. */
    bool is_first = !field->oneof || next_member >= index;
    self->most_fields += is_first;
    self->most_objects += is_first && (field->oneof || is_mutable(field));
    if (field->number < SMALL_NUMBERS) self->table.small[field->number] = field;
    return true;
}

/* Apart from construction, because layouts refer to each other in cycles. */
static PyObject *layout_fill(Layout *self, PyObject *args) {
    PyObject *cls, *rows, *by_keyword;
    int extendable = 0, holds_required = 0, holds_extensions = 0;
    if (!PyArg_ParseTuple(args, "OO!O!|ppp", &cls, &PyTuple_Type, &rows, &PyDict_Type, &by_keyword,
                          &extendable, &holds_required, &holds_extensions))
        return NULL;
    if (self->rows) return PyErr_Format(PyExc_RuntimeError, "the layout is already filled in");
    self->state = PyType_GetModuleState(Py_TYPE(self));
    self->cls = Py_NewRef(cls);
    self->rows = Py_NewRef(rows);
    uint32_t count = (uint32_t)PyTuple_GET_SIZE(rows);
    self->table.fields = PyMem_Calloc(count, sizeof(Field));
    self->objects = PyMem_Calloc(count, sizeof(FieldObjects));
    self->by_name = PyDict_New();
    self->holders = PyDict_New();
    if (!self->by_name || !self->holders || !self->table.fields || !self->objects)
        return PyErr_NoMemory();
    self->table.count = count;
    self->table.extendable = extendable;
    self->table.holds_required = holds_required;
    self->table.holds_extensions = holds_extensions;
    for (uint32_t i = 0; i < count; i++)
        if (!fill_field(self, i, PyTuple_GET_ITEM(rows, i))) return NULL;
    self->by_keyword = Py_NewRef(by_keyword);
    share((PyObject *)self);
    Py_INCREF(self); /* for good, with its module: messages point here without a reference */
    Py_RETURN_NONE;
}

/* Only once all that it refers to is filled in, since any thread may then find it. */
static PyObject *layout_take_over(Layout *self, PyObject *unused) {
    if (self->by_keyword) take_over_class(self);
    Py_RETURN_NONE;
}

static PyMethodDef layout_methods[] = {
    {"take_over_class", AS_METHOD(layout_take_over), METH_NOARGS, NULL},
    {"fill", AS_METHOD(layout_fill), METH_VARARGS, NULL},
    {NULL},
};

static PyMemberDef layout_members[] = {
    {"cls", T_OBJECT, offsetof(Layout, cls), READONLY},
    {"rows", T_OBJECT, offsetof(Layout, rows), READONLY},
    {NULL},
};

static PyType_Slot layout_slots[] = {
    {Py_tp_methods, layout_methods},
    {Py_tp_members, layout_members},
    {0},
};

PyType_Spec layout_spec = {MODULE_NAME ".Layout", sizeof(Layout), 0, TYPE_FLAGS, layout_slots};
