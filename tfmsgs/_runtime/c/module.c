/* The extension module: its state, its types, and the functions of each folder. */
#include "extension.h"

#include "files/crc32c.h"
#include "formats/pass.h"
#include "messages/messages.h"

/* Python takes our numbers by name, so that no table there depends on their order. */
static PyObject *constants(void) {
    // clang-format off
#define C(name) {#name, name}
    static const struct {
        const char *name;
        int value;
    } table[] = {
        C(KIND_NONE), C(KIND_INT32), C(KIND_INT64), C(KIND_UINT32), C(KIND_UINT64), C(KIND_SINT32),
        C(KIND_SINT64), C(KIND_BOOL), C(KIND_ENUM), C(KIND_FIXED32), C(KIND_SFIXED32),
        C(KIND_FLOAT), C(KIND_FIXED64), C(KIND_SFIXED64), C(KIND_DOUBLE), C(KIND_STRING),
        C(KIND_BYTES), C(KIND_MESSAGE),
        C(MALFORMED), C(BAD_UTF8), C(BAD_PACKED), C(BAD_GROUP), C(TOO_DEEP), C(TOO_LARGE),
        C(MAX_DEPTH), C(MAX_SIZE),
    };
    // clang-format on
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < sizeof table / sizeof *table; i++) {
        PyObject *value = PyLong_FromLong(table[i].value);
        if (!value || PyDict_SetItemString(dict, table[i].name, value) < 0) Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}

static int add_types(PyObject *module, State *state) {
    PyType_Spec *specs[] = {&layout_spec, &storage_spec, &field_accessor_spec,
                            &oneof_accessor_spec};
    for (size_t i = 0; i < sizeof specs / sizeof *specs; i++) {
        PyObject *type = PyType_FromModuleAndSpec(module, specs[i], NULL);
        if (specs[i] == &layout_spec) state->layout_type = Py_XNewRef(type);
        int status = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
        Py_XDECREF(type);
        if (status < 0) return -1;
    }
    return 0;
}

static int module_exec(PyObject *module) {
    PyMethodDef *functions[] = {message_functions,     format_functions,      file_functions,
                                dict_reader_functions, dict_writer_functions, arrow_split_functions,
                                arrow_join_functions};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (PyModule_AddFunctions(module, functions[i]) < 0) return -1;
    State *state = PyModule_GetState(module);
    state->layout_name = PyUnicode_InternFromString("_tfmsgs_layout");
    if (!state->layout_name || add_types(module, state) < 0) return -1;
    PyObject *numbers = constants();
    int status = PyModule_AddObjectRef(module, "CONSTANTS", numbers);
    Py_XDECREF(numbers);
    return status;
}

static int module_traverse(PyObject *module, visitproc visit, void *arg) {
    PyObject **objects = PyModule_GetState(module);
    for (size_t i = 0; i < offsetof(State, nursery) / sizeof *objects; i++)
        Py_VISIT(objects[i]);
    return 0;
}

static int module_clear(PyObject *module) {
    PyObject **objects = PyModule_GetState(module);
    for (size_t i = 0; i < offsetof(State, nursery) / sizeof *objects; i++)
        Py_CLEAR(objects[i]);
    return 0;
}

static void module_free(void *module) {
    close_nursery(&((State *)PyModule_GetState(module))->nursery);
    module_clear(module);
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, module_exec},
#ifdef Py_mod_multiple_interpreters
    {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED},
#endif
#ifdef Py_mod_gil
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = MODULE_NAME,         .m_size = sizeof(State),
    .m_slots = slots,      .m_traverse = module_traverse, .m_clear = module_clear,
    .m_free = module_free,
};

PyMODINIT_FUNC PyInit__native(void) {
    /* The constant tables serve every import, and another's threads may be reading them. */
    static bool is_prepared;
    if (!is_prepared) {
        crc32c_prepare();
        prepare_numbers();
        prepare_base64();
        prepare_escapes();
    }
    is_prepared = true;
    return PyModuleDef_Init(&definition);
}
