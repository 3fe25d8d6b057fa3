#include "output.h"

void output_init(Output *out) {
    out->p = out->buffer = out->first_buffer;
    out->limit = out->buffer + sizeof out->first_buffer;
    out->splices = out->first_splices;
    out->splice_room = sizeof out->first_splices / sizeof(Splice);
    out->splice_count = out->spliced = 0;
}

void output_free(Output *out) {
    for (size_t i = 0; i < out->splice_count; i++)
        if (out->splices[i].kind == SPLICE_RUN) Py_DECREF(out->splices[i].owner);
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
    size_t used = out->p - out->buffer;
    size_t room = Py_MAX(2 * (size_t)(out->limit - out->buffer), used + more);
    uint8_t *buffer = resized(out->buffer, out->first_buffer, used, room);
    if (!buffer) return false;
    out->buffer = buffer;
    out->p = buffer + used;
    out->limit = buffer + room;
    return true;
}

bool output_grow_splices(Output *out) {
    size_t used = out->splice_count * sizeof(Splice);
    Splice *splices = resized(out->splices, out->first_splices, used, 2 * used);
    if (!splices) return false;
    out->splices = splices;
    out->splice_room *= 2;
    return true;
}

static uint8_t *put_splice(uint8_t *p, const Output *out, Splice *splice) {
    if (splice->kind == SPLICE_RUN) return put_span(p, span_of(splice->run, splice->size));
    if (splice->kind == SPLICE_REPEAT)
        return put_span(p, span_of(out->splices[splice->original].run, splice->size));
    if (splice->kind == SPLICE_SIZE) p = wire_put_varint(p, splice->size);
    splice->run = p;
    return p;
}

PyObject *output_bytes(Output *out) {
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, output_total(out));
    if (!bytes) return NULL;
    uint8_t *p = (uint8_t *)PyBytes_AS_STRING(bytes);
    const uint8_t *copied = out->buffer;
    PyThreadState *thread = begin_pass(output_total(out));
    for (Splice *splice = out->splices; splice < out->splices + out->splice_count; splice++) {
        p = put_span(p, (Span){copied, out->buffer + splice->at});
        p = put_splice(p, out, splice);
        copied = out->buffer + splice->at + (splice->kind == SPLICE_SIZE);
    }
    put_span(p, (Span){copied, out->p});
    end_pass(thread);
    return bytes;
}
