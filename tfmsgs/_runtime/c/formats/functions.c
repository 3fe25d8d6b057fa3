/* JSON and text to and from wire bytes.
 *
 * Each conversion takes `(tables, layout, input, ...)`, and returns None where it gives up. */
#include "builder.h"

#define FEW_LINES 16 /* too few to let go of the GIL */
#define EXPECTED_OF_LINES 65536

const Table *table_of_call(PyObject *module, PyObject *const *args, Py_ssize_t count,
                           Py_ssize_t wanted) {
    if (count != wanted)
        return (void *)PyErr_Format(PyExc_TypeError, "expected %zd arguments", wanted);
    Layout *layout = layout_argument(module, args[1]);
    return layout ? &layout->table : NULL;
}

static bool get_bytes(PyObject *bytes, Span *text) {
    if (!PyBytes_Check(bytes)) {
        PyErr_SetString(PyExc_TypeError, "expected bytes");
        return false;
    }
    *text = span_of_bytes(bytes);
    return true;
}

/* A file's content comes with whether it lacks unknown fields of the message. */
static PyObject *written(Pass *pass, bool done) {
    pass_end(pass);
    PyObject *text = pass_result(pass, done);
    if (!text || !done || pass->product == TO_STR) return text;
    return Py_BuildValue("NO", text, pass->skipped_unknown ? Py_True : Py_False);
}

/* (tables, layout, data, for_file, indent, defaults, has_own_casing) */
static PyObject *to_json(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    const Table *table = table_of_call(module, args, count, 7);
    Span data;
    Pass pass;
    if (!table || !get_bytes(args[2], &data)) return NULL;
    JsonOptions options = {.defaults = args[5] == Py_True};
    if (args[4] != Py_None && !get_bytes(args[4], &options.indent)) return NULL;
    pass_begin(&pass, args[0], args[3] == Py_True ? TO_BYTES : TO_STR, span_size(data));
    pass.expected = span_size(data) * 3 / 2;
    pass.has_own_casing = args[6] == Py_True;
    bool done = write_json(&pass, table, data, options);
    if (done && pass.product == TO_BYTES) done = add_character(&pass, '\n');
    return written(&pass, done);
}

/* (tables, layout, data, for_file) */
static PyObject *to_text(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    const Table *table = table_of_call(module, args, count, 4);
    Span data;
    Pass pass;
    if (!table || !get_bytes(args[2], &data)) return NULL;
    pass_begin(&pass, args[0], args[3] == Py_True ? TO_BYTES : TO_STR, span_size(data));
    pass.expected = span_size(data) * 3;
    return written(&pass, write_text(&pass, table, data));
}

/* (tables, layout, data, defaults, has_own_casing). The value comes in a list, since it may be None
 * itself. */
static PyObject *to_objects(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    const Table *table = table_of_call(module, args, count, 5);
    Span data;
    Pass pass;
    PyObject *list;
    if (!table || !get_bytes(args[2], &data) || !(list = PyList_New(0))) return NULL;
    pass_begin(&pass, args[0], TO_OBJECTS, span_size(data));
    pass.has_own_casing = args[4] == Py_True;
    bool done =
        write_objects(&pass, table, data, (JsonOptions){.defaults = args[3] == Py_True}, list);
    pass_end(&pass);
    if (done) return list;
    Py_DECREF(list);
    return pass_result(&pass, false);
}

/* (tables, layout, str or bytes) */
static PyObject *read_input(PyObject *module, PyObject *const *args, Py_ssize_t count,
                            bool (*read)(Pass *, const Table *, Span)) {
    const Table *table = table_of_call(module, args, count, 3);
    Span input;
    Pass pass;
    if (!table) return NULL;
    PyObject *text = args[2], *encoded = NULL;
    if (!PyUnicode_Check(text)) {
        if (!get_bytes(text, &input)) return NULL;
    } else if (PyUnicode_IS_COMPACT_ASCII(text)) {
        input = span_of(PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text));
    } else { /* a surrogate passes here, and is then found not to be UTF-8 */
        if (!(encoded = PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass"))) return NULL;
        input = span_of_bytes(encoded);
    }
    pass_begin(&pass, args[0], TO_BYTES, span_size(input));
    bool done = read(&pass, table, input);
    pass_end(&pass);
    Py_XDECREF(encoded);
    return pass_result(&pass, done);
}

static PyObject *from_json(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    return read_input(module, args, count, read_json);
}

static PyObject *from_text(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    return read_input(module, args, count, read_text);
}

static bool write_line(Pass *pass, const Table *table, Span record) {
    if (!write_json(pass, table, record, (JsonOptions){0}) || pass->skipped_unknown) return false;
    return add_character(pass, '\n');
}

static bool read_line(Pass *pass, const Table *table, Span line) {
    size_t start = position(pass);
    pass->out_of_order = false;
    return read_json(pass, table, line) && (!pass->out_of_order || rewrite(pass, table, start));
}

/* (tables, layout, tuple of bytes, start, to_json). Converts items until it must give one up, and
 * returns all their output, with the position of each one's end as an array of `uint64_t`. */
static PyObject *convert_lines(PyObject *module, PyObject *args) {
    PyObject *tables, *given, *items;
    Py_ssize_t start;
    int to_json;
    if (!PyArg_ParseTuple(args, "OOO!np", &tables, &given, &PyTuple_Type, &items, &start, &to_json))
        return NULL;
    const Layout *layout = layout_argument(module, given);
    if (!layout) return NULL;
    const Table *table = &layout->table;
    Pass pass;
    Stack ends = {0};
    uint64_t *end, size = 0;
    Py_ssize_t count = start < 0 ? 0 : PyTuple_GET_SIZE(items);
    pass_begin(&pass, tables, TO_BYTES, count - start > FEW_LINES ? SIZE_MAX : 0);
    pass.expected = EXPECTED_OF_LINES;
    for (Py_ssize_t i = start; i < count && PyBytes_CheckExact(PyTuple_GET_ITEM(items, i)); i++) {
        Span item = span_of_bytes(PyTuple_GET_ITEM(items, i));
        if (!(to_json ? write_line : read_line)(&pass, table, item) ||
            !(end = stack_push(&ends, sizeof *end)))
            break;
        size = position(&pass);
        *end = size;
    }
    pass.p = pass.start + size;
    pass_end(&pass);
    PyObject *result = pass_result(&pass, true);
    if (result)
        result = Py_BuildValue("Ny#", result, ends.used ? ends.data : pass.first, ends.used);
    free(ends.data);
    return result;
}

PyMethodDef format_functions[] = {
    {"new_spellings", new_spellings, METH_O, NULL},
    {"set_names", set_names, METH_VARARGS, NULL},
    {"convert_lines", convert_lines, METH_VARARGS, NULL},
    {"to_json", AS_METHOD(to_json), METH_FASTCALL, NULL},
    {"to_text", AS_METHOD(to_text), METH_FASTCALL, NULL},
    {"to_objects", AS_METHOD(to_objects), METH_FASTCALL, NULL},
    {"from_json", AS_METHOD(from_json), METH_FASTCALL, NULL},
    {"from_text", AS_METHOD(from_text), METH_FASTCALL, NULL},
    {NULL},
};
