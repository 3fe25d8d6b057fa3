/* The one header that includes Python.h. A file that touches Python includes it before all else,
 * itself or through its folder's header. */
#ifndef TFMSGS_EXTENSION_H
#define TFMSGS_EXTENSION_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include "wire/wire.h"

#define MODULE_NAME "tfmsgs._runtime._native"

PRIVATE_BEGIN

/* What each folder gives to Python. module.c adds them all. */
extern PyMethodDef message_functions[], format_functions[], file_functions[];
extern PyMethodDef dict_reader_functions[], dict_writer_functions[];
extern PyMethodDef arrow_split_functions[], arrow_join_functions[];

#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

static inline Span span_of_bytes(PyObject *bytes) {
    return span_of(PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes));
}

static inline PyObject *bytes_of_span(Span span) {
    return PyBytes_FromStringAndSize((const char *)span.start, (Py_ssize_t)span_size(span));
}

/* What lies before each object of a type that the collector knows, where there is a GIL. */
typedef struct {
    uintptr_t next, previous;
} GcHead;

/* Waiting for memory takes most of a walk's time. Objects of one size lie in the order in which
 * they were made, which is mostly the order in which we come to them. */
#define FETCH_DISTANCE 2048

HOT void fetch_successors(const void *object) {
    PREFETCH((uintptr_t)object + FETCH_DISTANCE);
    PREFETCH((uintptr_t)object + FETCH_DISTANCE + CACHE_LINE);
}

/* A list frees its items from the last to the first. */
HOT void fetch_predecessors(const void *object) {
    PREFETCH((uintptr_t)object - FETCH_DISTANCE);
    PREFETCH((uintptr_t)object - FETCH_DISTANCE + CACHE_LINE);
}

/* Without the GIL, another thread may empty a list or dict at any moment. A pinned object is then
 * a reference. With the GIL it is only borrowed, and lasts until Python code can run. */
#ifdef Py_GIL_DISABLED
#define HAS_GIL 0
#define ATOMIC(type) _Atomic(type)
#define pin Py_XNewRef
#define unpin Py_XDECREF
/* Around a few steps on one object. Waiting for another lock inside lets go of this one. */
#define BEGIN_LOCKED(object) Py_BEGIN_CRITICAL_SECTION((PyObject *)(object))
#define END_LOCKED() Py_END_CRITICAL_SECTION()
#else
#define HAS_GIL 1
#define ATOMIC(type) type
#define pin(object) (object)
#define unpin(object) ((void)(object))
#define BEGIN_LOCKED(object) {
#define END_LOCKED() }
#endif

/* Return a list's item, or NULL past its end. No error is set. */
HOT PyObject *pin_item(PyObject *list, Py_ssize_t index) {
    if (index >= PyList_GET_SIZE(list)) return NULL;
#if HAS_GIL
    return PyList_GET_ITEM(list, index);
#else
    PyObject *item = PyList_GetItemRef(list, index);
    if (!item) PyErr_Clear();
    return item;
#endif
}

/* As PyDict_Next, but both the key and the value are pinned. */
HOT bool pin_entry(PyObject *dict, Py_ssize_t *position, PyObject **key, PyObject **value) {
    bool found;
    BEGIN_LOCKED(dict);
    found = PyDict_Next(dict, position, key, value);
    if (found) {
        *key = pin(*key);
        *value = pin(*value);
    }
    END_LOCKED();
    return found;
}

/* Return a dict's value, or NULL; with an error set only if the key could not be compared. */
HOT PyObject *pin_value(PyObject *dict, PyObject *key) {
#if HAS_GIL
    return PyDict_GetItemWithError(dict, key);
#else
    PyObject *value;
    PyDict_GetItemRef(dict, key, &value);
    return value;
#endif
}

/* Whether more than its container refers to a pinned object. */
HOT bool is_shared(PyObject *pinned) {
    return Py_REFCNT(pinned) > (HAS_GIL ? 1 : 2);
}

/* For an object that every thread uses to the end, such as a class. Without the GIL, they would
 * wait for each other at its reference count, so it is made immortal. Only its maker can do that.
 */
static inline void share(PyObject *object) {
#if !HAS_GIL && SIZEOF_VOID_P > 4
    if (_Py_IsOwnedByCurrentThread(object)) Py_SET_REFCNT(object, (Py_ssize_t)UINT32_MAX + 1);
#endif
}

/* Turn a pinned object into a reference. */
HOT PyObject *keep(PyObject *pinned) {
    return HAS_GIL ? Py_XNewRef(pinned) : pinned;
}

PRIVATE_END

#endif
