/* A message's unknown fields: those in `data`, unless a bytearray or a store overrides them.
 *
 * Only the message has its bytearray, which is touched only while the message is locked. */
#include "messages.h"

static PyObject *bytearray_of(Span span) {
    return PyByteArray_FromStringAndSize((const char *)span.start, span_size(span));
}

static Span unknown_in_data(const Storage *self) {
    return unknown_run(&self->layout->table, whole_span(self));
}

PyObject *unknown_fields(const Storage *self) {
    if (!has_own_unknown(self)) return bytes_of_span(unknown_in_data(self));
    PyObject *store = keep(pin_slot(self, &self->annex->unknown)), *bytes;
    if (PyByteArray_CheckExact(store)) {
        BEGIN_LOCKED(self);
        bytes =
            PyBytes_FromStringAndSize(PyByteArray_AS_STRING(store), PyByteArray_GET_SIZE(store));
        END_LOCKED();
    } else {
        bytes = PyObject_Bytes(store);
    }
    Py_DECREF(store);
    return bytes;
}

/* The same, with each known extension written from its value. */
PyObject *canonical_unknown(Storage *self, bool one_nan) {
    PyObject *unknown = unknown_fields(self);
    if (!unknown || !PyBytes_GET_SIZE(unknown) || !self->layout->table.extendable) return unknown;
    Py_SETREF(unknown, PyObject_CallFunctionObjArgs(self->layout->state->canonical_unknown, self,
                                                    unknown, one_nan ? Py_True : Py_False, NULL));
    return unknown;
}

bool set_unknown_fields(Storage *self, PyObject *data) {
    if (!ensure_annex(self)) return false;
    bool is_store = !PyBytes_Check(data) && !PyByteArray_Check(data);
    PyObject *unknown = is_store ? Py_NewRef(data) : PyByteArray_FromObject(data);
    if (!unknown) return false;
    if (is_store) track(self);
    self->marks |= EDITED;
    swap_slot(self, &self->annex->unknown, unknown);
    return true;
}

static bool extend_bytearray(Storage *self, PyObject *bytearray, Span records) {
    bool done;
    BEGIN_LOCKED(self);
    Py_ssize_t size = PyByteArray_GET_SIZE(bytearray);
    done = PyByteArray_Resize(bytearray, size + span_size(records)) == 0;
    if (done) memcpy(PyByteArray_AS_STRING(bytearray) + size, records.start, span_size(records));
    END_LOCKED();
    return done;
}

static bool extend_store(Storage *self, PyObject *store, Span records) {
    PyObject *more = bytes_of_span(records);
    PyObject *sum = more ? PyNumber_InPlaceAdd(store, more) : NULL;
    Py_XDECREF(more);
    if (sum) swap_slot(self, &self->annex->unknown, sum);
    return sum != NULL;
}

/* Add records to the unknown fields. */
bool keep_unknown(Storage *self, Span records) {
    if (!has_own_unknown(self)) {
        PyObject *own = ensure_annex(self) ? bytearray_of(unknown_in_data(self)) : NULL;
        if (!own) return false;
        swap_slot(self, &self->annex->unknown, own);
    }
    PyObject *store = keep(pin_slot(self, &self->annex->unknown));
    bool done = PyByteArray_CheckExact(store) ? extend_bytearray(self, store, records)
                                              : extend_store(self, store, records);
    Py_DECREF(store);
    return done;
}

/* As `extension_records.split_at` does for valid records, outside a message set. */
PyObject *split_records_at(Span records, uint64_t number) {
    uint8_t *own = PyMem_Malloc(2 * span_size(records) + 1);
    if (!own) return PyErr_NoMemory();
    uint8_t *after = own + span_size(records), *own_end = own, *after_end = after;
    Span before = {records.start, records.start};
    for (const uint8_t *p = records.start, *next; p < records.end; p = next) {
        uint64_t tag = 0;
        if (!(next = skip_record(p, records.end))) next = records.end;
        wire_varint(p, next, &tag);
        if (tag_number(tag) == number)
            own_end = put_span(own_end, (Span){p, next});
        else if (tag_number(tag) < number && p == before.end)
            before.end = next;
        else
            after_end = put_span(after_end, (Span){p, next});
    }
    PyObject *parts =
        Py_BuildValue("y#y#y#", before.start, (Py_ssize_t)span_size(before), own,
                      (Py_ssize_t)(own_end - own), after, (Py_ssize_t)(after_end - after));
    PyMem_Free(own);
    return parts;
}
