/* A `bytes` that grows at its end. Nothing else can reach it until it is finished. */
#ifndef TFMSGS_ARROW_BUFFERS_H
#define TFMSGS_ARROW_BUFFERS_H

#include "../extension.h"

typedef struct {
    PyObject *owner; /* NULL while it is empty */
    uint8_t *data;
    size_t used, room;
} Growing;

static bool grow(Growing *buffer, size_t more) {
    enum { LEAST_ROOM = 256 };
    size_t room = buffer->used + Py_MAX(buffer->used, more) + LEAST_ROOM;
    if (room < more || room > PY_SSIZE_T_MAX) return PyErr_NoMemory() != NULL;
    if (buffer->owner)
        _PyBytes_Resize(&buffer->owner, (Py_ssize_t)room);
    else
        buffer->owner = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)room);
    if (!buffer->owner) return false;
    buffer->data = (uint8_t *)PyBytes_AS_STRING(buffer->owner);
    buffer->room = room;
    return true;
}

/* Return where `more` bytes may be written, or raise. The caller then adds to `used`. */
HOT uint8_t *room_for(Growing *buffer, size_t more) {
    if (buffer->room - buffer->used <= more && !grow(buffer, more)) return NULL;
    return buffer->data + buffer->used;
}

HOT bool append(Growing *buffer, const void *data, size_t size) {
    uint8_t *p = room_for(buffer, size);
    if (!p) return false;
    if (size) memcpy(p, data, size);
    buffer->used += size;
    return true;
}

/* Return a new reference to the content, or raise. */
static inline PyObject *finished(Growing *buffer) {
    if (!buffer->owner) return PyBytes_FromStringAndSize(NULL, 0);
    if (_PyBytes_Resize(&buffer->owner, (Py_ssize_t)buffer->used) < 0) return NULL;
    return Py_NewRef(buffer->owner);
}

/* Return the size of a number of fixed size; else 0. */
static inline size_t fixed_size(uint32_t wire_type) {
    if (wire_type == WIRE_FIXED32) return sizeof(uint32_t);
    return wire_type == WIRE_FIXED64 ? sizeof(uint64_t) : 0;
}

static inline bool bad_argument(const char *problem) {
    PyErr_SetString(PyExc_ValueError, problem);
    return false;
}

#endif
