/* Fetches the objects of a list or dict of messages before a walk comes to them.
 *
 * A built message is a chain of small objects, and a walk waits for each link in turn. Going down
 * many chains abreast, the waits overlap. Nothing here runs Python code or changes anything, and
 * all of it needs the GIL. */
#ifndef TFMSGS_SCOUT_H
#define TFMSGS_SCOUT_H

#include "messages.h"

#define SCOUTED_ITEMS 16
#define SCOUTED_LINKS 3

/* The smallest table that a dict with entries can have is a header and five pairs of pointers. */
#define KNOWS_DICTS (SIZEOF_VOID_P == 8 && PY_VERSION_HEX < 0x030f0000)
#define DICT_HEADER_WORDS 5
#define DICT_PAIRS 5

HOT void fetch_object(const void *object) {
    PREFETCH(object);
    PREFETCH((uintptr_t)object + STORAGE_SIZE(0));
}

/* A key is counted as well as read, and its count and its text are seldom in one line. */
HOT void fetch_key(uintptr_t key) {
    PREFETCH(key);
    PREFETCH(key + sizeof(PyASCIIObject));
}

/* `PyDict_Next` would wait for each key. In a larger table these words mean other things, but to
 * fetch a wrong address does no harm. */
static inline void fetch_entries(const PyDictObject *dict) {
    struct {
        uintptr_t header[DICT_HEADER_WORDS], pairs[DICT_PAIRS][2];
    } table;
    if (!KNOWS_DICTS || !dict->ma_used) return;
    memcpy(&table, dict->ma_keys, sizeof table);
    for (int i = 0; i < DICT_PAIRS && table.pairs[i][0]; i++) {
        fetch_key(table.pairs[i][0]);
        fetch_object((const void *)table.pairs[i][1]);
    }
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

/* Replace each object by its first link, and return how many have one. */
HOT size_t go_down(PyObject **objects, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        PyObject *next = first_link(objects[i]);
        if (!next) continue;
        fetch_object(next);
        objects[kept++] = next;
    }
    return kept;
}

/* Fetch a message's bytes and what its near slots hold. Return a dict among them, or NULL. */
HOT PyDictObject *fetch_parts(PyObject *object) {
    const Storage *message = (Storage *)object;
    PyObject *dict = NULL;
    if (!own_layout(Py_TYPE(object))) return NULL;
    PREFETCH(message->data);
    for (int i = 0; i < MOST_NEAR_SLOTS && message->tenants[i] != VACANT; i++) {
        PyObject *value = message->tenants[i] == HOLDS_DATA ? NULL : message->near_slots[i];
        if (!is_object(value)) continue;
        fetch_object(value);
        if (message->layout->table.fields[message->tenants[i] - 1].key_kind) dict = value;
    }
    return (PyDictObject *)dict;
}

/* These two take the next SCOUTED_ITEMS from a position. */
static inline void scout_items(PyObject *list, Py_ssize_t start) {
    PyObject *items[SCOUTED_ITEMS];
    PyDictObject *dicts[SCOUTED_ITEMS];
    size_t count = 0, dict_count = 0;
    for (Py_ssize_t i = start; count < SCOUTED_ITEMS && i < PyList_GET_SIZE(list); i++) {
        items[count] = PyList_GET_ITEM(list, i);
        fetch_object(items[count++]);
    }
    for (size_t i = 0; i < count; i++) {
        dicts[dict_count] = fetch_parts(items[i]);
        dict_count += dicts[dict_count] != NULL;
    }
    for (size_t i = 0; i < dict_count; i++)
        fetch_object(dicts[i]->ma_keys);
    for (int link = 0; link < SCOUTED_LINKS; link++)
        count = go_down(items, count);
    for (size_t i = 0; i < dict_count; i++)
        fetch_entries(dicts[i]);
}

static inline void scout_entries(PyObject *dict, Py_ssize_t position) {
    PyObject *values[SCOUTED_ITEMS], *key;
    size_t count = 0;
    while (count < SCOUTED_ITEMS && PyDict_Next(dict, &position, &key, &values[count])) {
        fetch_key((uintptr_t)key);
        fetch_object(values[count++]);
    }
    for (int link = 0; link < SCOUTED_LINKS; link++)
        count = go_down(values, count);
}

#endif
