/* JSON and text to and from wire bytes. The module has no state: each call brings its tables.
 *
 * Each conversion takes `(tables, type, input, ...)`, and returns None where it gives up. */
#include "builder.h"

static const Type *type_of_call(PyObject *const *args, Py_ssize_t count, Py_ssize_t wanted) {
    if (count == wanted) return type_in(args[1]);
    return (void *)PyErr_Format(PyExc_TypeError, "expected %zd arguments", wanted);
}

static inline Text text_in(PyObject *bytes) {
    return (Text){(const uint8_t *)PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)};
}

static bool get_bytes(PyObject *bytes, Text *text) {
    if (!PyBytes_Check(bytes)) return PyErr_SetString(PyExc_TypeError, "expected bytes"), false;
    return *text = text_in(bytes), true;
}

/* A file's content comes with whether it lacks unknown fields of the message. */
static PyObject *written(Pass *pass, bool done) {
    pass_end(pass);
    PyObject *text = pass_result(pass, done);
    if (!text || !done || pass->product == TO_STR) return text;
    return Py_BuildValue("NO", text, pass->skipped_unknown ? Py_True : Py_False);
}

/* (tables, type, data, for_file, indent, defaults) */
static PyObject *to_json(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    const Type *type = type_of_call(args, count, 6);
    Text data;
    Pass pass;
    if (!type || !get_bytes(args[2], &data)) return NULL;
    JsonOptions options = {.defaults = args[5] == Py_True};
    if (args[4] != Py_None && !get_bytes(args[4], &options.indent)) return NULL;
    pass_begin(&pass, args[0], args[3] == Py_True ? TO_BYTES : TO_STR, data.size);
    pass.expected = data.size * 3 / 2;
    bool done = write_json(&pass, type, data, options);
    if (done && pass.product == TO_BYTES && (done = reserve(&pass, 1))) *pass.p++ = '\n';
    return written(&pass, done);
}

/* (tables, type, data, for_file) */
static PyObject *to_text(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    const Type *type = type_of_call(args, count, 4);
    Text data;
    Pass pass;
    if (!type || !get_bytes(args[2], &data)) return NULL;
    pass_begin(&pass, args[0], args[3] == Py_True ? TO_BYTES : TO_STR, data.size);
    pass.expected = data.size * 3;
    return written(&pass, write_text(&pass, type, data));
}

/* (tables, type, data, defaults). The value comes in a list, since it may be None itself. */
static PyObject *to_objects(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    const Type *type = type_of_call(args, count, 4);
    Text data;
    Pass pass;
    PyObject *list;
    if (!type || !get_bytes(args[2], &data) || !(list = PyList_New(0))) return NULL;
    pass_begin(&pass, args[0], TO_OBJECTS, data.size);
    bool done =
        write_objects(&pass, type, data, (JsonOptions){.defaults = args[3] == Py_True}, list);
    pass_end(&pass);
    if (done) return list;
    Py_DECREF(list);
    return pass_result(&pass, false);
}

/* (tables, type, str or bytes) */
static PyObject *read_input(PyObject *const *args, Py_ssize_t count,
                            bool (*read)(Pass *, const Type *, Text)) {
    const Type *type = type_of_call(args, count, 3);
    Text input;
    Pass pass;
    if (!type) return NULL;
    PyObject *text = args[2], *encoded = NULL;
    if (!PyUnicode_Check(text)) {
        if (!get_bytes(text, &input)) return NULL;
    } else if (PyUnicode_IS_COMPACT_ASCII(text)) {
        input = (Text){PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text)};
    } else { /* a surrogate passes here, and is then found not to be UTF-8 */
        if (!(encoded = PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass"))) return NULL;
        input = text_in(encoded);
    }
    pass_begin(&pass, args[0], TO_BYTES, input.size);
    bool done = read(&pass, type, input);
    pass_end(&pass);
    Py_XDECREF(encoded);
    return pass_result(&pass, done);
}

static PyObject *from_json(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    return read_input(args, count, read_json);
}

static PyObject *from_text(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    return read_input(args, count, read_text);
}

static bool write_line(Pass *pass, const Type *type, Text record) {
    if (!write_json(pass, type, record, (JsonOptions){0}) || pass->skipped_unknown) return false;
    return reserve(pass, 1) && (*pass->p++ = '\n');
}

static bool read_line(Pass *pass, const Type *type, Text line) {
    size_t start = position(pass);
    pass->out_of_order = false;
    return read_json(pass, type, line) && (!pass->out_of_order || rewrite(pass, type, start));
}

/* (tables, type, tuple of bytes, start, to_json). Converts items until it must give one up, and
 * returns all their output, with the position of each one's end as an array of `uint64_t`. */
static PyObject *convert_lines(PyObject *module, PyObject *args) {
    PyObject *tables, *capsule, *items;
    Py_ssize_t start;
    int to_json;
    const Type *type;
    if (!PyArg_ParseTuple(args, "OOO!np", &tables, &capsule, &PyTuple_Type, &items, &start,
                          &to_json) ||
        !(type = type_in(capsule)))
        return NULL;
    Pass pass;
    Stack ends = {0};
    uint64_t *end, size = 0;
    Py_ssize_t count = start < 0 ? 0 : PyTuple_GET_SIZE(items);
    pass_begin(&pass, tables, TO_BYTES, count - start > 16 ? SIZE_MAX : 0);
    pass.expected = 65536;
    for (Py_ssize_t i = start; i < count && PyBytes_CheckExact(PyTuple_GET_ITEM(items, i)); i++) {
        Text item = text_in(PyTuple_GET_ITEM(items, i));
        if (!(to_json ? write_line : read_line)(&pass, type, item) ||
            !(end = stack_push(&ends, sizeof *end)))
            break;
        *end = size = position(&pass);
    }
    pass.p = pass.start + size;
    pass_end(&pass);
    PyObject *result = pass_result(&pass, true);
    if (result)
        result = Py_BuildValue("Ny#", result, ends.used ? ends.data : pass.first, ends.used);
    free(ends.data);
    return result;
}

static int prepare(PyObject *module) {
    prepare_numbers(), prepare_base64(), prepare_escapes();
    return PyModule_AddIntMacro(module, SLACK);
}

#define FAST(function)                                                                             \
    { #function, (PyCFunction)(void (*)(void))function, METH_FASTCALL, NULL }

static PyMethodDef methods[] = {
    {"new_type", new_type, METH_NOARGS, NULL},
    {"fill_type", fill_type, METH_VARARGS, NULL},
    {"convert_lines", convert_lines, METH_VARARGS, NULL},
    FAST(to_json),
    FAST(to_text),
    FAST(to_objects),
    FAST(from_json),
    FAST(from_text),
    {NULL},
};
static PyModuleDef_Slot slots[] = {{Py_mod_exec, prepare}, {0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", .m_methods = methods,
                                 .m_slots = slots};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
