/* Fetches the objects of a list or dict of messages before a walk comes to them.
 *
 * A built message is a chain of small objects, and a walk waits for each link in turn. Going down
 * many chains abreast, the waits overlap. Nothing here runs Python code or changes anything. */
#ifndef TFMSGS_SCOUT_H
#define TFMSGS_SCOUT_H

#include "messages.h"

#define SCOUTED_ITEMS 16
#define SCOUTED_LINKS 3

HOT void fetch_object(const PyObject *object) {
    PREFETCH(object);
    PREFETCH((uintptr_t)object + STORAGE_SIZE(0));
}

/* Return the first object in a message or a list, or NULL. */
HOT PyObject *first_link(PyObject *object) {
    if (PyList_CheckExact(object))
        return PyList_GET_SIZE(object) ? PyList_GET_ITEM(object, 0) : NULL;
    const Storage *message = (Storage *)object;
    if (!own_layout(Py_TYPE(object))) return NULL;
    uint8_t tenant = message->tenants[0];
    return tenant == VACANT || tenant == HOLDS_DATA ? NULL : message->near_slots[0];
}

static inline void scout(PyObject **objects, size_t count) {
    for (int link = 0; count && link < SCOUTED_LINKS; link++) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            PyObject *next = first_link(objects[i]);
            if (!next) continue;
            fetch_object(next);
            objects[kept++] = next;
        }
        count = kept;
    }
}

/* These two take the next SCOUTED_ITEMS from a position. They need the GIL. */
static inline void scout_items(PyObject *list, Py_ssize_t start) {
    PyObject *items[SCOUTED_ITEMS];
    size_t count = 0;
    for (Py_ssize_t i = start; count < SCOUTED_ITEMS && i < PyList_GET_SIZE(list); i++) {
        items[count] = PyList_GET_ITEM(list, i);
        fetch_object(items[count++]);
    }
    scout(items, count);
}

static inline void scout_entries(PyObject *dict, Py_ssize_t position) {
    PyObject *values[SCOUTED_ITEMS], *key;
    size_t count = 0;
    while (count < SCOUTED_ITEMS && PyDict_Next(dict, &position, &key, &values[count])) {
        PREFETCH((uintptr_t)key + sizeof(PyASCIIObject));
        fetch_object(values[count++]);
    }
    scout(values, count);
}

#endif
