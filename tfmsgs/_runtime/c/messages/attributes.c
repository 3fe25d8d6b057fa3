/* Reading and assigning attributes. */
#include "messages.h"

typedef struct {
    PyObject_HEAD
    unsigned int index;
    int gives_name; /* of a oneof's member, in place of its value */
} Accessor;

/* Most scalars are read once, and storing them would cost more than reading them. So a message's
 * first reads of scalars are only glances at its bytes, as long as they are cheap to repeat. */
#define MOST_GLANCES 16
#define LONGEST_GLANCE 512 /* bytes, from the start of `data` to the end of the value */

/* orjson lets go of a dataclass's attribute before it uses it, so the last glance is kept. Once
 * it has asked for a message's fields, `kept` holds those, and values go into their slots. */
HOT bool may_glance(const Storage *self, const Field *field) {
    return HAS_GIL && !is_mutable(field) && self->glances < MOST_GLANCES &&
           !(self->annex && self->annex->kept);
}

/* Return as `slot_value` does. */
HOT PyObject *glance_or_keep(Storage *self, const Field *field) {
    PyObject *value = keep(pin_field(self, field));
    if (value) return value;
    Span rest;
    WireRecord record;
    bool found = seek_in_data(self, field, &rest);
    const uint8_t *end =
        found && may_glance(self, field) ? wire_record(rest.start, rest.end, &record) : NULL;
    if (!end || end - self->data > LONGEST_GLANCE || record.wire_type != field->wire_type)
        return first_value(self, field, rest, found);
    self->glances++;
    value = scalar_from_record(field, &record);
    if (value) Py_XSETREF(self->layout->state->last_glance, Py_NewRef(value));
    return value;
}

static PyObject *read_field(Storage *self, const Field *field) {
    PyObject *value = glance_or_keep(self, field);
    if (value == ABSENT && !field->optional) {
        Py_DECREF(value);
        if (is_mutable(field)) return lend(self, field);
        return Py_NewRef(objects_of(field)->initial);
    }
    if (!field->plain || !value || value == ABSENT) return value;
    PyObject *info = objects_of(field)->info;
    PyObject *plain = PyObject_CallFunctionObjArgs(self->layout->state->plain, info, value, NULL);
    if (plain && !set_kept((Storage *)value, plain)) Py_CLEAR(plain);
    Py_DECREF(value);
    return plain;
}

/* Return what a field stores for a value that is not clean, or ABSENT. */
static PyObject *cleaned(const Field *field, PyObject *value) {
    PyObject *clean = is_container(field) ? NULL : promote_int(field, value);
    if (clean) return clean;
    PyObject *hook = layout_of_table(field->owner)->state->assignable;
    clean = PyObject_CallFunctionObjArgs(hook, objects_of(field)->info, value, NULL);
    if (!clean || clean == ABSENT || is_clean(field, clean)) return clean;
    if (field->kind == KIND_STRING && !is_container(field) && PyUnicode_CheckExact(clean))
        return clean;
    /* An object that lies about its class must not get into a slot. */
    Py_DECREF(clean);
    return PyErr_Format(PyExc_TypeError, "%U cannot hold this value", objects_of(field)->name);
}

/* A value of NULL deletes. */
bool assign(Storage *self, const Field *field, PyObject *value) {
    if (!value || value == self->layout->state->placeholder ||
        (value == Py_None && field->optional))
        return put(self, field, ABSENT);
    value = !field->converts && is_clean(field, value) ? Py_NewRef(value) : cleaned(field, value);
    if (!value) return false;
    if (value != ABSENT) self->marks |= WRITTEN;
    bool done = put(self, field, value);
    Py_DECREF(value);
    return done;
}

static bool could_lead_back(const Storage *self, PyObject *name, PyObject *value) {
    /* Oneofs, and our own private attributes, are descriptors of the generated class. */
    return PyObject_IS_GC(value) && !_PyType_Lookup((PyTypeObject *)self->layout->cls, name);
}

int storage_setattro(Storage *self, PyObject *name, PyObject *value) {
    if (!ensure_layout(self)) return -1;
    if (value && PyUnicode_Check(name)) {
        int is_field = PyDict_Contains(self->layout->by_keyword, name);
        if (is_field < 0) return -1;
        PyObject *check = self->layout->state->check_other_attribute;
        if (!is_field && !passes(PyObject_CallFunctionObjArgs(check, Py_TYPE(self), name, NULL)))
            return -1;
        if (!is_field) track(self);
        if (!is_field && could_lead_back(self, name, value))
            close_nursery(&self->layout->state->nursery);
    }
    return PyObject_GenericSetAttr((PyObject *)self, name, value);
}

HOT const Field *accessed_field(Accessor *self, PyObject *message) {
    if (is_message(message)) {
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

/* Return whether each field's name still leads to its accessor, and if so note the class's version.
 * A program may have put something else there, as a mock does. */
COLD bool has_own_accessors(PyTypeObject *cls, Layout *layout) {
    for (uint32_t i = 0; i < layout->table.count; i++) {
        PyObject *found = _PyType_Lookup(cls, layout->objects[i].name);
        if (!found || Py_TYPE(found)->tp_descr_get != (descrgetfunc)field_get ||
            ((Accessor *)found)->index != i)
            return false;
    }
    layout->version = cls->tp_version_tag;
    return true;
}

/* For a class that was taken over: the way to a field, without the search for its accessor. */
PyObject *message_getattro(Storage *self, PyObject *name) {
    PyTypeObject *cls = Py_TYPE(self);
    Layout *layout = self->layout;
    const Field *field =
        layout && layout->cls == (PyObject *)cls ? field_by_address(layout, name) : NULL;
    if (field && cls->tp_version_tag &&
        (cls->tp_version_tag == layout->version || has_own_accessors(cls, layout)))
        return read_field(self, field);
    return PyObject_GenericGetAttr((PyObject *)self, name);
}

static int field_set(Accessor *self, PyObject *message, PyObject *value) {
    const Field *field = accessed_field(self, message);
    return field && assign((Storage *)message, field, value) ? 0 : -1;
}

static PyObject *oneof_get(Accessor *self, PyObject *message, PyObject *cls) {
    if (!message) return Py_NewRef(self);
    const Field *member = accessed_field(self, message), *chosen;
    if (!member || !chosen_member((Storage *)message, member, &chosen)) return NULL;
    if (!chosen) Py_RETURN_NONE;
    if (self->gives_name) return Py_NewRef(objects_of(chosen)->name);
    return read_field((Storage *)message, chosen);
}

static bool clear_oneof(Storage *self, const Field *member) {
    const Field *chosen;
    return chosen_member(self, member, &chosen) && (!chosen || put(self, chosen, ABSENT));
}

static int oneof_set(Accessor *self, PyObject *message, PyObject *value) {
    const Field *member = accessed_field(self, message);
    if (!member) return -1;
    Storage *storage = (Storage *)message;
    PyObject *name = PyObject_CallFunction(storage->layout->state->oneof_member, "OIiO", message,
                                           self->index, self->gives_name, value ? value : Py_None);
    if (!name) return -1;
    bool done = name == Py_None ? clear_oneof(storage, member)
                                : PyObject_GenericSetAttr(message, name, value) == 0;
    Py_DECREF(name);
    return done ? 0 : -1;
}

static int accessor_init(Accessor *self, PyObject *args, PyObject *keywords) {
    share((PyObject *)self);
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
