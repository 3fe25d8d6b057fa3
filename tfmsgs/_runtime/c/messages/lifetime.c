/* How messages are allocated and freed. They start untracked; see collector.c. */
#include "messages.h"

/* What lies before each object of a type that the collector knows, where there is a GIL. */
#define GC_HEAD (2 * sizeof(uintptr_t))

static inline Storage *emptied(Storage *self, Layout *layout) {
    if (!self) return NULL;
    fetch_successors(self);
    memset((char *)self + sizeof(PyObject), 0, sizeof(Storage) - sizeof(PyObject));
    self->layout = layout;
    return self;
}

/* Return a message that is absent until something is put in it. */
Storage *storage_new(PyObject *cls, Layout *layout) {
    PyTypeObject *type = (PyTypeObject *)cls;
    if (cls == layout->bare_class) return emptied(PyObject_GC_New(Storage, type), layout);
    Storage *self = (Storage *)type->tp_alloc(type, 0);
    if (self) self->layout = layout;
    return self;
}

/* The same, for a field of another message. Python starts a collection after so many allocations,
 * so a file of many small messages would start hundreds that can find nothing. A child is therefore
 * not counted. Garbage is still noticed: its roots, lists and dicts are. */
Storage *new_child(const Field *field) {
    Layout *layout = child_layout(field);
#if HAS_GIL
    if (layout->bare_class) {
        char *block = PyObject_Malloc(GC_HEAD + sizeof(Storage));
        if (!block) return (Storage *)PyErr_NoMemory();
        memset(block, 0, GC_HEAD);
        PyObject *object = PyObject_Init((PyObject *)(block + GC_HEAD), child_class(field));
        Storage *self = emptied((Storage *)object, layout);
        self->marks = UNCOUNTED;
        return self;
    }
#endif
    return storage_new(layout->cls, layout);
}

int storage_traverse(Storage *self, visitproc visit, void *arg) {
    FOR_EACH_HELD (i, self) {
        if (!is_mutable(&self->layout->table.fields[i])) continue;
        PyObject *value = self->slots[i];
        Py_VISIT(value);
    }
    PyObject *others[] = {self->dict, self->unknown, self->kept, (PyObject *)Py_TYPE(self)};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        Py_VISIT(others[i]);
    return 0;
}

static inline void clear_slot(Slot *slot) {
    PyObject *value = *slot;
    if (!value || value == ABSENT) return;
    *slot = NULL;
    release(value);
}

int storage_clear(Storage *self) {
    FOR_EACH_HELD (i, self)
        clear_slot(&self->slots[i]);
    Py_CLEAR(self->dict);
    clear_slot(&self->unknown);
    clear_slot(&self->kept);
    return 0;
}

/* Ask for all that the slots hold at once, so that the waits for memory overlap. */
static inline void fetch_for_freeing(const Storage *self) {
    fetch_predecessors(self->slots);
    PREFETCH(&self->slots[self->layout->table.count]);
    FOR_EACH_HELD (i, self) {
        const PyObject *value = self->slots[i];
        PREFETCH(value);
        fetch_predecessors(value);
    }
}

/* Only subclasses hold fields, and their own deallocator guards against deep nesting. */
void storage_dealloc(Storage *self) {
    PyTypeObject *cls = Py_TYPE(self);
    fetch_predecessors(self);
    if (self->slots) fetch_for_freeing(self);
    PyObject_GC_UnTrack(self);
    if (self->marks & WAITING) leave_nursery(self);
    if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
    storage_clear(self);
    if (self->slots) PyMem_Free(self->slots);
    Py_XDECREF(self->source);
    if (self->marks & UNCOUNTED)
        PyObject_Free((char *)self - GC_HEAD);
    else
        cls->tp_free(self);
    Py_DECREF(cls);
}
