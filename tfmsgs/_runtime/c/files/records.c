/* The framing of record files. The twins are in framing.py and random_access.py. */
#include "loops.h"

#ifdef _WIN32
#include <io.h>
#define pread(file, out, size, at)                                                                 \
    (_lseeki64(file, at, SEEK_SET) < 0 ? -1 : _read(file, out, (unsigned)(size)))
#else
#include <unistd.h>
#endif

#define OVERHEAD (HEADER_SIZE + FOOTER_SIZE)
#define WINDOW 65536 /* records that lie close together are read in one call of up to this size */
#define CLOSE 2048   /* copying a gap of this size costs less than another call */

/* Return the length in a header, or -1 if it fails its checksum or passes the limit. */
static int64_t declared_size(const uint8_t *header) {
    uint64_t size = wire_load64(header);
    bool good = size <= MAX_RECORD_SIZE &&
                masked_checksum(header, LENGTH_SIZE) == wire_load32(header + LENGTH_SIZE);
    return good ? (int64_t)size : -1;
}

PyObject *split_records(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer buffer;
    if (!PyArg_ParseTuple(args, "y*:split_records", &buffer)) return NULL;
    PyObject *records = PyList_New(0);
    Py_ssize_t used = 0;
    while (records && buffer.len - used >= OVERHEAD) {
        const uint8_t *header = (const uint8_t *)buffer.buf + used, *data = header + HEADER_SIZE;
        int64_t size = declared_size(header);
        if (size < 0 || size > buffer.len - used - OVERHEAD) break;
        PyThreadState *thread = size < WORTH_RELEASING_THE_GIL ? NULL : PyEval_SaveThread();
        bool intact = masked_checksum(data, (size_t)size) == wire_load32(data + size);
        if (thread) PyEval_RestoreThread(thread);
        if (!intact) break;
        PyObject *record = PyBytes_FromStringAndSize((const char *)data, (Py_ssize_t)size);
        if (!record || PyList_Append(records, record) < 0) Py_CLEAR(records);
        Py_XDECREF(record);
        used += (Py_ssize_t)size + OVERHEAD;
    }
    PyBuffer_Release(&buffer);
    return records ? Py_BuildValue("Nn", records, used) : NULL;
}

PyObject *record_ends(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer buffer;
    unsigned long long base;
    if (!PyArg_ParseTuple(args, "y*K:record_ends", &buffer, &base)) return NULL;
    PyObject *ends = PyByteArray_FromStringAndSize(NULL, 0);
    for (int64_t at = 0, size; ends && buffer.len - at >= HEADER_SIZE;) {
        if ((size = declared_size((const uint8_t *)buffer.buf + at)) < 0) break;
        at += size + OVERHEAD;
        if (!append_int64(ends, (int64_t)(base + (uint64_t)at))) Py_CLEAR(ends);
    }
    PyBuffer_Release(&buffer);
    return ends;
}

/* A record that is wanted. */
typedef struct {
    int64_t start, end;
    PyObject *record; /* bytes that are not filled in yet, so no list may hold them */
    bool intact;
} Slot;

static bool read_fully(int file, uint8_t *out, int64_t size, int64_t at) {
    for (int64_t got; size; out += got, size -= got, at += got)
        if ((got = pread(file, out, (size_t)size, at)) <= 0) return false;
    return true;
}

/* Runs without the GIL. After a failure the slots stay as they are, and Python says why. */
static void fill_slots(int file, Slot *slot, Slot *stop, uint8_t *window) {
    for (int64_t from = 0, to = 0; slot < stop; slot++) { /* the window holds [from, to) */
        uint8_t *data = (uint8_t *)PyBytes_AS_STRING(slot->record), frame[OVERHEAD];
        int64_t size = slot->end - slot->start - OVERHEAD;
        const uint8_t *header = frame, *footer = frame + HEADER_SIZE;
        if (size > WINDOW - OVERHEAD) {
            if (!read_fully(file, frame, HEADER_SIZE, slot->start) ||
                !read_fully(file, data, size, slot->start + HEADER_SIZE) ||
                !read_fully(file, frame + HEADER_SIZE, FOOTER_SIZE, slot->end - FOOTER_SIZE))
                return;
        } else {
            if (slot->start < from || slot->end > to) {
                from = slot->start;
                to = slot->end;
                for (Slot *next = slot + 1;
                     next < stop && next->start - to <= CLOSE && next->end - from <= WINDOW; next++)
                    to = Py_MAX(to, next->end);
                if (!read_fully(file, window, to - from, from)) return;
            }
            header = window + (slot->start - from);
            footer = header + HEADER_SIZE + size;
            memcpy(data, header + HEADER_SIZE, (size_t)size);
        }
        slot->intact = declared_size(header) == size &&
                       masked_checksum(data, (size_t)size) == wire_load32(footer);
    }
}

/* Return the record between each start and end, or None where there is no intact one. */
PyObject *read_records_at(PyObject *Py_UNUSED(module), PyObject *args) {
    int file;
    Py_buffer starts, ends;
    if (!PyArg_ParseTuple(args, "iy*y*:read_records_at", &file, &starts, &ends)) return NULL;
    Py_ssize_t count = Py_MIN(starts.len, ends.len) / 8, made = 0;
    Slot *slots = PyMem_Malloc((size_t)count * sizeof(Slot) + WINDOW);
    PyObject *records = slots ? PyList_New(0) : PyErr_NoMemory();
    for (; records && made < count; made++) {
        Slot slot = {.start = int64_at(&starts, made), .end = int64_at(&ends, made)};
        if (slot.start < 0 || slot.end < OVERHEAD || slot.end - OVERHEAD < slot.start ||
            slot.end - OVERHEAD - slot.start > MAX_RECORD_SIZE)
            PyErr_SetString(PyExc_ValueError, "no record has such a start and end");
        else
            slot.record = PyBytes_FromStringAndSize(NULL, slot.end - slot.start - OVERHEAD);
        if (!(slots[made] = slot).record) Py_CLEAR(records);
    }
    if (records) {
        PyThreadState *thread = PyEval_SaveThread();
        fill_slots(file, slots, slots + count, (uint8_t *)(slots + count));
        PyEval_RestoreThread(thread);
    }
    for (Slot *slot = slots; made--; slot++) {
        if (records && PyList_Append(records, slot->intact ? slot->record : Py_None) < 0)
            Py_CLEAR(records);
        Py_XDECREF(slot->record);
    }
    PyMem_Free(slots);
    PyBuffer_Release(&starts);
    PyBuffer_Release(&ends);
    return records;
}
