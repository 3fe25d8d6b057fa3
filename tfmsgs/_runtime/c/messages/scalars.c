/* Numbers and strings between their wire form and Python's. */
#include "messages.h"

static PyObject *enum_member(const Field *field, int32_t number) {
    PyObject *member = named_member(field, (uint32_t)number);
    if (member) return Py_NewRef(member);
    return PyObject_CallMethod(layout_of_table(field->child)->cls, "try_value", "i", number);
}

PyObject *number_from_bits(uint8_t kind, uint64_t bits, const Field *field) {
    uint32_t low = (uint32_t)bits;
    switch (kind) {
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
        return PyLong_FromLong((int32_t)(low >> 1 ^ (0 - (low & 1))));
    case KIND_SINT64:
        return PyLong_FromLongLong((int64_t)(bits >> 1 ^ (0 - (bits & 1))));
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

/* Return the list of a packed run. */
PyObject *numbers_from_span(const Field *field, Span span) {
    uint8_t kind = field->kind;
    uint32_t wire_type = kind_wire_type(kind);
    const uint8_t *p = span.start;
    Py_ssize_t count = 0;
    if (wire_type != WIRE_VARINT)
        count = (span.end - p) / (wire_type == WIRE_FIXED32 ? 4 : 8);
    else
        for (const uint8_t *byte = p; byte < span.end; byte++)
            count += *byte < 0x80;
    PyObject *list = PyList_New(count), *item = list;
    /* An unnamed enum number runs Python, which must not find the list while it has holes. */
    if (list) PyObject_GC_UnTrack(list);
    for (Py_ssize_t i = 0; item && i < count; i++) {
        uint64_t bits;
        if (kind == KIND_FLOAT)
            item = PyFloat_FromDouble(widen(wire_load32(p + 4 * i)));
        else if ((p = wire_number(p, span.end, wire_type, &bits)))
            item = number_from_bits(kind, bits, field);
        else
            item = lost();
        PyList_SET_ITEM(list, i, item);
    }
    if (list) PyObject_GC_Track(list);
    if (!item) Py_CLEAR(list);
    return list;
}

/* Return the enum member or the float that a plain int stands for; else NULL, with no error set. */
PyObject *promote_int(uint8_t kind, PyObject *value, const Field *field) {
    PyObject *promoted = NULL;
    if (!PyLong_CheckExact(value)) return NULL;
    int64_t number;
    if (kind == KIND_ENUM && is_small_int(value, &number) && number == (int32_t)number)
        promoted = Py_XNewRef(named_member(field, (uint32_t)number));
    if (kind == KIND_FLOAT || kind == KIND_DOUBLE) promoted = PyNumber_Float(value);
    if (!promoted) PyErr_Clear();
    return promoted;
}

bool bits_from_integer(uint8_t kind, PyObject *value, const Field *field,
                       const FieldObjects *objects, uint64_t *bits) {
    if (kind == KIND_BOOL) {
        *bits = value == Py_True;
        return PyBool_Check(value);
    }
    if (!Py_IS_TYPE(value, kind == KIND_ENUM ? (PyTypeObject *)objects->of : &PyLong_Type))
        return false;
    int overflow;
    int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    *bits = (uint64_t)number;
    if (overflow > 0 && (kind == KIND_UINT64 || kind == KIND_FIXED64)) {
        *bits = PyLong_AsUnsignedLongLong(value);
        if (!PyErr_Occurred()) return true;
        PyErr_Clear();
        return false;
    }
    if (overflow) return false;
    if (kind == KIND_SINT32 || kind == KIND_SINT64) *bits = *bits << 1 ^ (0 - (*bits >> 63));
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

PyObject *string_from_span(const uint8_t *p, size_t size) {
    if (size < 2 || !is_ascii(p, size)) /* whatever had to be valid was validated */
        return PyUnicode_DecodeUTF8((const char *)p, size, "surrogateescape");
    PyObject *text = PyUnicode_New(size, 127);
    if (text) memcpy(PyUnicode_1BYTE_DATA(text), p, size);
    return text;
}

/* The same few map keys recur in every node and Example. A kept one is also hashed only once. */
PyObject *key_from_span(State *state, const uint8_t *p, size_t size) {
    if (size > 64) return string_from_span(p, size);
    PyObject **kept = &state->recent_keys[hash_bytes(p, size) >> (64 - RECENT_KEY_BITS)];
    if (*kept && (size_t)PyUnicode_GET_LENGTH(*kept) == size &&
        !memcmp(PyUnicode_1BYTE_DATA(*kept), p, size))
        return Py_NewRef(*kept);
    PyObject *key = string_from_span(p, size);
    if (key && PyUnicode_IS_ASCII(key)) Py_XSETREF(*kept, Py_NewRef(key));
    return key;
}
