#include "names.h"

static const char CAPSULE[] = MODULE_NAME ".Spellings";
static const char *const FORMS[FORM_COUNT] = {
    [FORM_PLAIN] = "plain",       [FORM_ENTRY] = "entry",         [FORM_ANY] = "any",
    [FORM_DURATION] = "duration", [FORM_TIMESTAMP] = "timestamp", [FORM_ONLY_FIELD] = "only field",
    [FORM_VALUE] = "value",       [FORM_NULL] = "null",           [FORM_RARE] = "rare"};

const Spelling *spellings_in(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, CAPSULE);
}

static void free_spellings(PyObject *capsule) {
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
    PyMem_Free(PyCapsule_GetPointer(capsule, CAPSULE));
}

static Span copy_text(uint8_t **room, PyObject *bytes) {
    Span text = span_of_bytes(bytes);
    Span copy = span_of(memcpy(*room, text.start, span_size(text)), span_size(text));
    *room += span_size(text);
    return copy;
}

/* Return an array of Spelling in a capsule, given a tuple of (label, name, key). */
PyObject *new_spellings(PyObject *module, PyObject *rows) {
    if (!PyTuple_Check(rows)) return PyErr_Format(PyExc_TypeError, "expected a tuple");
    Py_ssize_t count = PyTuple_GET_SIZE(rows);
    size_t size = count * sizeof(Spelling) + SLACK;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *label, *name, *key;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(rows, i), "SSU", &label, &name, &key)) return NULL;
        size += PyBytes_GET_SIZE(label) + PyBytes_GET_SIZE(name);
    }
    Spelling *spellings = PyMem_Calloc(size, 1);
    if (!spellings) return PyErr_NoMemory();
    uint8_t *room = (uint8_t *)(spellings + count);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *row = PyTuple_GET_ITEM(rows, i);
        spellings[i].label = copy_text(&room, PyTuple_GET_ITEM(row, 0));
        spellings[i].name = copy_text(&room, PyTuple_GET_ITEM(row, 1));
        spellings[i].key = PyTuple_GET_ITEM(row, 2);
    }
    PyObject *capsule = PyCapsule_New(spellings, CAPSULE, free_spellings);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(rows));
    else
        PyMem_Free(spellings);
    return capsule;
}

static bool fill_index(const Table *table, NameIndex *index, PyObject *positions) {
    enum { SLOTS_PER_NAME = 4 };
    index->mask = 1;
    while (index->mask < SLOTS_PER_NAME * (size_t)PyDict_GET_SIZE(positions))
        index->mask = 2 * index->mask + 1;
    index->slots = PyMem_Calloc(index->mask + 1, sizeof(Name));
    if (!index->slots) return PyErr_NoMemory() != NULL;
    PyObject *name, *position;
    for (Py_ssize_t next = 0, size; PyDict_Next(positions, &next, &name, &position);) {
        const uint8_t *text = (const uint8_t *)PyUnicode_AsUTF8AndSize(name, &size);
        if (!text) return false;
        const Field *field = &table->fields[PyLong_AsSize_t(position)];
        *name_slot(index, text, size) = (Name){span_of(text, size), field};
    }
    return true;
}

/* (layout, form, spellings, positions by JSON name, positions by text name). Like the layout, all
 * of these are kept for good. */
PyObject *set_names(PyObject *module, PyObject *args) {
    PyObject *given, *capsule, *json, *text;
    const char *form_name;
    if (!PyArg_ParseTuple(args, "OsOO!O!", &given, &form_name, &capsule, &PyDict_Type, &json,
                          &PyDict_Type, &text))
        return NULL;
    Layout *layout = layout_argument(module, given);
    const Spelling *spellings = layout ? spellings_in(capsule) : NULL;
    if (!spellings) return NULL;
    Table *table = &layout->table;
    if (table->names) Py_RETURN_NONE; /* a pass may be reading them */
    uint8_t form = 0;
    while (form < FORM_COUNT && strcmp(form_name, FORMS[form]))
        form++;
    if (form == FORM_COUNT) return PyErr_Format(PyExc_ValueError, "there is no form %s", form_name);
    Names *names = PyMem_Calloc(1, sizeof(Names));
    if (!names) return PyErr_NoMemory();
    if (!fill_index(table, &names->json, json) || !fill_index(table, &names->text, text))
        return NULL;
    Py_INCREF(args);
    for (uint32_t i = 0; i < table->count; i++)
        table->fields[i].spelling = &spellings[i];
    table->names = names;
    table->form = form;
    Py_RETURN_NONE;
}
