#include "output.h"

void output_init(Output *out) {
    out->buffer = out->first_buffer;
    out->room = sizeof out->first_buffer;
    out->splices = out->first_splices;
    out->splice_room = sizeof out->first_splices / sizeof(Splice);
    out->used = out->splice_count = out->spliced = 0;
}

void output_free(Output *out) {
    for (size_t i = 0; i < out->splice_count; i++)
        Py_XDECREF(out->splices[i].owner);
    if (out->buffer != out->first_buffer) PyMem_Free(out->buffer);
    if (out->splices != out->first_splices) PyMem_Free(out->splices);
}

/* Resize a block that starts out as `first`, inside the Output. */
static void *resized(void *block, const void *first, size_t used, size_t size) {
    void *larger = PyMem_Realloc(block == first ? NULL : block, size);
    if (!larger) return PyErr_NoMemory();
    return block == first ? memcpy(larger, first, used) : larger;
}

bool output_grow(Output *out, size_t more) {
    size_t room = Py_MAX(2 * out->room, out->used + more);
    uint8_t *buffer = resized(out->buffer, out->first_buffer, out->used, room);
    if (buffer) {
        out->buffer = buffer;
        out->room = room;
    }
    return buffer != NULL;
}

bool output_grow_splices(Output *out) {
    size_t used = out->splice_count * sizeof(Splice);
    Splice *splices = resized(out->splices, out->first_splices, used, 2 * used);
    if (splices) {
        out->splices = splices;
        out->splice_room *= 2;
    }
    return splices != NULL;
}

PyObject *output_bytes(const Output *out) {
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, output_total(out));
    if (!bytes) return NULL;
    uint8_t *p = (uint8_t *)PyBytes_AS_STRING(bytes);
    size_t copied = 0;
    PyThreadState *thread = begin_pass(output_total(out));
    for (const Splice *splice = out->splices; splice < out->splices + out->splice_count; splice++) {
        memcpy(p, out->buffer + copied, splice->at - copied);
        p += splice->at - copied;
        copied = splice->at + !splice->run;
        if (splice->run)
            p = (uint8_t *)memcpy(p, splice->run, splice->size) + splice->size;
        else
            p = wire_put_varint(p, splice->size);
    }
    memcpy(p, out->buffer + copied, out->used - copied);
    end_pass(thread);
    return bytes;
}
