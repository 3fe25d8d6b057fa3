/* One field of canonical bytes, built on its first touch. Children only adopt their bytes. */
#include "messages.h"

HOT PyObject *read_value(Origin origin, const Field *field, const WireRecord *record) {
    if (record->wire_type != kind_wire_type(field->kind)) return lost();
    if (field->kind != KIND_MESSAGE) return scalar_from_record(field, record);
    int levels = field->key_kind ? 2 : 1;
    return (PyObject *)read_child(field, origin.source, payload_of(record), origin.height - levels);
}

static PyObject *read_list(Origin origin, const Field *field, Span rest) {
    const uint8_t *p = rest.start;
    Py_ssize_t count = skip_run(&rest, field);
    PyObject *list = PyList_New(count), *item = list;
    if (!list) return NULL;
    fetch_successors(list);
    fetch_successors(((PyListObject *)list)->ob_item);
    PyObject_GC_UnTrack(list); /* while it has holes, and until `hold` decides */
    for (Py_ssize_t i = 0; item && i < count; i++) {
        WireRecord record;
        p = wire_record(p, rest.end, &record);
        item = p ? read_value(origin, field, &record) : lost();
        PyList_SET_ITEM(list, i, item);
    }
    if (!item) Py_CLEAR(list);
    return list;
}

static bool read_entry(Origin origin, const Field *field, PyObject *dict, Span entry) {
    WireRecord key_record, value_record;
    const uint8_t *p = wire_record(entry.start, entry.end, &key_record);
    if (!p || key_record.wire_type != key_field(field)->wire_type ||
        !wire_record(p, entry.end, &value_record))
        return lost() != NULL;
    PyObject *key = key_from_record(field, &key_record);
    PyObject *value = key ? read_value(origin, field, &value_record) : NULL;
    bool done = value && PyDict_SetItem(dict, key, value) == 0;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return done;
}

static PyObject *read_map(Origin origin, const Field *field, Span rest) {
    PyObject *dict = PyDict_New();
    WireRecord record;
    while (dict && (rest.start = wire_record(rest.start, rest.end, &record))) {
        if (record.number != field->number || record.wire_type != WIRE_BYTES) break;
        if (!read_entry(origin, field, dict, payload_of(&record))) Py_CLEAR(dict);
    }
    return dict;
}

/* Return the value of the field whose run starts `rest`. */
PyObject *read_run(Origin origin, const Field *field, Span rest) {
    if (field->key_kind) return read_map(origin, field, rest);
    if (field->repeated && !field->packed) return read_list(origin, field, rest);
    WireRecord record;
    if (!wire_record(rest.start, rest.end, &record) || record.wire_type != field->wire_type)
        return lost();
    if (field->packed) return numbers_from_span(field, payload_of(&record));
    return read_value(origin, field, &record);
}
