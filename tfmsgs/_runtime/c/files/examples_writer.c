/* Columns to framed Examples. Twin of encoding.python_encode_examples. */
#include "loops.h"

#define HEAD_ROOM 48
#define LONGEST_RUN (1 << 30)

/* Each list of an Example has its items in this field, as have Example and Features. */
#define ITEMS 1

/* An encoding.Column, and what the row in hand takes of it. */
typedef struct {
    Py_buffer key, numbers, offsets, present;
    PyObject *strings;
    int kind;
    Py_ssize_t count;
    int64_t first, stop;                 /* its values; `first` is -1 for a null */
    size_t packed, list, feature, entry; /* the sizes of the fields around them */
    /* All that came before its values last time, which depends on `list` alone; or a size of 0. */
    uint8_t head[HEAD_ROOM];
    size_t head_size;
} Column;

static inline size_t field_size(size_t payload) {
    return payload < VARINT_MORE ? 2 + payload : 1 + wire_varint_size(payload) + payload;
}

static inline uint8_t *open_field(uint8_t *p, int number, size_t payload) {
    *p = (uint8_t)TAG(number, WIRE_BYTES);
    p[1] = (uint8_t)payload;
    return payload < VARINT_MORE ? p + 2 : wire_put_varint(p + 1, payload);
}

static uint8_t *put_field(uint8_t *p, int number, const void *payload, size_t size) {
    return (uint8_t *)memcpy(open_field(p, number, size), payload, size) + size;
}

static bool open_column(Column *c, PyObject *parts, Py_ssize_t rows) {
    PyObject *values;
    if (!PyArg_Parse(parts, "(y*iOy*y*)", &c->key, &c->kind, &values, &c->offsets, &c->present))
        return false;
    if (c->kind == FLOAT_LIST || c->kind == INT64_LIST) {
        if (PyObject_GetBuffer(values, &c->numbers, PyBUF_SIMPLE) < 0) return false;
        c->count = c->numbers.len / (c->kind == FLOAT_LIST ? sizeof(float) : sizeof(int64_t));
    } else if (c->kind == BYTES_LIST) {
        c->strings = Py_NewRef(values);
        c->count = PyList_Size(values);
        if (c->count < 0) return false;
    }
    if (c->offsets.len / (Py_ssize_t)sizeof(int64_t) > rows && c->present.len >= rows) return true;
    PyErr_SetString(PyExc_ValueError, "a column has too few rows");
    return false;
}

/* A row is measured and then written, and another thread may change the caller's data between. */
static void raise_changed(void) {
    PyErr_SetString(PyExc_RuntimeError, "a column changed while it was being written");
}

/* Return a column's string, pinned; or raise. */
static inline PyObject *pin_string(const Column *c, int64_t index) {
    PyObject *item = pin_item(c->strings, (Py_ssize_t)index);
    if (item && PyBytes_Check(item)) return item;
    if (item)
        PyErr_SetString(PyExc_TypeError, "a column of strings holds something else");
    else
        raise_changed();
    unpin(item);
    return NULL;
}

/* Add a column's part of a row to `size`. `slack` allows for numbers that a thread changes. */
static bool measure(Column *c, Py_ssize_t row, size_t *size, size_t *slack) {
    c->first = -1;
    if (!((const char *)c->present.buf)[row]) return true;
    c->first = int64_at(&c->offsets, row);
    c->stop = int64_at(&c->offsets, row + 1);
    if (c->first < 0 || c->first > c->stop || c->stop > c->count) {
        PyErr_SetString(PyExc_ValueError, "a row lies outside its values");
        return false;
    }
    c->packed = c->kind == FLOAT_LIST ? sizeof(float) * (size_t)(c->stop - c->first) : 0;
    for (int64_t i = c->first; c->kind == INT64_LIST && i < c->stop; i++, *slack += WIRE_MAX_VARINT)
        c->packed += wire_varint_size((uint64_t)int64_at(&c->numbers, i));
    size_t list = c->packed ? field_size(c->packed) : 0;
    for (int64_t i = c->first; c->kind == BYTES_LIST && i < c->stop; i++) {
        PyObject *item = pin_string(c, i);
        if (!item) return false;
        list += field_size((size_t)PyBytes_GET_SIZE(item));
        unpin(item);
    }
    if (list != c->list || !c->head_size) {
        c->list = list;
        c->head_size = 0;
        c->feature = c->kind ? field_size(list) : 0;
        c->entry = field_size((size_t)c->key.len) + field_size(c->feature);
    }
    *size += field_size(c->entry);
    return true;
}

static uint8_t *put_head(uint8_t *restrict p, Column *restrict c) {
    if (c->head_size) return (uint8_t *)memcpy(p, c->head, HEAD_ROOM) + c->head_size;
    const uint8_t *start = p;
    p = put_field(open_field(p, ITEMS, c->entry), ENTRY_KEY, c->key.buf, (size_t)c->key.len);
    p = open_field(p, ENTRY_VALUE, c->feature);
    if (c->kind) p = open_field(p, c->kind, c->list);
    if (c->packed) p = open_field(p, ITEMS, c->packed);
    if (p - start <= HEAD_ROOM) {
        memcpy(c->head, start, HEAD_ROOM);
        c->head_size = p - start;
    }
    return p;
}

static uint8_t *put_strings(uint8_t *p, const Column *c) {
    size_t left = c->list;
    for (int64_t i = c->first; i < c->stop; i++) {
        PyObject *item = pin_string(c, i);
        if (!item) return NULL;
        size_t size = (size_t)PyBytes_GET_SIZE(item);
        bool fits = field_size(size) <= left;
        if (fits) p = put_field(p, ITEMS, PyBytes_AS_STRING(item), size);
        unpin(item);
        if (!fits) return NULL;
        left -= field_size(size);
    }
    return left ? NULL : p;
}

/* Return NULL if the values no longer have the size that was measured. */
static uint8_t *put_entry(uint8_t *restrict p, Column *restrict c) {
    p = put_head(p, c);
    if (c->kind == BYTES_LIST) return put_strings(p, c);
    if (!c->packed) return p;
    if (c->kind == FLOAT_LIST)
        return put_span(
            p, span_of((const char *)c->numbers.buf + sizeof(float) * c->first, c->packed));
    const uint8_t *end = p + c->packed;
    for (int64_t i = c->first; i < c->stop; i++)
        p = wire_put_varint(p, (uint64_t)int64_at(&c->numbers, i));
    return p == end ? p : NULL;
}

/* Append one framed Example to `out`, of which `used` bytes are taken. */
static Outcome add_row(Column *columns, Column *end, Py_ssize_t row, PyObject *out, size_t *used) {
    size_t features = 0, slack = HEADER_SIZE + FOOTER_SIZE + HEAD_ROOM;
    for (Column *c = columns; c < end; c++)
        if (!measure(c, row, &features, &slack)) return FAILED;
    size_t size = field_size(features), needed = *used + size + slack;
    if (size > MAX_RECORD_SIZE) return UNUSUAL;
    if (needed > (size_t)PyByteArray_GET_SIZE(out) &&
        PyByteArray_Resize(out, (Py_ssize_t)(needed + *used)) < 0)
        return FAILED;
    uint8_t *header = (uint8_t *)PyByteArray_AS_STRING(out) + *used, *data = header + HEADER_SIZE;
    uint8_t *p = open_field(data, ITEMS, features);
    for (Column *c = columns; p && c < end; c++)
        if (c->first >= 0) p = put_entry(p, c);
    if (!p) {
        raise_changed();
        return FAILED;
    }
    wire_put_number(header, WIRE_FIXED64, size);
    wire_put_number(header + LENGTH_SIZE, WIRE_FIXED32, masked_checksum(header, LENGTH_SIZE));
    wire_put_number(data + size, WIRE_FIXED32, masked_checksum(data, size));
    *used += HEADER_SIZE + size + FOOTER_SIZE;
    return DONE;
}

PyObject *encode_examples(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given;
    Py_ssize_t row, stop, enough;
    if (!PyArg_ParseTuple(args, "O!nnn:encode_examples", &PyTuple_Type, &given, &row, &stop,
                          &enough))
        return NULL;
    enough = Py_MIN(enough, LONGEST_RUN);
    Column *columns = PyMem_Calloc((size_t)PyTuple_GET_SIZE(given) + 1, sizeof(Column));
    if (!columns) return PyErr_NoMemory();
    Column *end = columns + PyTuple_GET_SIZE(given);
    PyObject *out = PyByteArray_FromStringAndSize(NULL, enough + enough / 8);
    Outcome outcome = out ? DONE : FAILED;
    for (Column *c = columns; outcome == DONE && c < end; c++)
        if (!open_column(c, PyTuple_GET_ITEM(given, c - columns), stop)) outcome = FAILED;
    size_t used = 0;
    for (; outcome == DONE && 0 <= row && row < stop && used < (size_t)enough; row++)
        if ((outcome = add_row(columns, end, row, out, &used)) != DONE) break;
    for (Column *c = columns; c < end; c++) {
        Py_buffer *buffers[] = {&c->key, &c->numbers, &c->offsets, &c->present};
        for (int i = 0; i < 4; i++)
            PyBuffer_Release(buffers[i]);
        Py_XDECREF(c->strings);
    }
    PyMem_Free(columns);
    if (outcome == FAILED || PyByteArray_Resize(out, (Py_ssize_t)used) < 0) Py_CLEAR(out);
    return out ? Py_BuildValue("Nn", out, row) : NULL;
}
