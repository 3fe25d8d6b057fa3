/* What the bulk loops share.
 *
 * They read only the plain form of a message that real writers produce. Anything else, damage
 * included, is UNUSUAL and left to the Python twin, which alone decides what it means. */
#ifndef TFMSGS_LOOPS_H
#define TFMSGS_LOOPS_H

#include "../extension.h"
#include "../wire/floats.h"
#include "../wire/schema.h"
#include "../wire/utf8.h"

#include "crc32c.h"

#define LENGTH_SIZE 8
#define HEADER_SIZE 12 /* of a record: its length and the checksum of that */
#define FOOTER_SIZE 4  /* the checksum of its data */
#define MAX_RECORD_SIZE INT32_MAX
#define WORTH_RELEASING_THE_GIL (256 * 1024)

/* The field numbers of the oneof in Feature, as in columns.Kind. */
enum { NO_KIND, BYTES_LIST, FLOAT_LIST, INT64_LIST };

PRIVATE_BEGIN

typedef enum { DONE, UNUSUAL, FAILED /* with a Python exception set */ } Outcome;

/* If the next field has this one-byte tag of WIRE_BYTES and is whole, move it into `payload`. */
static inline bool take_bytes(Span *span, int number, Span *payload) {
    if (span->start == span->end || *span->start != TAG(number, WIRE_BYTES)) return false;
    WireRecord record;
    const uint8_t *next = wire_record(span->start, span->end, &record);
    if (!next) return false;
    *payload = (Span){record.payload, next};
    span->start = next;
    return true;
}

/* The same for a number. */
static inline bool take_number(Span *span, int number, int wire_type, uint64_t *value) {
    if (span->start == span->end || *span->start != TAG(number, wire_type)) return false;
    const uint8_t *next = wire_number(span->start + 1, span->end, (uint32_t)wire_type, value);
    if (next) span->start = next;
    return next != NULL;
}

/* Point `span` at a record in a list. The list must be one that only the caller has. */
static inline Outcome record_at(PyObject *records, Py_ssize_t index, Span *span) {
    PyObject *record = PyList_GetItem(records, index);
    char *bytes;
    Py_ssize_t size;
    if (!record || PyBytes_AsStringAndSize(record, &bytes, &size) < 0) return FAILED;
    *span = (Span){(const uint8_t *)bytes, (const uint8_t *)bytes + size};
    return DONE;
}

static inline Outcome decode_text(Span span, PyObject **text) {
    *text = PyUnicode_DecodeUTF8((const char *)span.start, (Py_ssize_t)span_size(span), NULL);
    if (*text) return DONE;
    if (!PyErr_ExceptionMatches(PyExc_UnicodeDecodeError)) return FAILED;
    PyErr_Clear();
    return UNUSUAL;
}

/* Look up a number in a dict. `number` stays as it is if the key is absent. */
static inline Outcome look_up(PyObject *dict, PyObject *key, Py_ssize_t *number) {
    PyObject *found = PyDict_GetItemWithError(dict, key);
    if (found) *number = PyLong_AsSsize_t(found);
    return PyErr_Occurred() ? FAILED : DONE;
}

/* Files store a checksum rotated and offset, so that data may itself hold checksums. */
#define MASK_ROTATION 15
#define MASK_DELTA 0xa282ead8u

static inline uint32_t masked_checksum(const uint8_t *p, size_t size) {
    uint32_t crc = crc32c_extend(0, p, size);
    return (crc >> MASK_ROTATION | crc << (32 - MASK_ROTATION)) + MASK_DELTA;
}

/* Read from an array of int64, which need not be aligned. */
static inline int64_t int64_at(const Py_buffer *array, Py_ssize_t index) {
    int64_t value;
    memcpy(&value, (const char *)array->buf + sizeof value * index, sizeof value);
    return value;
}

static inline bool append_int64(PyObject *bytearray, int64_t value) {
    Py_ssize_t size = PyByteArray_GET_SIZE(bytearray);
    if (PyByteArray_Resize(bytearray, size + sizeof value) < 0) return false;
    memcpy(PyByteArray_AS_STRING(bytearray) + size, &value, sizeof value);
    return true;
}

typedef PyObject *Loop(PyObject *module, PyObject *args);
Loop split_records, record_ends, read_records_at;
Loop example_columns, example_tallies, context_columns, list_columns, encode_examples;
PyObject *add_scalars(PyObject *module, PyObject *args);

PRIVATE_END

#endif
