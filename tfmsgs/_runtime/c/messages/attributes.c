/* Reading and assigning attributes, and the constructor. */
#include "messages.h"

typedef struct {
    PyObject_HEAD
    unsigned int index;
    int gives_name; /* of a oneof's member, in place of its value */
} Accessor;

static PyObject *read_field(Storage *self, const Field *field) {
    FieldObjects *objects = objects_of(self->layout, field);
    PyObject *value = slot_value(self, field);
    if (value == ABSENT && !field->optional) {
        Py_DECREF(value);
        if (is_mutable(field)) return mutable_value(self, field);
        return Py_NewRef(objects->initial);
    }
    if (!field->plain || !value || value == ABSENT) return value;
    PyObject *plain =
        PyObject_CallFunctionObjArgs(self->layout->state->plain, objects->info, value, NULL);
    /* Keep it alive: orjson lets go of a dataclass's attribute before it uses it. */
    Py_XSETREF(((Storage *)value)->plain, Py_XNewRef(plain));
    Py_DECREF(value);
    return plain;
}

/* Whether a value can be stored as it is. All others go through `values.assignable`. */
bool is_clean(const Field *field, const FieldObjects *objects, PyObject *value) {
    uint64_t bits;
    if (field->repeated) return PyList_Check(value);
    if (field->key_kind) return PyDict_Check(value);
    switch (field->kind) {
    case KIND_MESSAGE:
        return is_message_of(value, field, objects);
    case KIND_STRING:
    case KIND_BYTES:
        return raw_text(field->kind, value).start;
    default:
        return bits_from_number(field->kind, value, field, objects, &bits);
    }
}

static bool assign(Storage *self, const Field *field, PyObject *value) {
    FieldObjects *objects = objects_of(self->layout, field);
    State *state = self->layout->state;
    if (!value || value == state->placeholder || (value == Py_None && field->optional))
        return put(self, field, ABSENT);
    if (is_clean(field, objects, value)) {
        self->written = true;
        return put(self, field, value);
    }

    PyObject *promoted = is_container(field) ? NULL : promote_int(field->kind, value, field);
    value = promoted ? promoted
                     : PyObject_CallFunctionObjArgs(state->assignable, objects->info, value, NULL);
    if (!value) return false;
    /* An object that lies about its class must not get into a slot. */
    bool sound =
        value == ABSENT || is_clean(field, objects, value) ||
        (field->kind == KIND_STRING && !is_container(field) && PyUnicode_CheckExact(value));
    if (!sound)
        PyErr_Format(PyExc_TypeError, "%U cannot hold this value", objects->name);
    else if (value != ABSENT)
        self->written = true;
    sound = sound && put(self, field, value);
    Py_DECREF(value);
    return sound;
}

int storage_init(Storage *self, PyObject *args, PyObject *keywords) {
    PyObject *cls = (PyObject *)Py_TYPE(self), *name, *value;
    if (!ensure_layout(self)) return -1;
    State *state = self->layout->state;
    /* `object.__new__` makes a dict that few messages need. */
    if (self->dict && !PyDict_GET_SIZE(self->dict) && Py_REFCNT(self->dict) == 1)
        Py_CLEAR(self->dict);
    if (PyTuple_GET_SIZE(args))
        return raise_error(PyObject_CallOneArg(state->positional_arguments, cls));
    self->constructed = true;
    for (Py_ssize_t position = 0; keywords && PyDict_Next(keywords, &position, &name, &value);) {
        PyObject *index = PyDict_GetItemWithError(self->layout->by_keyword, name);
        if (!index && PyErr_Occurred()) return -1;
        if (!index)
            return raise_error(
                PyObject_CallFunctionObjArgs(state->unexpected_keyword, cls, name, NULL));
        const Field *field = &self->layout->table.fields[PyLong_AsLong(index)], *rival = NULL;
        if (field->oneof && (self->slots || self->size) && value != Py_None &&
            value != state->placeholder && !chosen_member(self, field, &rival))
            return -1;
        if (rival)
            return raise_error(PyObject_CallFunctionObjArgs(
                state->rival_members, objects_of(self->layout, rival)->info,
                objects_of(self->layout, field)->info, NULL));
        Py_INCREF(value);
        bool done = assign(self, field, value);
        Py_DECREF(value);
        if (!done) return -1;
    }
    return 0;
}

int storage_setattro(Storage *self, PyObject *name, PyObject *value) {
    if (!ensure_layout(self)) return -1;
    if (value && PyUnicode_Check(name)) {
        int is_field = PyDict_Contains(self->layout->by_keyword, name);
        if (is_field < 0) return -1;
        if (!is_field &&
            !passes(PyObject_CallFunctionObjArgs(self->layout->state->check_other_attribute,
                                                 Py_TYPE(self), name, NULL)))
            return -1;
    }
    return PyObject_GenericSetAttr((PyObject *)self, name, value);
}

static inline const Field *accessed_field(Accessor *self, PyObject *message) {
    if (storage_base(Py_TYPE(message))) {
        if (!ensure_layout((Storage *)message)) return NULL;
        const Table *table = &((Storage *)message)->layout->table;
        if (self->index < table->count) return &table->fields[self->index];
    }
    PyErr_SetString(PyExc_TypeError, "the field belongs to another class");
    return NULL;
}

static PyObject *field_get(Accessor *self, PyObject *message, PyObject *cls) {
    if (!message) return Py_NewRef(self);
    const Field *field = accessed_field(self, message);
    return field ? read_field((Storage *)message, field) : NULL;
}

static int field_set(Accessor *self, PyObject *message, PyObject *value) {
    const Field *field = accessed_field(self, message);
    return field && assign((Storage *)message, field, value) ? 0 : -1;
}

static PyObject *oneof_get(Accessor *self, PyObject *message, PyObject *cls) {
    if (!message) return Py_NewRef(self);
    Storage *storage = (Storage *)message;
    const Field *member = accessed_field(self, message), *chosen = NULL;
    if (!member || !chosen_member(storage, member, &chosen)) return NULL;
    if (!chosen) Py_RETURN_NONE;
    if (self->gives_name) return Py_NewRef(objects_of(storage->layout, chosen)->name);
    return read_field(storage, chosen);
}

static int oneof_set(Accessor *self, PyObject *message, PyObject *value) {
    const Field *field = accessed_field(self, message);
    if (!field) return -1;
    Layout *layout = ((Storage *)message)->layout;
    PyObject *name = PyObject_CallFunction(layout->state->oneof_member, "OIiO", message,
                                           self->index, self->gives_name, value ? value : Py_None);
    if (!name) return -1;
    bool done = name == Py_None ? chosen_member((Storage *)message, field, &field) &&
                                      (!field || put((Storage *)message, field, ABSENT))
                                : PyObject_GenericSetAttr(message, name, value) == 0;
    Py_DECREF(name);
    return done ? 0 : -1;
}

static int accessor_init(Accessor *self, PyObject *args, PyObject *keywords) {
    return PyArg_ParseTuple(args, "I|p", &self->index, &self->gives_name) ? 0 : -1;
}

static PyType_Slot field_slots[] = {
    {Py_tp_init, accessor_init}, {Py_tp_descr_get, field_get}, {Py_tp_descr_set, field_set}, {0}};
static PyType_Slot oneof_slots[] = {
    {Py_tp_init, accessor_init}, {Py_tp_descr_get, oneof_get}, {Py_tp_descr_set, oneof_set}, {0}};

PyType_Spec field_accessor_spec = {MODULE_NAME ".FieldAccessor", sizeof(Accessor), 0,
                                   TYPE_FLAGS | Py_TPFLAGS_BASETYPE, field_slots};
PyType_Spec oneof_accessor_spec = {MODULE_NAME ".OneofAccessor", sizeof(Accessor), 0,
                                   TYPE_FLAGS | Py_TPFLAGS_BASETYPE, oneof_slots};
