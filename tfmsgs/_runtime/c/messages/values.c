#include "values.h"

#define LONGEST_KEPT_KEY 64

static PyObject *enum_member(const Field *field, int32_t number) {
    PyObject *member = named_member(field, (uint32_t)number);
    if (member) return Py_NewRef(member);
    return PyObject_CallMethod(child_layout(field)->cls, "try_value", "i", number);
}

PyObject *number_from_bits(const Field *field, uint64_t bits) {
    uint32_t low = (uint32_t)bits;
    switch (field->kind) {
    case KIND_INT32:
    case KIND_SFIXED32:
        return PyLong_FromLong((int32_t)low);
    case KIND_INT64:
    case KIND_SFIXED64:
        return PyLong_FromLongLong((int64_t)bits);
    case KIND_UINT32:
    case KIND_FIXED32:
        return PyLong_FromUnsignedLong(low);
    case KIND_SINT32:
        return PyLong_FromLong((int32_t)unzigzag(low));
    case KIND_SINT64:
        return PyLong_FromLongLong((int64_t)unzigzag(bits));
    case KIND_BOOL:
        return PyBool_FromLong(bits != 0);
    case KIND_ENUM:
        return enum_member(field, (int32_t)low);
    case KIND_FLOAT:
        return PyFloat_FromDouble(widen(low));
    case KIND_DOUBLE:
        return PyFloat_FromDouble(double_from_bits(bits));
    default:
        return PyLong_FromUnsignedLongLong(bits);
    }
}

/* Return the list of a packed run, untracked. */
PyObject *numbers_from_span(const Field *field, Span span) {
    Py_ssize_t count = count_packed(field->item_wire_type, span);
    PyObject *list = PyList_New(count), *item = list;
    if (!list) return NULL;
    fetch_successors(list);
    fetch_successors(((PyListObject *)list)->ob_item);
    /* An unnamed enum number runs Python, which must not find the list while it has holes. */
    PyObject_GC_UnTrack(list);
    const uint8_t *p = span.start;
    for (Py_ssize_t i = 0; item && i < count; i++) {
        uint64_t bits;
        if (field->kind == KIND_FLOAT)
            item = PyFloat_FromDouble(widen(wire_load32(p + sizeof(float) * i)));
        else if (!(p = wire_number(p, span.end, field->item_wire_type, &bits)))
            item = lost();
        else if (field->kind == KIND_INT64)
            item = PyLong_FromLongLong((int64_t)bits);
        else
            item = number_from_bits(field, bits);
        PyList_SET_ITEM(list, i, item);
    }
    if (!item) Py_CLEAR(list);
    return list;
}

/* Return the enum member or the float that a plain int stands for; else NULL, with no error set. */
PyObject *promote_int(const Field *field, PyObject *value) {
    int64_t number;
    if (!PyLong_CheckExact(value)) return NULL;
    if (field->kind == KIND_ENUM && is_small_int(value, &number))
        return Py_XNewRef(named_member(field, (uint32_t)number));
    if (field->kind != KIND_FLOAT && field->kind != KIND_DOUBLE) return NULL;
    PyObject *promoted = PyNumber_Float(value);
    if (!promoted) PyErr_Clear();
    return promoted;
}

static bool bits_from_large(PyObject *value, uint64_t *bits) {
    *bits = PyLong_AsUnsignedLongLong(value);
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
    return false;
}

bool bits_from_integer(const Field *field, PyObject *value, uint64_t *bits) {
    uint8_t kind = field->kind;
    if (kind == KIND_BOOL) {
        *bits = value == Py_True;
        return PyBool_Check(value);
    }
    if (!Py_IS_TYPE(value, kind == KIND_ENUM ? child_class(field) : &PyLong_Type)) return false;
    int overflow = 0;
    int64_t number;
    if (!has_one_digit(value, &number)) number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow)
        return overflow > 0 && (kind == KIND_UINT64 || kind == KIND_FIXED64) &&
               bits_from_large(value, bits);
    *bits = (uint64_t)number;
    if (kind == KIND_SINT32 || kind == KIND_SINT64) *bits = zigzag(*bits);
    switch (kind) {
    case KIND_INT32:
    case KIND_SINT32:
    case KIND_SFIXED32:
        return number == (int32_t)number;
    case KIND_ENUM:
        return number == (int32_t)number && field_admits(field, *bits);
    case KIND_UINT32:
    case KIND_FIXED32:
        return *bits <= UINT32_MAX;
    case KIND_UINT64:
    case KIND_FIXED64:
        return number >= 0;
    default:
        return true;
    }
}

PyObject *string_from_span(Span span) {
    size_t size = span_size(span);
    /* Python shares the strings of one character. Whatever had to be valid was validated. */
    if (size < 2 || !is_ascii(span.start, size))
        return PyUnicode_DecodeUTF8((const char *)span.start, size, "surrogateescape");
    PyObject *text = PyUnicode_New(size, LAST_ASCII);
    if (text) put_span(PyUnicode_1BYTE_DATA(text), span);
    fetch_successors(text);
    return text;
}

/* The same few map keys recur in every node and Example. A kept one is also hashed only once.
 * Without the GIL none is kept, since threads would wait for each other's reference counts. */
PyObject *key_from_span(State *state, Span span) {
    size_t size = span_size(span);
    if (!HAS_GIL || size > LONGEST_KEPT_KEY) return string_from_span(span);
    PyObject **kept = &state->recent_keys[hash_bytes(span.start, size) >> (64 - RECENT_KEY_BITS)];
    if (*kept && (size_t)PyUnicode_GET_LENGTH(*kept) == size &&
        starts_with(PyUnicode_1BYTE_DATA(*kept), span))
        return Py_NewRef(*kept);
    PyObject *key = string_from_span(span);
    if (key && PyUnicode_IS_ASCII(key)) Py_XSETREF(*kept, Py_NewRef(key));
    return key;
}
