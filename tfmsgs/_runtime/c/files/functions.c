/* Checksums, and the table of all the loops. */
#include "loops.h"

#include "crc32c.h"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#define HUGE_PAGE (2 * 1024 * 1024)

static PyObject *crc32c(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer buffer;
    unsigned int crc = 0;
    if (!PyArg_ParseTuple(args, "y*|I:crc32c", &buffer, &crc)) return NULL;
    PyThreadState *thread = buffer.len < WORTH_RELEASING_THE_GIL ? NULL : PyEval_SaveThread();
    crc = crc32c_extend(crc, buffer.buf, (size_t)buffer.len);
    if (thread) PyEval_RestoreThread(thread);
    PyBuffer_Release(&buffer);
    return PyLong_FromUnsignedLong(crc);
}

/* Only advice: faults taken a page at a time would cost more than the reading itself. */
static PyObject *reserve_pages(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer buffer;
    if (!PyArg_ParseTuple(args, "w*:reserve_pages", &buffer)) return NULL;
#ifdef MADV_POPULATE_WRITE
    uintptr_t mask = (uintptr_t)sysconf(_SC_PAGESIZE) - 1, address = (uintptr_t)buffer.buf;
    uintptr_t start = (address + mask) & ~mask, end = (address + buffer.len) & ~mask;
    if (start < end) {
        PyThreadState *thread = PyEval_SaveThread();
        if (end - start >= HUGE_PAGE) madvise((void *)start, end - start, MADV_HUGEPAGE);
        madvise((void *)start, end - start, MADV_POPULATE_WRITE);
        PyEval_RestoreThread(thread);
    }
#endif
    PyBuffer_Release(&buffer);
    Py_RETURN_NONE;
}

PyMethodDef file_functions[] = {
    {"crc32c", crc32c, METH_VARARGS, "Return the CRC-32C of a buffer, going on from another."},
    {"split_records", split_records, METH_VARARGS, "Return the good records that start a buffer."},
    {"record_ends", record_ends, METH_VARARGS, "Return where the records of a buffer end."},
    {"read_records_at", read_records_at, METH_VARARGS, "Return the records at places in a file."},
    {"reserve_pages", reserve_pages, METH_VARARGS, "Map a buffer that is about to be filled."},
    {"example_columns", example_columns, METH_VARARGS, "Return plain Examples as columns."},
    {"example_tallies", example_tallies, METH_VARARGS, "Return the extent of each feature."},
    {"context_columns", context_columns, METH_VARARGS, "Return the contexts of sequences."},
    {"list_columns", list_columns, METH_VARARGS, "Return the feature lists of sequences."},
    {"encode_examples", encode_examples, METH_VARARGS, "Return rows as framed Examples."},
    {"add_scalars", add_scalars, METH_VARARGS, "Add the scalars of plain Events to a table."},
    {NULL, NULL, 0, NULL},
};
