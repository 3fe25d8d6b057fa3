/* Storage: the base class of messages. */
#include "messages.h"

static int storage_bool(Storage *self) {
    return ensure_layout(self) ? is_present(self, 0) : -1;
}

static Py_ssize_t storage_length(Storage *self) {
    PyObject *size = encode(self, SIZE_ONLY);
    Py_ssize_t length = size ? PyLong_AsSsize_t(size) : -1;
    Py_XDECREF(size);
    return length;
}

static PyMemberDef storage_members[] = {
    {"__dictoffset__", T_PYSSIZET, offsetof(Storage, dict), READONLY},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Storage, weak_references), READONLY},
    {NULL},
};

static PyObject *get_dict(Storage *self, void *unused) {
    track(self);
    return PyObject_GenericGetDict((PyObject *)self, NULL);
}

static PyObject *get_kept(Storage *self, void *unused) {
    PyObject *kept = self->annex ? keep(pin_slot(self, &self->annex->kept)) : NULL;
    if (kept && PyDict_Check(kept)) return kept;
    Py_XDECREF(kept); /* a value that was read */
    Py_RETURN_NONE;
}

static int assign_kept(Storage *self, PyObject *value, void *unused) {
    track(self);
    return ensure_layout(self) && set_kept(self, value == Py_None ? NULL : value) ? 0 : -1;
}

static PyGetSetDef storage_getset[] = {
    {"__dict__", (getter)get_dict, PyObject_GenericSetDict},
    {"_tfmsgs_kept", (getter)get_kept, (setter)assign_kept},
    {NULL},
};

/* There is no `tp_new`, so `object.__new__` can make a message. */
static PyType_Slot storage_slots[] = {
    {Py_tp_init, storage_init},
    {Py_tp_getattro, PyObject_GenericGetAttr}, /* before betterproto's, which is 40 times slower */
    {Py_tp_setattro, storage_setattro},
    {Py_tp_richcompare, storage_richcompare},
    {Py_tp_traverse, storage_traverse},
    {Py_tp_clear, storage_clear},
    {Py_tp_dealloc, storage_dealloc},
    {Py_nb_bool, storage_bool},
    {Py_mp_length, storage_length},
    {Py_tp_methods, storage_methods},
    {Py_tp_members, storage_members},
    {Py_tp_getset, storage_getset},
    {0},
};

PyType_Spec storage_spec = {MODULE_NAME ".Storage", STORAGE_SIZE(USUAL_NEAR_SLOTS), 0,
                            TYPE_FLAGS | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, storage_slots};
