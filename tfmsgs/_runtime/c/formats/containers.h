/* The lists and dicts that `to_dict` and `to_pydict` give. Most of their time is spent waiting for
 * new memory, so each one asks for that of the next. */
#ifndef TFMSGS_CONTAINERS_H
#define TFMSGS_CONTAINERS_H

#include "../messages/values.h"

/* Short strings, such as ops and numbers, recur. Longer ones are mostly names, which do not. */
#define LONGEST_SHARED_VALUE 20

HOT PyObject *new_string(State *state, Span text) {
    if (span_size(text) > LONGEST_SHARED_VALUE) return string_from_span(text);
    return key_from_span(state, text);
}

HOT PyObject *new_dict(void) {
    PyObject *dict = PyDict_New();
    fetch_successors(dict);
    return dict;
}

/* Return an empty list with room for so many items. */
HOT PyObject *new_list(size_t room) {
    PyObject *list = PyList_New((Py_ssize_t)room);
    if (!list) return NULL;
    Py_SET_SIZE(list, 0);
    fetch_successors(list);
    fetch_successors(((PyListObject *)list)->ob_item);
    return list;
}

/* These two take the reference to the value, which may be NULL. */
HOT bool add_to_list(PyObject *list, PyObject *value) {
    Py_ssize_t size = PyList_GET_SIZE(list);
    if (HAS_GIL && value && size < ((PyListObject *)list)->allocated) {
        Py_SET_SIZE(list, size + 1);
        PyList_SET_ITEM(list, size, value);
        return true;
    }
    bool done = value && PyList_Append(list, value) == 0;
    Py_XDECREF(value);
    return done;
}

HOT bool add_to_dict(PyObject *dict, PyObject *key, PyObject *value) {
    bool done = value && PyDict_SetItem(dict, key, value) == 0;
    if (HAS_GIL) fetch_successors(((PyDictObject *)dict)->ma_keys);
    Py_XDECREF(value);
    return done;
}

#endif
