/* The numbers and strings that a dict usually holds. Only exact types are taken, so none of this
 * runs Python code. Each function returns false to give up, with no error set. */
#ifndef TFMSGS_DICT_SCALARS_H
#define TFMSGS_DICT_SCALARS_H

#include "../formats/builder.h"
#include "../messages/messages.h"

#include <math.h>

/* A NUL follows the text. */
HOT bool get_ascii(PyObject *value, Span *text) {
    *text = raw_text(KIND_STRING, value);
    return text->start != NULL;
}

HOT bool get_utf8(PyObject *value, Span *text) {
    if (get_ascii(value, text)) return true;
    if (!PyUnicode_CheckExact(value)) return false;
    Py_ssize_t size;
    const char *data = PyUnicode_AsUTF8AndSize(value, &size);
    if (data)
        *text = span_of(data, (size_t)size);
    else
        PyErr_Clear();
    return data != NULL;
}

static inline bool is_word(Span text, const char *word) {
    return span_size(text) == strlen(word) && !memcmp(text.start, word, span_size(text));
}

HOT const Field *field_named(const Table *table, PyObject *name) {
    Span text;
    if (!get_ascii(name, &text)) return NULL;
    return name_slot(&table->names->json, text.start, span_size(text))->field;
}

static inline bool is_real(uint8_t kind) {
    return kind == KIND_FLOAT || kind == KIND_DOUBLE;
}

static inline bool get_double(PyObject *value, double *number) {
    if (PyFloat_CheckExact(value)) {
        *number = PyFloat_AS_DOUBLE(value);
        return true;
    }
    if (!PyLong_CheckExact(value)) return false;
    *number = PyLong_AsDouble(value);
    if (*number != -1 || !PyErr_Occurred()) return true;
    PyErr_Clear();
    return false;
}

/* Give the bits of a float or an int. `*is_rounded` is set if they read as another number. */
static inline bool get_real(uint8_t kind, PyObject *value, uint64_t *bits, bool *is_rounded) {
    double number;
    if (!get_double(value, &number)) return false;
    uint64_t wide = bits_of_double(number);
    *bits = kind == KIND_FLOAT ? narrow(number) : wide;
    if (kind == KIND_DOUBLE || bits_of_double(widen((uint32_t)*bits)) == wide) return true;
    *is_rounded = true;
    return isfinite(widen((uint32_t)*bits)); /* out of range, or an unusual NaN */
}

/* Read what ProtoJSON puts in quotes: any number, and a bool that is a map's key. */
static inline bool get_quoted(uint8_t kind, Span text, bool is_key, uint64_t *bits) {
    if (kind == KIND_BOOL) {
        *bits = is_word(text, "true");
        return is_key && (*bits || is_word(text, "false"));
    }
    if (!is_real(kind)) return scan_integer(text.start, kind, bits) == text.end;
    if (is_word(text, "NaN"))
        *bits = nan_bits(kind);
    else if (is_word(text, "Infinity") || is_word(text, "-Infinity"))
        *bits = infinity_bits(kind, *text.start == '-');
    else
        return scan_real(text.start, kind, bits) == text.end;
    return true;
}

/* Read a member of an enum, its name, or its number. */
static inline bool get_member(const Field *field, PyObject *value, uint64_t *bits) {
    if (PyUnicode_CheckExact(value)) {
        const Field *member = field_named(field->child, value);
        if (member) *bits = (uint64_t)(int32_t)member->number;
        return member != NULL;
    }
    PyTypeObject *cls = (PyTypeObject *)layout_of_table(field->child)->cls;
    if (!PyLong_CheckExact(value) && !Py_IS_TYPE(value, cls)) return false;
    int overflow;
    int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    *bits = (uint64_t)number;
    return !overflow && number == (int32_t)number && field_admits(field, *bits);
}

#endif
