/* Storage: where a message keeps its fields, and the rules of presence and oneofs. */
#include "messages.h"

/* Return a message that is absent until something is put in it. */
Storage *storage_new(PyObject *cls, Layout *layout) {
    Storage *self = (Storage *)((PyTypeObject *)cls)->tp_alloc((PyTypeObject *)cls, 0);
    if (self) self->layout = layout;
    return self;
}

bool ensure_slots(Storage *self) {
    if (self->slots) return true;
    self->slots = PyMem_Calloc(self->layout->table.count, sizeof(PyObject *));
    return self->slots || PyErr_NoMemory();
}

/* Move `run` on to the records of the next field in `data`, starting from `run->end`.
 * After the last field, return NULL and leave `run` on the unknown fields. */
const Field *next_run(const Storage *self, Span *run) {
    const uint8_t *p = run->start = run->end, *end = self->data + self->size;
    WireRecord record;
    const Field *field = NULL;
    if (p < end && (p = wire_record(p, end, &record)))
        field = table_find(&self->layout->table, record.number);
    run->end = field ? p : end;
    if (field && is_container(field))
        while ((p = wire_record(p, end, &record)) && record.number == field->number)
            run->end = p;
    return field;
}

/* Return the records of a field in `data`; an empty span if it has none. */
Span unread_run(const Storage *self, const Field *field) {
    Span run = {self->data, self->data};
    const Field *found = NULL;
    if (self->size)
        while ((found = next_run(self, &run)) && found < field) {}
    return found == field ? run : (Span){NULL, NULL};
}

Span unknown_run(const Storage *self) {
    Span run = {self->data, self->data};
    if (self->size)
        while (next_run(self, &run)) {}
    return run;
}

PyObject *unknown_fields(const Storage *self) {
    if (!self->unknown) {
        Span run = unknown_run(self);
        return PyBytes_FromStringAndSize((const char *)run.start, run.end - run.start);
    }
    PyObject *store = Py_NewRef(self->unknown), *bytes = PyObject_Bytes(store);
    Py_DECREF(store);
    return bytes;
}

bool set_unknown_fields(Storage *self, PyObject *data) {
    PyObject *unknown = PyBytes_Check(data) || PyByteArray_Check(data)
                            ? PyByteArray_FromObject(data)
                            : Py_NewRef(data);
    self->marks |= EDITED;
    if (unknown) Py_XSETREF(self->unknown, unknown);
    return unknown != NULL;
}

/* Set a slot that holds no object. Takes the reference to any value but ABSENT. */
void fill_slot(Storage *self, const Field *field, PyObject *value) {
    self->slots[field->index] = value;
    if (value != ABSENT) self->held |= field_bit(field);
}

static inline void release(PyObject *slot) {
    if (slot != ABSENT) Py_XDECREF(slot);
}

/* Return what a field's slot holds, which may be ABSENT, after building it on first touch. */
PyObject *slot_value(Storage *self, const Field *field) {
    if (!ensure_slots(self)) return NULL;
    PyObject **slot = &self->slots[field->index];
    if (!*slot) {
        Span run = unread_run(self, field);
        PyObject *value = run.start ? read_run(self, field, run) : ABSENT;
        if (!value) return NULL;
        if (*slot)
            release(value); /* another thread came first */
        else
            fill_slot(self, field, value);
    }
    return Py_NewRef(*slot);
}

/* Return a field's list, dict or sub-message, which appears if it was absent. */
PyObject *mutable_value(Storage *self, const Field *field) {
    PyObject *value = slot_value(self, field);
    if (value != ABSENT) return value;
    Py_DECREF(value);
    FieldObjects *objects = objects_of(self->layout, field);
    value = field->repeated   ? PyList_New(0)
            : field->key_kind ? PyDict_New()
                              : (PyObject *)storage_new(objects->of, layout_of_table(field->child));
    if (!value) return NULL;
    PyObject *now = self->slots[field->index];
    if (now && now != ABSENT)
        Py_SETREF(value, Py_NewRef(now)); /* another thread came first */
    else if (!field->oneof)
        fill_slot(self, field, Py_NewRef(value));
    else if (!put(self, field, value))
        Py_CLEAR(value);
    return value;
}

/* Store a clean value, in place of any other member of its oneof; or store ABSENT. */
bool put(Storage *self, const Field *field, PyObject *value) {
    if (!ensure_slots(self)) return false;
    PyObject *old = self->slots[field->index], *rival = NULL;
    self->marks |= EDITED;
    fill_slot(self, field, value == ABSENT ? value : Py_NewRef(value));
    if (field->oneof && value != ABSENT)
        for (const Field *other = field->next_member; other != field; other = other->next_member) {
            PyObject **slot = &self->slots[other->index];
            if (*slot == ABSENT || (!*slot && !self->size)) continue;
            if (*slot) rival = *slot;
            *slot = ABSENT;
        }
    /* Last, because freeing them can run any code. */
    release(old);
    release(rival);
    return true;
}

/* Find the member that is set in the oneof of `member`, or NULL. */
bool chosen_member(Storage *self, const Field *member, const Field **chosen) {
    const Field *field = member;
    if (!member->oneof) {
        *chosen = NULL;
        return true;
    }
    bool unread = !self->slots;
    if (self->slots) do {
            PyObject *value = self->slots[field->index];
            if (value && value != ABSENT) {
                *chosen = field;
                return true;
            }
            unread |= !value;
        } while ((field = field->next_member) != member);
    *chosen = NULL;
    if (!unread || !self->size) return true;

    Span run = {self->data, self->data};
    while ((field = next_run(self, &run)) && field->oneof != member->oneof) {}
    if (field && !(self->slots && self->slots[field->index])) *chosen = field;
    if (run.start - self->data < 256) return true;
    /* The search was long: leave its answer in the slots. */
    if (!ensure_slots(self)) return false;
    field = member;
    do {
        PyObject **slot = &self->slots[field->index];
        if (!*slot && field != *chosen) *slot = ABSENT;
    } while ((field = field->next_member) != member);
    PyObject *value = slot_value(self, *chosen ? *chosen : member);
    Py_XDECREF(value);
    return value != NULL;
}

static inline bool is_present(const Storage *self, int depth) {
    return self->constructed || is_filled(self, depth);
}

/* Whether a field whose slot holds this value is present. The caller holds the value. */
bool counts(const Field *field, PyObject *value, int depth) {
    if (value == ABSENT) return false;
    if (field->repeated) return PyList_GET_SIZE(value) > 0;
    if (field->key_kind) return PyDict_GET_SIZE(value) > 0;
    if (field->kind == KIND_MESSAGE) return field->optional || is_present((Storage *)value, depth);
    if (field->has_presence) return true;
    if (field->kind == KIND_STRING) return PyUnicode_GET_LENGTH(value) > 0;
    if (field->kind == KIND_BYTES) return PyBytes_GET_SIZE(value) > 0;
    if (field->kind == KIND_ENUM) return PyLong_AsLong(value) != 0;
    uint64_t bits;
    return !bits_from_number(field->kind, value, field, NULL, &bits) || bits;
}

bool is_filled(const Storage *self, int depth) {
    if (self->written || self->size || depth > MAX_DEPTH) return true;
    FOR_EACH_HELD (i, self) {
        PyObject *value = Py_XNewRef(self->slots[i]);
        bool present = value && counts(&self->layout->table.fields[i], value, depth + 1);
        Py_XDECREF(value);
        if (present) return true;
    }
    if (!self->unknown) return false;
    PyObject *unknown = Py_NewRef(self->unknown);
    int filled = PyObject_IsTrue(unknown);
    if (filled < 0) PyErr_Clear(); /* writing the message reports it */
    Py_DECREF(unknown);
    return filled != 0;
}

static int storage_traverse(Storage *self, visitproc visit, void *arg) {
    FOR_EACH_HELD (i, self)
        Py_VISIT(self->slots[i]);
    Py_VISIT(self->dict);
    Py_VISIT(self->unknown);
    Py_VISIT(self->plain);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static int storage_clear(Storage *self) {
    FOR_EACH_HELD (i, self) {
        PyObject *value = self->slots[i];
        self->slots[i] = NULL;
        release(value);
    }
    Py_CLEAR(self->dict);
    Py_CLEAR(self->unknown);
    Py_CLEAR(self->plain);
    return 0;
}

/* Only subclasses hold fields, and their own deallocator guards against deep nesting. */
void storage_dealloc(Storage *self) {
    PyTypeObject *cls = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
    storage_clear(self);
    PyMem_Free(self->slots);
    Py_XDECREF(self->source);
    cls->tp_free(self);
    Py_DECREF(cls);
}

static int storage_bool(Storage *self) {
    return ensure_layout(self) ? is_present(self, 0) : -1;
}

static Py_ssize_t storage_length(Storage *self) {
    PyObject *size = encode(self, SIZE_ONLY);
    Py_ssize_t length = size ? PyLong_AsSsize_t(size) : -1;
    Py_XDECREF(size);
    return length;
}

static PyObject *storage_bytes(Storage *self, PyObject *unused) {
    return encode(self, 0);
}

static PyObject *storage_serialize(Storage *self, PyObject *const *args, Py_ssize_t count,
                                   PyObject *keywords) {
    if (count || (keywords && !is_only_keyword(keywords, "deterministic")))
        return PyErr_Format(PyExc_TypeError,
                            "SerializeToString() takes only the keyword 'deterministic'");
    int deterministic = keywords ? PyObject_IsTrue(args[0]) : 0;
    return deterministic < 0 ? NULL : encode(self, deterministic ? SORT_MAPS : 0);
}

static PyMethodDef storage_methods[] = {
    {"__bytes__", (PyCFunction)storage_bytes, METH_NOARGS, "Return the binary format."},
    {"__deepcopy__", (PyCFunction)storage_deepcopy, METH_O, NULL},
    {"SerializeToString", (PyCFunction)(void (*)(void))storage_serialize,
     METH_FASTCALL | METH_KEYWORDS,
     "SerializeToString($self, /, *, deterministic=False)\n--\n\n"
     "Return `bytes(self)`; with `deterministic`, maps are sorted by key."},
    {NULL},
};

static PyMemberDef storage_members[] = {
    {"__dictoffset__", T_PYSSIZET, offsetof(Storage, dict), READONLY},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Storage, weak_references), READONLY},
    {NULL},
};

static PyGetSetDef storage_getset[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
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

PyType_Spec storage_spec = {MODULE_NAME ".Storage", sizeof(Storage), 0,
                            TYPE_FLAGS | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, storage_slots};
