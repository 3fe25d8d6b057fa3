/* From validated bytes to fields.
 *
 * Canonical bytes are only adopted, and `read_run` builds one field of them on first touch.
 * Any others are merged record by record, as python/decoder.py does. */
#include "messages.h"

/* In bytes that are not canonical, children down to this level are validated again, since most of
 * them are. The limit keeps the time linear. */
#define LEVELS_TRIED_AGAIN 4

static void adopt(Storage *self, PyObject *source, Span span, int height) {
    self->written = true;
    if (span.start == span.end) return;
    self->source = Py_NewRef(source);
    self->data = span.start;
    self->size = (uint32_t)(span.end - span.start);
    self->height = (uint8_t)height;
}

static bool is_fresh(const Storage *self) {
    return !self->size && !self->slots && !self->unknown;
}

static inline Span payload_of(const WireRecord *record) {
    return (Span){record->payload, record->payload + record->value};
}

static inline PyObject *scalar(uint8_t kind, const WireRecord *record, const Field *field) {
    if (kind == KIND_STRING) return string_from_span(record->payload, (size_t)record->value);
    if (kind == KIND_BYTES)
        return PyBytes_FromStringAndSize((const char *)record->payload, (Py_ssize_t)record->value);
    return number_from_bits(kind, record->value, field);
}

static inline PyObject *map_key(const Storage *self, const Field *field, const WireRecord *record) {
    if (field->key_kind == KIND_STRING)
        return key_from_span(self->layout->state, record->payload, (size_t)record->value);
    return number_from_bits(field->key_kind, record->value, NULL);
}

/* These two take the references that they are given, which may be NULL after an error. */
static bool append(PyObject *list, PyObject *item) {
    bool done = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return done;
}

static bool insert(PyObject *dict, PyObject *key, PyObject *item) {
    bool done = key && item && PyDict_SetItem(dict, key, item) == 0;
    Py_XDECREF(key);
    Py_XDECREF(item);
    return done;
}

/* Reading one field of canonical bytes */

static inline PyObject *read_value(const Storage *self, const Field *field,
                                   const WireRecord *record) {
    const FieldObjects *objects = objects_of(self->layout, field);
    if (record->wire_type != kind_wire_type(field->kind)) return lost();
    if (field->kind != KIND_MESSAGE) return scalar(field->kind, record, field);
    Storage *child = storage_new(objects->of, layout_of_table(field->child));
    if (child)
        adopt(child, self->source, payload_of(record), self->height - (field->key_kind ? 2 : 1));
    return (PyObject *)child;
}

static bool read_entry(const Storage *self, const Field *field, PyObject *dict, Span entry) {
    WireRecord key, value;
    const uint8_t *p = wire_record(entry.start, entry.end, &key);
    if (!p || key.wire_type != kind_wire_type(field->key_kind) ||
        !wire_record(p, entry.end, &value))
        return lost();
    PyObject *name = map_key(self, field, &key);
    return name && insert(dict, name, read_value(self, field, &value));
}

PyObject *read_run(const Storage *self, const Field *field, Span run) {
    WireRecord record;
    if (field->packed || !is_container(field)) {
        if (!wire_record(run.start, run.end, &record) || record.wire_type != field->wire_type)
            return lost();
        if (!field->packed) return read_value(self, field, &record);
        return numbers_from_span(field, payload_of(&record));
    }
    PyObject *items = field->repeated ? PyList_New(0) : PyDict_New();
    for (const uint8_t *p = run.start; items && p < run.end;) {
        p = wire_record(p, run.end, &record);
        bool done = !p || record.wire_type != field->wire_type ? lost() != NULL
                    : field->repeated ? append(items, read_value(self, field, &record))
                                      : read_entry(self, field, items, payload_of(&record));
        if (!done) Py_CLEAR(items);
    }
    return items;
}

/* Merging any valid bytes */

static const uint8_t *merge(Storage *self, PyObject *source, Span span, int depth);

static bool keep_unknown(Storage *self, const uint8_t *start, const uint8_t *end) {
    if (!self->unknown) {
        Span run = unknown_run(self);
        self->unknown = PyByteArray_FromStringAndSize((const char *)run.start, run.end - run.start);
        if (!self->unknown) return false;
    }
    if (!PyByteArray_CheckExact(self->unknown)) {
        PyObject *store = Py_NewRef(self->unknown);
        PyObject *more = PyBytes_FromStringAndSize((const char *)start, end - start);
        Py_SETREF(store, more ? PyNumber_InPlaceAdd(store, more) : NULL);
        Py_XDECREF(more);
        if (store) Py_XSETREF(self->unknown, store);
        return store != NULL;
    }
    Py_ssize_t size = PyByteArray_GET_SIZE(self->unknown);
    if (PyByteArray_Resize(self->unknown, size + (end - start)) < 0) return false;
    memcpy(PyByteArray_AS_STRING(self->unknown) + size, start, end - start);
    return true;
}

static bool merge_child(Storage *child, PyObject *source, Span span, int depth) {
    if (depth <= LEVELS_TRIED_AGAIN && is_fresh(child)) {
        Verdict verdict = validate(&child->layout->table, span.start, span.end, 0);
        if (verdict.canonical) {
            adopt(child, source, span, verdict.deepest);
            return true;
        }
    }
    return merge(child, source, span, depth) != NULL;
}

/* Takes the reference to `item`. */
static bool add(Storage *self, const Field *field, PyObject *item) {
    if (!item) return false;
    PyObject *list = field->repeated ? mutable_value(self, field) : NULL;
    bool done = field->repeated ? list && PyList_Append(list, item) == 0 : put(self, field, item);
    Py_XDECREF(list);
    Py_DECREF(item);
    return done;
}

static bool merge_packed(Storage *self, const Field *field, Span span) {
    for (const uint8_t *p = span.start; p < span.end;) {
        uint64_t bits;
        if (!(p = wire_number(p, span.end, kind_wire_type(field->kind), &bits))) return lost();
        if (field_admits(field, bits)) {
            if (!add(self, field, number_from_bits(field->kind, bits, field))) return false;
        } else {
            uint8_t record[2 * WIRE_MAX_VARINT];
            uint8_t *value = wire_put_varint(record, (uint64_t)field->number << 3 | WIRE_VARINT);
            if (!keep_unknown(self, record, wire_put_varint(value, bits))) return false;
        }
    }
    return true;
}

/* An entry that holds more than a key and a value is an unknown field as a whole. */
static bool is_known_entry(const Field *field, Span entry) {
    WireRecord record;
    for (const uint8_t *p = entry.start; p < entry.end;) {
        if (!(p = wire_record(p, entry.end, &record)) || record.number > 2) return false;
        if (record.wire_type != kind_wire_type(record.number == 1 ? field->key_kind : field->kind))
            return false;
        if (record.number == 2 && !field_admits(field, record.value)) return false;
    }
    return true;
}

static bool merge_entry(Storage *self, const Field *field, PyObject *source, Span entry,
                        int depth) {
    const FieldObjects *objects = objects_of(self->layout, field);
    WireRecord record, key = {.payload = entry.start};
    PyObject *item = field->kind == KIND_MESSAGE
                         ? (PyObject *)storage_new(objects->of, layout_of_table(field->child))
                         : Py_NewRef(objects->initial);
    if (item && field->kind == KIND_MESSAGE) ((Storage *)item)->written = true;
    for (const uint8_t *p = entry.start; item && (p = wire_record(p, entry.end, &record));) {
        if (record.number == 1)
            key = record;
        else if (field->kind != KIND_MESSAGE)
            Py_SETREF(item, scalar(field->kind, &record, field));
        else if (!merge_child((Storage *)item, source, payload_of(&record), depth + 2))
            Py_CLEAR(item);
    }
    PyObject *dict = item ? mutable_value(self, field) : NULL;
    bool done = insert(dict, dict ? map_key(self, field, &key) : NULL, item);
    Py_XDECREF(dict);
    return done;
}

/* `rest` is what follows the record. A group takes its fields from there. */
static bool merge_record(Storage *self, const Field *field, PyObject *source,
                         const WireRecord *record, Span *rest, int depth) {
    const FieldObjects *objects = objects_of(self->layout, field);
    if (field->key_kind) return merge_entry(self, field, source, payload_of(record), depth);
    if (field->kind < KIND_STRING && record->wire_type == WIRE_BYTES)
        return merge_packed(self, field, payload_of(record));
    if (field->kind != KIND_MESSAGE) return add(self, field, scalar(field->kind, record, field));
    PyObject *child = field->repeated
                          ? (PyObject *)storage_new(objects->of, layout_of_table(field->child))
                          : mutable_value(self, field);
    if (!child) return false;
    bool done = record->wire_type == WIRE_GROUP
                    ? (rest->start = merge((Storage *)child, source, *rest, depth + 1)) != NULL
                    : merge_child((Storage *)child, source, payload_of(record), depth + 1);
    done = done && (!field->repeated || add(self, field, Py_NewRef(child)));
    Py_DECREF(child);
    return done;
}

/* Return the end of the span, or of the group that it starts in; or NULL. */
static const uint8_t *merge(Storage *self, PyObject *source, Span span, int depth) {
    self->written = true;
    self->marks |= EDITED;
    while (span.start < span.end) {
        WireRecord record;
        const uint8_t *p = span.start;
        if (!(span.start = wire_record(p, span.end, &record))) {
            lost();
            return NULL;
        }
        if (record.wire_type == WIRE_END_GROUP) break;
        const Field *field = table_find(&self->layout->table, record.number);
        bool known = field && field_accepts(field, record.wire_type) &&
                     (field->key_kind
                          ? is_known_entry(field, payload_of(&record))
                          : record.wire_type != WIRE_VARINT || field_admits(field, record.value));
        if (!known && record.wire_type == WIRE_GROUP && !(span.start = skip_record(p, span.end))) {
            lost();
            return NULL;
        }
        if (!(known ? merge_record(self, field, source, &record, &span, depth)
                    : keep_unknown(self, p, span.start)))
            return NULL;
    }
    return span.start;
}

/* Only `bytes` are kept: anything else could change after it was validated. */
static PyObject *immutable_bytes(PyObject *data) {
    if (PyBytes_CheckExact(data)) return Py_NewRef(data);
    PyObject *view = PyMemoryView_FromObject(data);
    PyObject *copy = view ? PyBytes_FromObject(view) : NULL;
    Py_XDECREF(view);
    return copy;
}

/* Return a new message if `target` is a class; else merge into `target` and return it. */
PyObject *decode(PyObject *target, PyObject *data) {
    PyObject *cls = PyType_Check(target) ? target : (PyObject *)Py_TYPE(target), *source;
    Layout *layout = layout_of(cls);
    if (!layout || (target != cls && !ensure_layout((Storage *)target)) ||
        !(source = immutable_bytes(data)))
        return NULL;
    if (target != cls) layout = ((Storage *)target)->layout;
    const uint8_t *start = (const uint8_t *)PyBytes_AS_STRING(source);
    Span span = {start, start + PyBytes_GET_SIZE(source)};
    Storage *self = NULL;

    Py_INCREF(cls); /* the target may be given another meanwhile */
    PyThreadState *thread = begin_pass(span.end - start);
    Verdict verdict = validate(&layout->table, span.start, span.end, 0);
    end_pass(thread);
    if (verdict.damage)
        raise_error(PyObject_CallFunction(layout->state->decode_error, "OOni", cls, source,
                                          (Py_ssize_t)(verdict.at - start), verdict.damage));
    else if (!verdict.extended || passes(PyObject_CallFunctionObjArgs(
                                      layout->state->check_extensions, cls, source, NULL)))
        self = target == cls ? storage_new(cls, layout) : (Storage *)Py_NewRef(target);
    if (self && verdict.canonical && is_fresh(self))
        adopt(self, source, span, verdict.deepest);
    else if (self && !merge(self, source, span, 0))
        Py_CLEAR(self);
    Py_DECREF(cls);
    Py_DECREF(source);
    return (PyObject *)self;
}
