/* From a buffer for each field to one level of many messages: `join` of wire_columns.py.
 *
 * A table may come from anywhere, so each position is checked as it is read. */
#include "arrow_buffers.h"

typedef struct {
    unsigned int number, wire_type;
    int packed;
    Py_buffer starts, stops, items, strings;
    uint64_t count; /* of items */
} Column;

HOT uint64_t number_at(const Py_buffer *numbers, uint64_t index) {
    uint64_t number;
    memcpy(&number, (const uint8_t *)numbers->buf + index * sizeof number, sizeof number);
    return number;
}

static bool out_of_bounds(void) {
    return bad_argument("the table is damaged: an offset lies outside its column");
}

HOT bool add_varint(Growing *output, uint64_t value) {
    uint8_t *p = room_for(output, WIRE_MAX_VARINT);
    if (p) output->used += (size_t)(wire_put_varint(p, value) - p);
    return p != NULL;
}

HOT bool add_tag(Growing *output, const Column *column, uint32_t wire_type) {
    return add_varint(output, (uint64_t)column->number << 3 | wire_type);
}

HOT bool add_numbers(Growing *output, const Column *column, uint64_t start, uint64_t stop) {
    size_t size = fixed_size(column->wire_type);
    if (size) {
        const uint8_t *first = (const uint8_t *)column->items.buf + start * size;
        return append(output, first, (size_t)(stop - start) * size);
    }
    for (uint64_t i = start; i < stop; i++)
        if (!add_varint(output, number_at(&column->items, i))) return false;
    return true;
}

static bool add_packed(Growing *output, const Column *column, uint64_t start, uint64_t stop) {
    uint64_t size = (stop - start) * fixed_size(column->wire_type);
    if (column->wire_type == WIRE_VARINT)
        for (uint64_t i = start; i < stop; i++)
            size += wire_varint_size(number_at(&column->items, i));
    return add_tag(output, column, WIRE_BYTES) && add_varint(output, size) &&
           add_numbers(output, column, start, stop);
}

HOT bool add_record(Growing *output, const Column *column, uint64_t index) {
    if (column->number && !add_tag(output, column, column->wire_type)) return false;
    if (column->wire_type != WIRE_BYTES && column->wire_type != WIRE_GROUP)
        return add_numbers(output, column, index, index + 1);
    uint64_t start = number_at(&column->items, index);
    uint64_t stop = number_at(&column->items, index + 1);
    if (start > stop || stop > (uint64_t)column->strings.len) return out_of_bounds();
    bool has_size = column->number && column->wire_type == WIRE_BYTES;
    if (has_size && !add_varint(output, stop - start)) return false;
    if (start < stop &&
        !append(output, (const uint8_t *)column->strings.buf + start, (size_t)(stop - start)))
        return false;
    return column->wire_type != WIRE_GROUP || add_tag(output, column, WIRE_END_GROUP);
}

static bool add_row(Growing *output, const Column *columns, Py_ssize_t count, uint64_t row) {
    for (const Column *column = columns; column < columns + count; column++) {
        uint64_t start = number_at(&column->starts, row);
        uint64_t stop = number_at(&column->stops, row);
        if (start == stop) continue;
        if (start > stop || stop > column->count) return out_of_bounds();
        if (column->packed) {
            if (!add_packed(output, column, start, stop)) return false;
            continue;
        }
        for (uint64_t i = start; i < stop; i++)
            if (!add_record(output, column, i)) return false;
    }
    return true;
}

/* Count a column's items, and check that it has every row. */
static bool measure(Column *column, Py_ssize_t rows) {
    size_t size = fixed_size(column->wire_type);
    bool is_number = size || column->wire_type == WIRE_VARINT;
    if (!is_number && column->wire_type != WIRE_BYTES && column->wire_type != WIRE_GROUP)
        return bad_argument("there is no such wire type");
    if (column->packed && !is_number) return bad_argument("only numbers are packed");
    column->count = (size_t)column->items.len / (size ? size : sizeof(uint64_t));
    if (!is_number && column->count) column->count--; /* strings have one more offset */
    Py_ssize_t given = Py_MIN(column->starts.len, column->stops.len) / (Py_ssize_t)sizeof(int64_t);
    return given >= rows || bad_argument("a column is too short");
}

static PyObject *join_rows(const Column *columns, Py_ssize_t count, Py_ssize_t rows) {
    Growing offsets = {0};
    Growing output = {0};
    int64_t offset = 0;
    bool done = append(&offsets, &offset, sizeof offset);
    for (Py_ssize_t row = 0; done && row < rows; row++) {
        done = add_row(&output, columns, count, (uint64_t)row);
        offset = (int64_t)output.used;
        done = done && append(&offsets, &offset, sizeof offset);
    }
    PyObject *first = done ? finished(&offsets) : NULL;
    PyObject *second = first ? finished(&output) : NULL;
    PyObject *result = second ? PyTuple_Pack(2, first, second) : NULL;
    Py_XDECREF(first);
    Py_XDECREF(second);
    Py_XDECREF(offsets.owner);
    Py_XDECREF(output.owner);
    return result;
}

static PyObject *join_columns(PyObject *module, PyObject *args) {
    Py_ssize_t rows;
    PyObject *fields;
    if (!PyArg_ParseTuple(args, "nO!", &rows, &PyTuple_Type, &fields)) return NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(fields);
    Column *columns = PyMem_Calloc((size_t)count + 1, sizeof(Column));
    if (!columns) return PyErr_NoMemory();
    Py_ssize_t held = 0;
    bool done = true;
    while (done && held < count) {
        Column *column = &columns[held];
        done = PyArg_ParseTuple(PyTuple_GET_ITEM(fields, held), "IIpy*y*y*y*", &column->number,
                                &column->wire_type, &column->packed, &column->starts,
                                &column->stops, &column->items, &column->strings);
        held += done;
        done = done && measure(column, rows);
    }
    PyObject *result = done ? join_rows(columns, count, rows) : NULL;
    for (Column *column = columns; column < columns + held; column++) {
        PyBuffer_Release(&column->starts);
        PyBuffer_Release(&column->stops);
        PyBuffer_Release(&column->items);
        PyBuffer_Release(&column->strings);
    }
    PyMem_Free(columns);
    return result;
}

PyMethodDef arrow_join_functions[] = {
    {"join_columns", join_columns, METH_VARARGS, NULL},
    {NULL},
};
