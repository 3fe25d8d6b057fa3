/* From one level of many messages to a buffer for each field: `split` of wire_columns.py. */
#include "arrow_buffers.h"

#define SMALL_NUMBER_LIMIT 256

typedef struct {
    unsigned int number, wire_type;
    int packed, copied;
    int32_t count;
    size_t rows; /* that have their place in `firsts` */
    Growing firsts, items, strings;
} Column;

typedef struct {
    const uint8_t *data;
    Column *columns;
    Py_ssize_t count;
    Column *small[SMALL_NUMBER_LIMIT]; /* by field number */
} Splitter;

static bool damaged(void) {
    return bad_argument("the messages are not valid");
}

HOT Column *column_numbered(const Splitter *splitter, uint32_t number) {
    if (number < SMALL_NUMBER_LIMIT) return splitter->small[number];
    for (Py_ssize_t i = splitter->count; i--;)
        if (splitter->columns[i].number == number) return &splitter->columns[i];
    return NULL;
}

/* Note that the rows before `stop` that have no items yet start at the next one. */
HOT bool start_rows(Column *column, size_t stop) {
    size_t size = (stop - column->rows) * sizeof(int32_t);
    int32_t *firsts = (int32_t *)room_for(&column->firsts, size);
    if (!firsts) return false;
    for (size_t i = 0; i < stop - column->rows; i++)
        firsts[i] = column->count;
    column->firsts.used += size;
    column->rows = stop;
    return true;
}

static bool add_numbers(Column *column, const uint8_t *p, const uint8_t *end) {
    size_t size = fixed_size(column->wire_type);
    if (size) {
        column->count += (int32_t)((size_t)(end - p) / size);
        return (size_t)(end - p) % size ? damaged() : append(&column->items, p, (size_t)(end - p));
    }
    while (p < end) {
        uint64_t value;
        p = wire_varint(p, end, &value);
        if (!p) return damaged();
        if (!append(&column->items, &value, sizeof value)) return false;
        column->count++;
    }
    return true;
}

HOT bool add_payload(Column *column, const uint8_t *data, const uint8_t *p, const uint8_t *end) {
    int32_t bounds[2] = {(int32_t)(p - data), (int32_t)(end - data)};
    if (!column->copied) {
        column->count++;
        return append(&column->items, bounds, sizeof bounds);
    }
    int32_t offset = 0;
    if (!column->count++ && !append(&column->items, &offset, sizeof offset)) return false;
    if (!append(&column->strings, p, (size_t)(end - p))) return false;
    offset = (int32_t)column->strings.used;
    return append(&column->items, &offset, sizeof offset);
}

/* Given what follows a group's opening tag, return its end, and find where its closing tag is. */
static const uint8_t *end_of_group(const uint8_t *p, const uint8_t *end, const uint8_t **closing) {
    for (size_t open = 1; p && open;) {
        WireRecord record = {0};
        *closing = p;
        p = wire_record(p, end, &record);
        if (record.wire_type == WIRE_GROUP) open++;
        if (record.wire_type == WIRE_END_GROUP) open--;
    }
    return p;
}

/* Returns false after an error, and with none for a record that is not wanted. */
static bool split_row(Splitter *splitter, size_t row, const uint8_t *p, const uint8_t *end) {
    while (p < end) {
        WireRecord record;
        p = wire_record(p, end, &record);
        if (!p) return damaged();
        Column *column = column_numbered(splitter, record.number);
        if (!column || record.wire_type != (column->packed ? WIRE_BYTES : column->wire_type))
            return false;
        if (column->rows <= row && !start_rows(column, row + 1)) return false;
        const uint8_t *stop = p;
        if (record.wire_type == WIRE_GROUP) p = end_of_group(p, end, &stop);
        if (!p) return damaged();
        bool is_payload = column->wire_type == WIRE_BYTES || column->wire_type == WIRE_GROUP;
        if (is_payload ? !add_payload(column, splitter->data, record.payload, stop)
                       : !add_numbers(column, record.payload, stop))
            return false;
    }
    return true;
}

static bool split_rows(Splitter *splitter, Py_ssize_t size, const Py_buffer *spans, size_t rows) {
    int32_t last = 0;
    for (size_t row = 0; row < rows; row++) {
        int32_t bounds[2];
        memcpy(bounds, (const uint8_t *)spans->buf + row * sizeof bounds, sizeof bounds);
        if (bounds[0] == bounds[1]) continue;
        /* Spans never overlap, so 32 bits hold every count. */
        if (bounds[0] < last || bounds[1] < bounds[0] || bounds[1] > size)
            return bad_argument("the spans must follow one another in the data");
        last = bounds[1];
        if (!split_row(splitter, row, splitter->data + bounds[0], splitter->data + bounds[1]))
            return false;
    }
    return true;
}

static PyObject *found_in(Column *column, size_t rows) {
    if (!column->rows) return Py_NewRef(Py_None);
    if (!start_rows(column, rows + 1)) return NULL;
    PyObject *firsts = finished(&column->firsts);
    PyObject *items = firsts ? finished(&column->items) : NULL;
    PyObject *strings = items ? finished(&column->strings) : NULL;
    PyObject *found = strings ? PyTuple_Pack(3, firsts, items, strings) : NULL;
    Py_XDECREF(firsts);
    Py_XDECREF(items);
    Py_XDECREF(strings);
    return found;
}

static PyObject *split_all(Splitter *splitter, PyObject *data, const Py_buffer *spans,
                           PyObject *fields) {
    size_t rows = (size_t)spans->len / (2 * sizeof(int32_t));
    for (Py_ssize_t i = 0; i < splitter->count; i++) {
        Column *column = &splitter->columns[i];
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(fields, i), "IIpp", &column->number,
                              &column->wire_type, &column->packed, &column->copied))
            return NULL;
        if (column->number < SMALL_NUMBER_LIMIT) splitter->small[column->number] = column;
    }
    if (!split_rows(splitter, PyBytes_GET_SIZE(data), spans, rows))
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    PyObject *list = PyList_New(0);
    for (Py_ssize_t i = 0; list && i < splitter->count; i++) {
        PyObject *found = found_in(&splitter->columns[i], rows);
        if (!found || PyList_Append(list, found) < 0) Py_CLEAR(list);
        Py_XDECREF(found);
    }
    return list;
}

static PyObject *split_columns(PyObject *module, PyObject *args) {
    PyObject *data;
    PyObject *fields;
    Py_buffer spans;
    if (!PyArg_ParseTuple(args, "Sy*O!", &data, &spans, &PyTuple_Type, &fields)) return NULL;
    Splitter splitter = {.data = span_of_bytes(data).start, .count = PyTuple_GET_SIZE(fields)};
    splitter.columns = PyMem_Calloc((size_t)splitter.count + 1, sizeof(Column));
    PyObject *result =
        splitter.columns ? split_all(&splitter, data, &spans, fields) : PyErr_NoMemory();
    for (Py_ssize_t i = 0; splitter.columns && i < splitter.count; i++) {
        Py_XDECREF(splitter.columns[i].firsts.owner);
        Py_XDECREF(splitter.columns[i].items.owner);
        Py_XDECREF(splitter.columns[i].strings.owner);
    }
    PyMem_Free(splitter.columns);
    PyBuffer_Release(&spans);
    return result;
}

PyMethodDef arrow_split_functions[] = {
    {"split_columns", split_columns, METH_VARARGS, NULL},
    {NULL},
};
