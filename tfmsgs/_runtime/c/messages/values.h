/* Numbers and strings between their wire form and Python's.
 *
 * A value is clean if it is as `values.checked` leaves it. For a map, these functions take the
 * field for its values, and `key_field` for its keys. */
#ifndef TFMSGS_VALUES_H
#define TFMSGS_VALUES_H

#include "layout.h"

#include "../wire/floats.h"
#include "../wire/validate.h"

PRIVATE_BEGIN

PyObject *number_from_bits(const Field *field, uint64_t bits);
bool bits_from_integer(const Field *field, PyObject *value, uint64_t *bits);
PyObject *promote_int(const Field *field, PyObject *value);
PyObject *numbers_from_span(const Field *field, Span span);
PyObject *string_from_span(Span span);
PyObject *key_from_span(State *state, Span span);

/* For the bounds checks on bytes that were validated, which should never fail. */
static inline PyObject *lost(void) {
    return PyErr_Format(PyExc_SystemError, "a message's bytes changed after they were validated");
}

static inline PyObject *scalar_from_record(const Field *field, const WireRecord *record) {
    if (field->kind == KIND_STRING) return string_from_span(payload_of(record));
    if (field->kind == KIND_BYTES) return bytes_of_span(payload_of(record));
    return number_from_bits(field, record->value);
}

static inline PyObject *key_from_record(const Field *map, const WireRecord *record) {
    if (map->key_kind != KIND_STRING) return number_from_bits(key_field(map), record->value);
    return key_from_span(layout_of_table(map->entry)->state, payload_of(record));
}

/* Return the content of `bytes`, or of an ASCII `str`; NO_SPAN for anything else. */
HOT Span raw_text(uint8_t kind, PyObject *value) {
    if (kind == KIND_BYTES && PyBytes_CheckExact(value)) return span_of_bytes(value);
    if (kind == KIND_STRING && PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT_ASCII(value))
        return span_of(PyUnicode_DATA(value), PyUnicode_GET_LENGTH(value));
    return NO_SPAN;
}

/* Read an int of one digit without a call. */
HOT bool has_one_digit(PyObject *value, int64_t *number) {
#if PY_VERSION_HEX >= 0x030c0000
    if (!PyUnstable_Long_IsCompact((PyLongObject *)value)) return false;
    *number = PyUnstable_Long_CompactValue((PyLongObject *)value);
#else
    if (Py_SIZE(value) < -1 || Py_SIZE(value) > 1) return false;
    *number = Py_SIZE(value) ? Py_SIZE(value) * (int64_t)((PyLongObject *)value)->ob_digit[0] : 0;
#endif
    return true;
}

HOT bool is_small_int(PyObject *value, int64_t *number) {
    return PyLong_CheckExact(value) && has_one_digit(value, number);
}

static inline uint64_t with_one_nan(uint8_t kind, uint64_t bits) {
    if (kind == KIND_FLOAT) return one_nan32((uint32_t)bits);
    return kind == KIND_DOUBLE ? one_nan64(bits) : bits;
}

/* Return false, with no error set, unless the value is clean. */
HOT bool bits_from_number(const Field *field, PyObject *value, uint64_t *bits) {
    uint8_t kind = field->kind;
    int64_t small;
    if (kind <= KIND_INT64 && is_small_int(value, &small)) {
        *bits = (uint64_t)small;
        return true;
    }
    if (kind != KIND_FLOAT && kind != KIND_DOUBLE) return bits_from_integer(field, value, bits);
    if (!PyFloat_CheckExact(value)) return false;
    double number = PyFloat_AS_DOUBLE(value);
    *bits = kind == KIND_FLOAT ? narrow(number) : bits_of_double(number);
    return true;
}

/* The same, if reading those bits gives the value back. A float field keeps 0.1 unrounded. */
HOT bool exact_bits_from_number(const Field *field, PyObject *value, uint64_t *bits) {
    if (!bits_from_number(field, value, bits)) return false;
    return field->kind != KIND_FLOAT ||
           bits_of_double(widen((uint32_t)*bits)) == bits_of_double(PyFloat_AS_DOUBLE(value));
}

PRIVATE_END

#endif
