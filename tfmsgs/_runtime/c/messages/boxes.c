/* Boxes: messages such as Feature, each of whose fields is a message that holds one list. */
#include "messages.h"

/* Above this, a float32 lacks some whole numbers. */
#define FLOAT_WHOLE_NUMBERS 16777216.0

static inline bool fits(const Field *field, PyObject *item) {
    uint64_t bits;
    if (field->kind >= KIND_STRING) return field->kind == KIND_BYTES && PyBytes_CheckExact(item);
    /* Python refuses the times and ids that rounding would change. */
    if (PyFloat_CheckExact(item) && fabs(PyFloat_AS_DOUBLE(item)) > FLOAT_WHOLE_NUMBERS)
        return exact_bits_from_number(field, item, &bits);
    return bits_from_number(field, item, &bits);
}

/* Return the field of a box whose list takes all these items as they are, or NULL. */
static const Field *field_for(const Layout *box, PyObject *items) {
    for (uint32_t i = 0; i < box->table.count && PyList_GET_SIZE(items); i++) {
        const Table *child = box->table.fields[i].child;
        if (!child || is_container(&box->table.fields[i]) || !child->count ||
            !child->fields->repeated)
            continue;
        Py_ssize_t left = PyList_GET_SIZE(items);
        while (left && fits(child->fields, PyList_GET_ITEM(items, left - 1)))
            left--;
        if (!left) return &box->table.fields[i];
    }
    return NULL;
}

/* Return what the constructor would, given one field. Takes the reference, which may be NULL. */
static PyObject *holding(PyObject *cls, Layout *layout, const Field *field, PyObject *value) {
    Storage *self = value ? storage_new(cls, layout) : NULL;
    if (self) self->marks |= CONSTRUCTED | WRITTEN;
    if (self && !put(self, field, value)) Py_CLEAR(self);
    Py_XDECREF(value);
    return (PyObject *)self;
}

/* Return a value as a new list, with ASCII text as bytes. */
static PyObject *as_list(PyObject *value) {
    if (PyList_CheckExact(value)) return PyList_GetSlice(value, 0, PY_SSIZE_T_MAX);
    Span text = raw_text(KIND_STRING, value);
    PyObject *item = text.start ? bytes_of_span(text) : Py_NewRef(value);
    PyObject *list = item ? PyList_New(1) : NULL;
    if (list)
        PyList_SET_ITEM(list, 0, item);
    else
        Py_XDECREF(item);
    return list;
}

static PyObject *box(PyObject *cls, Layout *layout, PyObject *key, PyObject *value,
                     PyObject *convert) {
    PyObject *items = as_list(value);
    if (!items) return NULL;
    const Field *field = field_for(layout, items);
    if (!field) {
        Py_DECREF(items);
        return PyObject_CallFunctionObjArgs(convert, key, value, NULL);
    }

    return holding(
        cls, layout, field,
        holding(child_layout(field)->cls, child_layout(field), field->child->fields, items));
}

PyObject *boxed(PyObject *cls, PyObject *values, PyObject *convert) {
    Layout *layout = layout_of(cls);
    PyObject *boxes = layout ? PyDict_Copy(values) : NULL, *key, *value;
    for (Py_ssize_t position = 0; boxes && PyDict_Next(boxes, &position, &key, &value);) {
        Py_INCREF(key);
        Py_INCREF(value);
        Py_SETREF(value, box(cls, layout, key, value, convert));
        if (!value || PyDict_SetItem(boxes, key, value) < 0) Py_CLEAR(boxes);
        Py_DECREF(key);
        Py_XDECREF(value);
    }
    return boxes;
}
