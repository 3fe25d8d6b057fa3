/* How messages are allocated and freed. They start untracked; see collector.c. */
#include "messages.h"

#define GC_HEAD (HAS_GIL ? sizeof(GcHead) : 0)

/* The bytes of a child that is likely to need more than one near slot, and more than the usual. */
#define FEW_BYTES 16
#define MANY_BYTES 64

/* A vacant slot is not looked at, so it needs no value. */
HOT Storage *emptied(Storage *self, Layout *layout) {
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

/* Without the GIL, only Python can allocate where its collector looks, and it counts each object
 * there. Freeing a spare block as one of them takes that count back. */
static inline Storage *uncounted(Storage *self) {
    PyObject *spare = self ? PyObject_Calloc(1, sizeof(PyObject)) : NULL;
    if (!spare) return self;
    Py_SET_TYPE(spare, Py_TYPE(self));
    PyObject_GC_Del(spare);
    self->marks = UNCOUNTED;
    return self;
}

/* The same, for a field of another message. Python starts a collection after so many allocations,
 * so a file of many small messages would start hundreds that can find nothing. A child is therefore
 * not counted. Garbage is still noticed: its roots, lists and dicts are. */
HOT Storage *allocate_uncounted(Layout *layout, int near_slots) {
    if (!layout->bare_class) return storage_new(layout->cls, layout);
    if (!HAS_GIL) return uncounted(storage_new(layout->cls, layout));
    char *block = PyObject_Malloc(GC_HEAD + STORAGE_SIZE(near_slots));
    if (!block) return (Storage *)PyErr_NoMemory();
    memset(block, 0, GC_HEAD);
    PyObject *object = PyObject_Init((PyObject *)(block + GC_HEAD), (PyTypeObject *)layout->cls);
    Storage *self = emptied((Storage *)object, layout);
    self->marks = UNCOUNTED;
    self->more_near_slots = (signed char)(near_slots - USUAL_NEAR_SLOTS);
    return self;
}

Storage *new_child(const Field *field) {
    return allocate_uncounted(child_layout(field), USUAL_NEAR_SLOTS);
}

/* Return a child that has these canonical bytes. An odd number of slots wastes no memory. */
Storage *read_child(const Field *field, PyObject *source, Span span, int height) {
    Layout *layout = child_layout(field);
    size_t size = span_size(span);
    int wanted = size < FEW_BYTES ? 1 : size < MANY_BYTES ? USUAL_NEAR_SLOTS : MOST_NEAR_SLOTS;
    Storage *self = allocate_uncounted(layout, Py_MIN(wanted, layout->most_objects | 1));
    if (self) set_data(self, source, span, height);
    return self;
}

int storage_traverse(Storage *self, visitproc visit, void *arg) {
    FOR_EACH_HELD (i, self) {
        const Field *field = &self->layout->table.fields[i];
        if (!is_mutable(field)) continue;
        PyObject *value = (PyObject *)peek_slot(self, field);
        Py_VISIT(value);
    }
    const Annex *annex = self->annex;
    PyObject *others[] = {self->dict, annex ? annex->unknown : NULL, annex ? annex->kept : NULL,
                          (PyObject *)Py_TYPE(self)};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        Py_VISIT(others[i]);
    return 0;
}

HOT void clear_slot(Slot *slot) {
    PyObject *value = *slot;
    if (!is_object(value)) return;
    *slot = NULL;
    release(value);
}

HOT void clear_objects(Storage *self) {
    /* From the last to the first, so that the allocator hands the memory out in order again. */
    for (int i = MOST_NEAR_SLOTS - 1; i >= 0; i--)
        if (self->tenants[i] != VACANT && self->tenants[i] != HOLDS_DATA)
            clear_slot(&self->near_slots[i]);
    Py_CLEAR(self->dict);
    Annex *annex = self->annex;
    if (!annex) return;
    FOR_EACH_HELD (i, self)
        clear_slot(&annex->slots[i]);
    clear_slot(&annex->unknown);
    clear_slot(&annex->kept);
}

int storage_clear(Storage *self) {
    clear_objects(self);
    return 0;
}

/* Ask for all that the near slots hold at once, so that the waits for memory overlap. */
HOT void fetch_for_freeing(const Storage *self) {
    fetch_predecessors(self);
    for (int i = 0; i < MOST_NEAR_SLOTS && self->tenants[i] != VACANT; i++) {
        const PyObject *value = self->near_slots[i];
        PREFETCH((uintptr_t)value - GC_HEAD);
        PREFETCH((uintptr_t)value - GC_HEAD + CACHE_LINE);
        fetch_predecessors(value);
    }
}

/* Leave no borrowed pointer to a message that is about to go. */
HOT void withdraw(Storage *self) {
    PyObject_GC_UnTrack(self);
    if (self->marks & WAITING) leave_nursery(self);
    if (self->marks & LENDER) forget_loans(self);
}

HOT void free_message(Storage *self) {
    PyTypeObject *cls = Py_TYPE(self);
    if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
    clear_objects(self);
    if (self->annex) PyMem_Free(self->annex);
    Py_XDECREF(self->source);
    if (self->marks & UNCOUNTED)
        PyObject_Free((char *)self - GC_HEAD);
    else
        cls->tp_free(self);
    Py_DECREF(cls);
}

/* Only subclasses hold fields, and their own deallocator guards against deep nesting. */
void storage_dealloc(Storage *self) {
    withdraw(self);
    free_message(self);
}

/* Return whether a `__del__` has given the message a new life. */
COLD bool survives_finalizer(Storage *self) {
    if (!PyObject_GC_IsTracked((PyObject *)self)) PyObject_GC_Track(self);
    return PyObject_CallFinalizerFromDealloc((PyObject *)self) < 0;
}

/* For a class that was taken over. The deallocator of a subclass ends here too. */
void message_dealloc(Storage *self) {
    if (Py_TYPE(self)->tp_finalize && survives_finalizer(self)) return;
    fetch_for_freeing(self);
    withdraw(self);
    if (!self->held && !self->annex) { /* it cannot nest, but through a dict */
        free_message(self);
        return;
    }
    Py_TRASHCAN_BEGIN(self, message_dealloc);
    free_message(self);
    Py_TRASHCAN_END;
}

static inline int slots_for_keywords(const Layout *layout) {
    enum { FEW_FIELDS = 2, MANY_OBJECTS = 16 };
    if (layout->most_fields <= FEW_FIELDS && layout->most_objects <= 1) return 1;
    return layout->most_objects < MANY_OBJECTS ? USUAL_NEAR_SLOTS : MOST_NEAR_SLOTS;
}

/* For the constructor, which mostly makes children too. To count a few is enough for garbage that
 * is all messages to be noticed. */
static PyObject *message_alloc(PyTypeObject *cls, Py_ssize_t items) {
    enum { COUNT_ONE_IN = 16 };
    Layout *layout = own_layout(cls);
    if (!layout) return PyType_GenericAlloc(cls, items);
    if (!HAS_GIL || !(layout->state->constructed++ % COUNT_ONE_IN))
        return (PyObject *)emptied(PyObject_GC_New(Storage, cls), layout);
    return (PyObject *)allocate_uncounted(layout, slots_for_keywords(layout));
}

static bool is_bare(PyObject *cls) {
    PyTypeObject *type = (PyTypeObject *)cls, *base = PyType_Check(cls) ? storage_base(type) : NULL;
    return base && base != type && type->tp_basicsize == base->tp_basicsize &&
           type->tp_dictoffset == base->tp_dictoffset &&
           type->tp_weaklistoffset == base->tp_weaklistoffset &&
           type->tp_alloc == PyType_GenericAlloc && !type->tp_cache;
}

/* Python's own way to make and free an object looks for all that a class statement can add. Where
 * a class adds nothing to Storage, ours takes its place. Subclasses inherit
 * none of this. Python keeps `tp_cache` alive, and has no use for it. */
void take_over_class(Layout *layout) {
    if (!is_bare(layout->cls)) return;
    PyTypeObject *type = (PyTypeObject *)layout->cls;
    layout->bare_class = layout->cls;
    type->tp_cache = Py_NewRef(layout);
    type->tp_dealloc = (destructor)message_dealloc;
    type->tp_alloc = message_alloc;
    if (HAS_GIL && type->tp_getattro == PyObject_GenericGetAttr)
        type->tp_getattro = (getattrofunc)message_getattro;
}
