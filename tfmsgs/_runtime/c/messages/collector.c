/* What Python's collector is shown, and when.
 *
 * It would take longer to walk the objects of a large message than to read them, and it would find
 * nothing: fields form a tree. So a message of scalars is never tracked. One with children waits
 * in the nursery, hidden as its lists and dicts are, until the next full collection or until the
 * nursery is full. A message that holds itself is freed that much later.
 *
 * Attributes of a program's own do make ordinary cycles, so the first one closes the nursery for
 * good. Without the GIL there is none, since threads would wait for each other there. */
#include "messages.h"

#define FIRST_ROOM 1024
#define MOST_ROOM (1 << PLACE_BITS)

/* A copy of an untracked dict would be untracked for good. So a dict stays tracked, but in a ring
 * of its own, as if `gc.freeze` had moved it. The collector of Python 3.14 is left alone. */
#define HIDES_DICTS (PY_VERSION_HEX < 0x030e0000)

static inline void hide_container(PyObject *value) {
    if (PyList_CheckExact(value)) {
        PyObject_GC_UnTrack(value);
    } else if (HIDES_DICTS && PyDict_CheckExact(value) && PyObject_GC_IsTracked(value)) {
        PyObject_GC_UnTrack(value);
        GcHead *head = (GcHead *)value - 1;
        head->next = (uintptr_t)head;
        head->previous |= (uintptr_t)head; /* beside its flags */
    }
}

void show_container(PyObject *value) {
    if (PyList_CheckExact(value)) {
        if (!PyObject_GC_IsTracked(value)) PyObject_GC_Track(value);
    } else if (HAS_GIL && HIDES_DICTS && PyDict_CheckExact(value)) {
        GcHead *head = (GcHead *)value - 1;
        if (head->next != (uintptr_t)head) return;
        PyObject_GC_UnTrack(value);
        PyObject_GC_Track(value);
    }
}

static void track_with_containers(Storage *self) {
    self->marks &= ~WAITING;
    if (!Py_REFCNT(self)) return; /* it is being freed */
    track(self);
    FOR_EACH_HELD (i, self) {
        const Field *field = &self->layout->table.fields[i];
        PyObject *value = is_container(field) ? (PyObject *)peek_slot(self, field) : NULL;
        if (value) show_container(value);
    }
}

static void empty_nursery(Nursery *nursery) {
    for (size_t i = 0; i < nursery->used; i++)
        if (nursery->messages[i]) track_with_containers(nursery->messages[i]);
    nursery->used = nursery->count = 0;
}

void close_nursery(Nursery *nursery) {
    if (!HAS_GIL) return;
    empty_nursery(nursery);
    PyMem_Free(nursery->messages);
    *nursery = (Nursery){.is_closed = true};
}

static void close_gaps(Nursery *nursery) {
    size_t used = 0;
    for (size_t i = 0; i < nursery->used; i++) {
        Storage *message = nursery->messages[i];
        if (!message) continue;
        message->place = (uint32_t)used;
        nursery->messages[used++] = message;
    }
    nursery->used = used;
}

COLD bool make_room(Nursery *nursery) {
    if (nursery->is_closed) return false;
    if (nursery->count < nursery->room / 2) {
        close_gaps(nursery);
    } else if (nursery->room >= MOST_ROOM) {
        empty_nursery(nursery);
    } else {
        size_t room = Py_MAX(2 * nursery->room, FIRST_ROOM);
        Storage **messages = PyMem_Realloc(nursery->messages, room * sizeof *messages);
        if (!messages) return false;
        nursery->messages = messages;
        nursery->room = room;
    }
    return true;
}

static inline bool enter_nursery(Storage *self) {
    Nursery *nursery = &self->layout->state->nursery;
    if (nursery->used == nursery->room && !make_room(nursery)) return false;
    self->place = (uint32_t)nursery->used;
    nursery->messages[nursery->used++] = self;
    nursery->count++;
    self->marks |= WAITING;
    return true;
}

void leave_nursery(Storage *self) {
    Nursery *nursery = &self->layout->state->nursery;
    nursery->messages[self->place] = NULL;
    if (!--nursery->count) nursery->used = 0;
    self->marks &= ~WAITING;
}

void hold(Storage *self, PyObject *value) {
    if (HAS_GIL && (self->marks & WAITING || enter_nursery(self))) {
        hide_container(value);
    } else {
        show_container(value);
        track(self);
    }
}

/* For `gc.callbacks`. */
PyObject *on_collection(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    enum { OLDEST = 2 };
    Nursery *nursery = &((State *)PyModule_GetState(module))->nursery;
    if (count != 2 || !PyDict_Check(args[1]))
        return PyErr_Format(PyExc_TypeError, "expected a phase and a dict");
    PyObject *generation = nursery->count ? PyDict_GetItemString(args[1], "generation") : NULL;
    int64_t number;
    if (generation && is_small_int(generation, &number) && number == OLDEST) empty_nursery(nursery);
    Py_RETURN_NONE;
}
