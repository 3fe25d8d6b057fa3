/* Parsing and merging: from bytes into a message.
 *
 * A message that is still untouched only adopts canonical bytes. Any other takes them a run at a
 * time. Bytes that are not canonical are merged record by record, as python/decoder.py does. */
#include "messages.h"

/* In bytes that are not canonical, children down to this level are validated again, since most of
 * them are. The limit keeps the time linear. */
#define LEVELS_TRIED_AGAIN 4

/* Canonical bytes */

static bool merge_canonical(Storage *self, Origin origin, Span span);

static bool merge_child_run(Storage *self, Origin origin, const Field *field, Span run) {
    WireRecord record;
    if (!wire_record(run.start, run.end, &record) || record.wire_type != WIRE_BYTES)
        return lost() != NULL;
    PyObject *child = mutable_value(self, field);
    origin.height--;
    bool done = child && merge_canonical((Storage *)child, origin, payload_of(&record));
    Py_XDECREF(child);
    return done;
}

static bool extend(PyObject *container, const Field *field, PyObject *more) {
    if (field->key_kind) return PyDict_Update(container, more) == 0;
    return PyList_SetSlice(container, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, more) == 0;
}

static bool merge_run(Storage *self, Origin origin, const Field *field, Span run) {
    if (field->kind == KIND_MESSAGE && !is_container(field))
        return merge_child_run(self, origin, field, run);
    PyObject *value = read_run(origin, field, run);
    if (!value) return false;
    PyObject *own = is_container(field) ? slot_value(self, field) : Py_NewRef(ABSENT);
    bool done = own && (own == ABSENT ? put(self, field, value) : extend(own, field, value));
    Py_XDECREF(own);
    Py_DECREF(value);
    return done;
}

static bool merge_canonical(Storage *self, Origin origin, Span span) {
    if (adopt(self, origin.source, span, origin.height)) return true;
    self->marks |= WRITTEN;
    if (span_size(span)) self->marks |= EDITED;
    Span run;
    for (const Field *field; (field = take_run(&self->layout->table, &span, &run));)
        if (!merge_run(self, origin, field, run)) return false;
    return !span_size(run) || keep_unknown(self, run);
}

/* Any valid bytes */

static bool merge_records(Storage *self, PyObject *source, Span *rest, int depth);

static bool merge_child(Storage *child, PyObject *source, Span span, int depth) {
    if (depth <= LEVELS_TRIED_AGAIN) {
        Verdict verdict = validate(&child->layout->table, span, 0);
        if (verdict.canonical)
            return merge_canonical(child, (Origin){source, verdict.deepest}, span);
    }
    return merge_records(child, source, &span, depth);
}

/* Cut what follows a group's opening tag at its closing one, and return the end of that. Return
 * NULL if the group holds another. */
static const uint8_t *end_of_flat_group(Span *content) {
    WireRecord record;
    for (const uint8_t *p = content->start, *next; (next = wire_record(p, content->end, &record));
         p = next) {
        if (record.wire_type == WIRE_GROUP) return NULL;
        if (record.wire_type != WIRE_END_GROUP) continue;
        content->end = p;
        return next;
    }
    return NULL;
}

/* A group has no size, so its parent is never canonical. What lies between its tags mostly is. */
static bool merge_group(Storage *child, PyObject *source, Span *rest, int depth) {
    Span content = *rest;
    const uint8_t *end = depth <= LEVELS_TRIED_AGAIN ? end_of_flat_group(&content) : NULL;
    if (!end) return merge_records(child, source, rest, depth);
    rest->start = end;
    return merge_child(child, source, content, depth);
}

/* Takes the reference to `item`, which may be NULL after an error. */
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
        if (!(p = wire_number(p, span.end, field->item_wire_type, &bits))) return lost() != NULL;
        if (field_admits(field, bits)) {
            if (!add(self, field, number_from_bits(field, bits))) return false;
        } else {
            uint8_t record[2 * WIRE_MAX_VARINT];
            uint8_t *value = wire_put_varint(record, TAG(field->number, WIRE_VARINT));
            if (!keep_unknown(self, (Span){record, wire_put_varint(value, bits)})) return false;
        }
    }
    return true;
}

/* An entry that holds more than a key and a value is an unknown field as a whole. */
static bool is_known_entry(const Field *field, Span entry) {
    WireRecord record;
    for (const uint8_t *p = entry.start; p < entry.end;) {
        if (!(p = wire_record(p, entry.end, &record))) return false;
        const Field *part = table_find(field->entry, record.number);
        if (!part || record.wire_type != part->wire_type || !field_admits(part, record.value))
            return false;
    }
    return true;
}

static bool is_known(const Field *field, const WireRecord *record) {
    if (!field || !field_accepts(field, record->wire_type)) return false;
    if (field->key_kind) return is_known_entry(field, payload_of(record));
    return record->wire_type != WIRE_VARINT || field_admits(field, record->value);
}

/* Return the value of a map's entry, and find the record of its key. */
static PyObject *entry_value(const Field *field, PyObject *source, Span entry, WireRecord *key,
                             int depth) {
    bool is_child = field->kind == KIND_MESSAGE;
    PyObject *value =
        is_child ? (PyObject *)new_child(field) : Py_NewRef(objects_of(field)->initial);
    if (value && is_child) ((Storage *)value)->marks |= WRITTEN;
    WireRecord record;
    for (const uint8_t *p = entry.start; value && (p = wire_record(p, entry.end, &record));) {
        if (record.number == ENTRY_KEY)
            *key = record;
        else if (!is_child)
            Py_SETREF(value, scalar_from_record(field, &record));
        else if (!merge_child((Storage *)value, source, payload_of(&record), depth + 2))
            Py_CLEAR(value);
    }
    return value;
}

static bool merge_entry(Storage *self, const Field *field, PyObject *source, Span entry,
                        int depth) {
    WireRecord key_record = {.payload = entry.start};
    PyObject *value = entry_value(field, source, entry, &key_record, depth);
    PyObject *dict = value ? mutable_value(self, field) : NULL;
    PyObject *key = dict ? key_from_record(field, &key_record) : NULL;
    bool done = key && PyDict_SetItem(dict, key, value) == 0;
    Py_XDECREF(key);
    Py_XDECREF(dict);
    Py_XDECREF(value);
    return done;
}

/* `rest` is what follows the record. A group takes its fields from there. */
static bool merge_record(Storage *self, const Field *field, PyObject *source,
                         const WireRecord *record, Span *rest, int depth) {
    if (field->key_kind) return merge_entry(self, field, source, payload_of(record), depth);
    if (field->kind < KIND_STRING && record->wire_type == WIRE_BYTES)
        return merge_packed(self, field, payload_of(record));
    if (field->kind != KIND_MESSAGE) return add(self, field, scalar_from_record(field, record));
    PyObject *child = field->repeated ? (PyObject *)new_child(field) : mutable_value(self, field);
    if (!child) return false;
    bool done = record->wire_type == WIRE_GROUP
                    ? merge_group((Storage *)child, source, rest, depth + 1)
                    : merge_child((Storage *)child, source, payload_of(record), depth + 1);
    done = done && (!field->repeated || add(self, field, Py_NewRef(child)));
    Py_DECREF(child);
    return done;
}

/* Take records from `rest` up to its end, or to that of the group that it starts in. */
static bool merge_records(Storage *self, PyObject *source, Span *rest, int depth) {
    self->marks |= WRITTEN | EDITED;
    while (span_size(*rest)) {
        WireRecord record;
        const uint8_t *start = rest->start;
        if (!(rest->start = wire_record(start, rest->end, &record))) return lost() != NULL;
        if (record.wire_type == WIRE_END_GROUP) break;
        const Field *field = table_find(&self->layout->table, record.number);
        if (is_known(field, &record)) {
            if (!merge_record(self, field, source, &record, rest, depth)) return false;
            continue;
        }
        if (record.wire_type == WIRE_GROUP) rest->start = skip_record(start, rest->end);
        if (!rest->start) return lost() != NULL;
        if (!keep_unknown(self, (Span){start, rest->start})) return false;
    }
    return true;
}

/* Only `bytes` are kept: anything else could change after it was validated. */
static PyObject *immutable_bytes(PyObject *data) {
    if (PyBytes_CheckExact(data)) return Py_NewRef(data);
    PyObject *view = PyMemoryView_FromObject(data);
    PyObject *copy = view ? PyBytes_FromObject(view) : NULL;
    Py_XDECREF(view);
    return copy;
}

static bool is_sound(PyObject *cls, const Layout *layout, PyObject *source, Verdict *verdict) {
    Span span = span_of_bytes(source);
    PyThreadState *thread = begin_pass(span_size(span));
    *verdict = validate(&layout->table, span, 0);
    end_pass(thread);
    if (verdict->damage)
        return raise_error(PyObject_CallFunction(layout->state->decode_error, "OOni", cls, source,
                                                 (Py_ssize_t)(verdict->at - span.start),
                                                 verdict->damage));
    if (!verdict->extended || !may_have_damaged_extension(&layout->table, span, find_holder))
        return true;
    return !PyErr_Occurred() &&
           passes(PyObject_CallFunctionObjArgs(layout->state->check_extensions, cls, source, NULL));
}

/* Return a new message if `target` is a class; else merge into `target` and return it. */
PyObject *decode(PyObject *target, PyObject *data) {
    PyObject *cls = PyType_Check(target) ? target : (PyObject *)Py_TYPE(target);
    Layout *layout = layout_of(cls);
    if (!layout || (target != cls && !ensure_layout((Storage *)target))) return NULL;
    if (target != cls) layout = ((Storage *)target)->layout;
    Py_INCREF(cls); /* the target may be given another meanwhile */
    PyObject *source = immutable_bytes(data);
    Storage *self = NULL;
    Verdict verdict;
    if (source && is_sound(cls, layout, source, &verdict))
        self = target == cls ? storage_new(cls, layout) : (Storage *)Py_NewRef(target);
    if (self) {
        Span span = span_of_bytes(source);
        bool done = verdict.canonical
                        ? merge_canonical(self, (Origin){source, verdict.deepest}, span)
                        : merge_records(self, source, &span, 0);
        if (!done) Py_CLEAR(self);
    }
    Py_DECREF(cls);
    Py_XDECREF(source);
    return (PyObject *)self;
}

/* Merge a copy of a message of the same layout. Bytes that stand for it need no second look. */
bool merge_message(Storage *self, Storage *other) {
    bool has_valid_bytes = is_unchanged(other, EDITED, 0);
    int height = other->size ? other->height : 0;
    PyObject *source;
    if (!has_valid_bytes)
        source = encode(other, 0);
    else
        source = is_input(other) ? Py_NewRef(other->source) : bytes_of_span(whole_span(other));
    if (!source) return false;
    bool done = has_valid_bytes
                    ? merge_canonical(self, (Origin){source, height}, span_of_bytes(source))
                    : passes(decode((PyObject *)self, source));
    Py_DECREF(source);
    return done;
}
