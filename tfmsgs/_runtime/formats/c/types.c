#include "types.h"

static const char CAPSULE[] = "tfmsgs.formats.Type";
static const char *const FORMS[FORM_COUNT] = {
    [FORM_PLAIN] = "plain",       [FORM_ENTRY] = "entry",         [FORM_ANY] = "any",
    [FORM_DURATION] = "duration", [FORM_TIMESTAMP] = "timestamp", [FORM_ONLY_FIELD] = "only field",
    [FORM_VALUE] = "value",       [FORM_NULL] = "null",           [FORM_RARE] = "rare"};

Type *type_in(PyObject *capsule) { return PyCapsule_GetPointer(capsule, CAPSULE); }

static void free_type(PyObject *capsule) {
    Type *type = type_in(capsule);
    free(type->members), free(type->json_names.slots), free(type->text_names.slots), free(type);
}

/* A type is made first and filled later, because types refer to each other in circles. */
PyObject *new_type(PyObject *module, PyObject *unused) {
    Type *type = calloc(1, sizeof *type);
    if (!type) return PyErr_NoMemory();
    type->form = FORM_RARE;
    PyObject *capsule = PyCapsule_New(type, CAPSULE, free_type);
    if (!capsule) free(type);
    return capsule;
}

static bool fill_member(Type *type, uint32_t index, PyObject *row) {
    Member *m = &type->members[index];
    PyObject *of;
    Py_ssize_t label_size, name_size;
    int repeated, is_map, packed, has_presence, has_default;
    if (!PyArg_ParseTuple(row, "Iy#y#UbOIppppp", &m->number, &m->label.data, &label_size,
                          &m->name.data, &name_size, &m->key, &m->kind, &of, &m->oneof, &repeated,
                          &is_map, &packed, &has_presence, &has_default) ||
        (of != Py_None && !(m->of = type_in(of))))
        return false;
    m->index = index;
    m->label.size = label_size - SLACK, m->name.size = name_size - SLACK;
    m->wire_type = m->kind ? kind_wire_type(m->kind) : UINT8_MAX;
    m->repeated = repeated, m->is_map = is_map, m->packed = packed;
    m->has_presence = has_presence, m->has_default = has_default;
    if (m->number < SMALL_NUMBERS) type->small[m->number] = m;
    return true;
}

static bool fill_names(const Type *type, Names *names, PyObject *indices) {
    for (names->mask = 1; names->mask < 4 * (size_t)PyDict_GET_SIZE(indices);)
        names->mask = 2 * names->mask + 1;
    if (!(names->slots = calloc(names->mask + 1, sizeof *names->slots))) return PyErr_NoMemory();
    PyObject *name, *index;
    for (Py_ssize_t position = 0, size; PyDict_Next(indices, &position, &name, &index);) {
        const uint8_t *data = (const uint8_t *)PyUnicode_AsUTF8AndSize(name, &size);
        if (!data) return false;
        const Member *member = &type->members[PyLong_AsSize_t(index)];
        *name_slot(names, data, size) = (struct Name){{data, size}, member};
    }
    return true;
}

PyObject *fill_type(PyObject *module, PyObject *args) {
    PyObject *capsule, *cls, *rows, *json_names, *text_names;
    const char *form;
    int closed;
    Type *type;
    if (!PyArg_ParseTuple(args, "OOspO!O!O!", &capsule, &cls, &form, &closed, &PyList_Type, &rows,
                          &PyDict_Type, &json_names, &PyDict_Type, &text_names) ||
        !(type = type_in(capsule)))
        return NULL;
    type->cls = cls, type->closed = closed, type->count = (uint32_t)PyList_GET_SIZE(rows);
    if (!(type->members = calloc(type->count + 1, sizeof(Member)))) return PyErr_NoMemory();
    for (uint32_t i = 0; i < type->count; i++)
        if (!fill_member(type, i, PyList_GET_ITEM(rows, i))) return NULL;
    if (!fill_names(type, &type->json_names, json_names) ||
        !fill_names(type, &type->text_names, text_names))
        return NULL;
    for (Form known = 0; known < FORM_COUNT; known++)
        if (!strcmp(form, FORMS[known])) return type->form = known, Py_NewRef(Py_None);
    return PyErr_Format(PyExc_ValueError, "there is no form %s", form);
}
