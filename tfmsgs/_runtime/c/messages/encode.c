/* From fields to bytes. What was never touched, or is unchanged, is copied from the input. */
#include "output.h"
#include "scout.h"

/* Shared children can make a small structure stand for an endless one. So once the output is
 * large, each large child is remembered, and where it comes again its bytes are only repeated. */
#define LARGE_OUTPUT (1 << 20)
#define LARGE_CHILD 1024

/* Fewer messages than this are not worth scouting. */
#define SEVERAL 8

typedef struct {
    Output out;
    State *state;
    int options;
    PyObject *steps_upward; /* the path of a failure, as it unwinds; else NULL */
    PyObject *remembered;   /* a child's address -> (it, its splice, its depth); or NULL */
} Encoder;

static bool write_message(Encoder *, Storage *message, int depth);
HOT bool write_content(Encoder *, Storage *message, int depth);

static bool refuse(PyObject *reason) {
    PyErr_SetObject(PyExc_ValueError, reason);
    return false;
}

HOT bool within_size(Encoder *self) {
    return output_total(&self->out) <= MAX_SIZE || refuse(self->state->too_large);
}

/* Add a step to the path of the error that is being raised. `key` overrides `index`. */
COLD bool blame(Encoder *self, const Field *field, PyObject *key, Py_ssize_t index) {
    PyObject *type, *error, *traceback, *info = objects_of(field)->info;
    PyErr_Fetch(&type, &error, &traceback);
    if (!self->steps_upward) self->steps_upward = PyList_New(0);
    PyObject *step = key ? PyTuple_Pack(2, info, key) : Py_BuildValue("On", info, index);
    if (step && self->steps_upward) PyList_Append(self->steps_upward, step);
    Py_XDECREF(step);
    PyErr_Restore(type, error, traceback);
    return false;
}

/* Children */

COLD bool remember(Encoder *self, Storage *child, size_t splice, int depth) {
    if (!self->remembered && !(self->remembered = PyDict_New())) return false;
    PyObject *address = PyLong_FromVoidPtr(child);
    PyObject *note = address ? Py_BuildValue("Oni", child, (Py_ssize_t)splice, depth) : NULL;
    bool done = note && PyDict_SetItem(self->remembered, address, note) == 0;
    Py_XDECREF(address);
    Py_XDECREF(note);
    child->marks |= REMEMBERED;
    return done;
}

/* Find the splice of a child, if it was written at this depth or further down. */
COLD bool recall(Encoder *self, Storage *child, int depth, size_t *splice) {
    PyObject *address = PyLong_FromVoidPtr(child);
    PyObject *note = address ? PyDict_GetItemWithError(self->remembered, address) : NULL;
    Py_XDECREF(address);
    if (!address) PyErr_Clear(); /* it is then written anew */
    if (!note || PyLong_AsLong(PyTuple_GET_ITEM(note, 2)) < depth) return false;
    *splice = PyLong_AsSize_t(PyTuple_GET_ITEM(note, 1));
    return true;
}

static bool write_child(Encoder *self, const Field *field, Storage *child, int depth) {
    Output *out = &self->out;
    Unsized unsized;
    size_t original;
    if (depth >= MAX_DEPTH) return refuse(self->state->too_deep);
    if (!output_open(out, field->number, field->wire_type, &unsized)) return false;
    bool repeats =
        self->remembered && child->marks & REMEMBERED && recall(self, child, depth, &original);
    if (!(repeats ? output_repeat(out, original) : write_content(self, child, depth + 1)))
        return false;
    bool is_large = output_close(out, unsized) >= LARGE_CHILD && output_total(out) >= LARGE_OUTPUT;
    if (is_large && !repeats && !remember(self, child, unsized.splice, depth)) return false;
    return field->wire_type != WIRE_GROUP || output_varint(out, TAG(field->number, WIRE_END_GROUP));
}

/* Whether a child is only its bytes, as most are. Writing those runs no Python code. */
HOT bool is_only_bytes(const Encoder *self, const Field *field, PyObject *value, int depth) {
    const Storage *child = (Storage *)value;
    return Py_IS_TYPE(value, child_class(field)) && child->layout == child_layout(field) &&
           !(child->marks & EDITED) && !has_mutable_objects(child) &&
           !(self->options & (SORT_MAPS | ONE_NAN)) &&
           depth + (child->size ? child->height : 0) < MAX_DEPTH;
}

/* Values */

COLD bool write_unclean(Encoder *self, const Field *field, PyObject *value, bool may_clean,
                        int depth);

HOT bool write_number(Encoder *self, const Field *field, uint64_t bits) {
    uint8_t *p = output_reserve(&self->out, 2 * WIRE_MAX_VARINT);
    if (!p) return false;
    if (self->options & ONE_NAN) bits = with_one_nan(field->kind, bits);
    if (!field->packed) p = wire_put_varint(p, TAG(field->number, field->wire_type));
    self->out.p = wire_put_number(p, field->item_wire_type, bits);
    return true;
}

/* Write one item of a field, or one part of an entry. The value is pinned. */
HOT bool write_value(Encoder *self, const Field *field, PyObject *value, bool may_clean,
                     int depth) {
    uint64_t bits;
    if (field->kind == KIND_MESSAGE) {
        Storage *child = (Storage *)value;
        fetch_successors(child);
        if (is_only_bytes(self, field, value, depth)) {
            Span data = whole_span(child);
            fetch_successors(data.start);
            PyObject *owner = span_size(data) ? child->source : NULL;
            if (field->wire_type == WIRE_GROUP)
                return output_group(&self->out, field->number, data, owner);
            return output_delimited(&self->out, field->number, data, owner);
        }
    } else if (field->kind >= KIND_STRING) {
        Span text = raw_text(field->kind, value);
        fetch_successors(value);
        if (text.start) return output_delimited(&self->out, field->number, text, value);
    } else if (bits_from_number(field, value, &bits)) {
        return write_number(self, field, bits);
    }
    Py_INCREF(value);
    bool done = field->kind == KIND_MESSAGE && is_message_of(value, field)
                    ? write_child(self, field, (Storage *)value, depth)
                    : write_unclean(self, field, value, may_clean, depth);
    Py_DECREF(value);
    return done;
}

COLD bool write_unclean(Encoder *self, const Field *field, PyObject *value, bool may_clean,
                        int depth) {
    if (field->kind == KIND_STRING && PyUnicode_CheckExact(value)) {
        const char *errors = field->utf8 ? NULL : "surrogateescape";
        PyObject *text = PyUnicode_AsEncodedString(value, "utf-8", errors);
        bool done = text && output_delimited(&self->out, field->number, span_of_bytes(text), text);
        Py_XDECREF(text);
        if (text) return done;
        PyErr_Clear(); /* the hook words it better */
    }
    if (!may_clean)
        return PyErr_Format(PyExc_TypeError, "cannot write a %s", Py_TYPE(value)->tp_name) != NULL;
    bool is_key = layout_of_table(field->owner)->cls == Py_None && field->number == ENTRY_KEY;
    PyObject *check = is_key ? self->state->checked_key : self->state->checked;
    PyObject *clean = promote_int(field, value);
    if (!clean) clean = PyObject_CallFunctionObjArgs(check, objects_of(field)->info, value, NULL);
    bool done = clean && write_value(self, field, clean, false, depth);
    Py_XDECREF(clean);
    return done;
}

/* Lists and maps */

/* Write a packed list's leading items while they are clean numbers, which runs no Python code.
 * Return how many they were, or -1. */
static Py_ssize_t write_clean_numbers(Encoder *self, const Field *field, PyObject *list) {
    enum { BATCH = 128 };
    const Field local = *field; /* which no write to the buffer can change */
    Py_ssize_t i = 0;
    for (Py_ssize_t stop = 0; i == stop && i < PyList_GET_SIZE(list);) {
        uint8_t *p = output_reserve(&self->out, BATCH * WIRE_MAX_VARINT);
        if (!p || !within_size(self)) return -1;
        BEGIN_LOCKED(list);
        uint64_t bits;
        stop = Py_MIN(i + BATCH, PyList_GET_SIZE(list));
        for (; i < stop && bits_from_number(&local, PyList_GET_ITEM(list, i), &bits); i++)
            p = wire_put_number(p, local.item_wire_type, bits);
        END_LOCKED();
        self->out.p = p;
    }
    return i;
}

/* Write a packed list whose size is sure to take one byte, if it is all clean numbers. Most are. */
HOT bool try_short_packed(Encoder *self, const Field *field, PyObject *list) {
    enum { MOST_ITEMS = (VARINT_MORE - 1) / WIRE_MAX_VARINT, ROOM = WIRE_MAX_TAG + VARINT_MORE };
    Py_ssize_t count = PyList_GET_SIZE(list);
    if (!HAS_GIL || count > MOST_ITEMS || self->out.limit - self->out.p < ROOM) return false;
    uint8_t *size = wire_put_varint(self->out.p, TAG(field->number, WIRE_BYTES)), *p = size + 1;
    for (Py_ssize_t i = 0; i < count; i++) {
        uint64_t bits;
        if (!bits_from_number(field, PyList_GET_ITEM(list, i), &bits)) return false;
        p = wire_put_number(p, field->item_wire_type, bits);
    }
    *size = (uint8_t)(p - size - 1);
    self->out.p = p;
    return true;
}

HOT bool is_time_to_scout(const Field *field, Py_ssize_t index, Py_ssize_t count) {
    return HAS_GIL && count >= SEVERAL && field->kind == KIND_MESSAGE && !(index % SCOUTED_ITEMS);
}

static bool write_list(Encoder *self, const Field *field, PyObject *list, int depth) {
    Unsized unsized = {0};
    Py_ssize_t i = 0, count = PyList_GET_SIZE(list);
    if (HAS_GIL) fetch_successors(((PyListObject *)list)->ob_item);
    if (field->packed) {
        if (!output_open(&self->out, field->number, WIRE_BYTES, &unsized)) return false;
        if (!(self->options & ONE_NAN)) i = write_clean_numbers(self, field, list);
        if (i < 0) return false;
    }
    /* The list may shrink, or grow without end, while we write it. */
    for (PyObject *item; i < count && (item = pin_item(list, i)); i++) {
        if (is_time_to_scout(field, i, count)) scout_items(list, i);
        bool done = write_value(self, field, item, true, depth) && within_size(self);
        unpin(item);
        if (!done) return blame(self, field, NULL, i);
    }
    if (field->packed) output_close(&self->out, unsized);
    return true;
}

static bool write_entry(Encoder *self, const Field *field, PyObject *key, PyObject *value,
                        int depth) {
    Unsized unsized;
    bool done = (depth < MAX_DEPTH || refuse(self->state->too_deep)) &&
                output_open(&self->out, field->number, WIRE_BYTES, &unsized) &&
                write_value(self, key_field(field), key, true, depth + 1) &&
                write_value(self, value_field(field), value, true, depth + 1) && within_size(self);
    if (!done) return blame(self, field, key, 0);
    output_close(&self->out, unsized);
    return true;
}

static bool write_map(Encoder *self, const Field *field, PyObject *dict, int depth) {
    if (self->options & SORT_MAPS && PyDict_GET_SIZE(dict) > 1)
        dict = PyObject_CallFunctionObjArgs(self->state->sorted_map, objects_of(field)->info, dict,
                                            NULL);
    else if (PyDict_CheckExact(dict))
        Py_INCREF(dict);
    else /* an OrderedDict keeps an order of its own */
        dict = PyObject_CallOneArg((PyObject *)&PyDict_Type, dict);
    if (!dict) return blame(self, field, Py_None, 0);
    PyObject *key, *value;
    Py_ssize_t position = 0, count = PyDict_GET_SIZE(dict);
    bool done = true;
    if (HAS_GIL) fetch_successors(((PyDictObject *)dict)->ma_keys);
    for (Py_ssize_t i = 0; done && i < count; i++) {
        if (is_time_to_scout(field, i, count)) scout_entries(dict, position);
        if (!pin_entry(dict, &position, &key, &value)) break;
        key = keep(key);
        value = keep(value);
        done = write_entry(self, field, key, value, depth);
        Py_DECREF(key);
        Py_DECREF(value);
    }
    Py_DECREF(dict);
    return done;
}

/* Messages */

HOT bool write_single(Encoder *self, const Field *field, PyObject *value, int depth) {
    bool is_written = field->kind == KIND_MESSAGE && ((Storage *)value)->marks & WRITTEN;
    if (!is_written && !counts(field, value, 0)) return true;
    return (write_value(self, field, value, true, depth) && within_size(self)) ||
           blame(self, field, Py_None, 0);
}

/* Takes the reference to the value, which is NULL after an error. */
HOT bool write_field(Encoder *self, const Field *field, PyObject *value, int depth) {
    if (!value) return false;
    bool done;
    if (is_container(field)) fetch_successors(value);
    if (value == ABSENT)
        done = true;
    else if (field->repeated)
        done =
            !PyList_GET_SIZE(value) ||
            (field->packed && !(self->options & ONE_NAN) && try_short_packed(self, field, value)) ||
            write_list(self, field, value, depth);
    else if (field->key_kind)
        done = !PyDict_GET_SIZE(value) || write_map(self, field, value, depth);
    else
        done = write_single(self, field, value, depth);
    Py_DECREF(value);
    return done;
}

/* Many a built message, such as a Feature and its list, is nothing but one object. */
HOT bool write_content(Encoder *self, Storage *message, int depth) {
    uint32_t tenant = message->tenants[0];
    if (!HAS_GIL || message->size || message->annex || tenant == VACANT ||
        message->tenants[1] != VACANT)
        return write_message(self, message, depth);
    PyObject *value = message->near_slots[0];
    const Field *field = &message->layout->table.fields[tenant - 1];
    return !value || write_field(self, field, Py_NewRef(value), depth);
}

/* Whether the options could change how a field's bytes are written. */
static inline bool is_affected(const Field *field, int options) {
    if (!(options & (SORT_MAPS | ONE_NAN))) return false;
    return field->key_kind || field->kind == KIND_MESSAGE ||
           (options & ONE_NAN && (field->kind == KIND_FLOAT || field->kind == KIND_DOUBLE));
}

HOT bool write_data(Encoder *self, Storage *message, Span part) {
    return !span_size(part) || output_run(&self->out, part, message->source);
}

COLD bool write_unknown(Encoder *self, Storage *message) {
    PyObject *unknown = self->options & SORT_MAPS
                            ? canonical_unknown(message, self->options & ONE_NAN)
                            : unknown_fields(message);
    bool done = unknown && output_run(&self->out, span_of_bytes(unknown), unknown);
    Py_XDECREF(unknown);
    return done;
}

static bool write_message(Encoder *self, Storage *message, int depth) {
    const Table *table = &message->layout->table;
    Span rest = whole_span(message), run;
    /* Bytes that were shallow enough where they came from may be too deep here. */
    bool too_deep = span_size(rest) && depth + message->height > MAX_DEPTH &&
                    validate(table, rest, depth).damage;
    if (!too_deep && !(self->options & (SORT_MAPS | ONE_NAN)) &&
        is_unchanged(message, EDITED, depth))
        return write_data(self, message, rest);

    fetch_successors(rest.start);
    const uint8_t *waiting = rest.start; /* runs that follow one another are copied as one */
    const Field *next = take_run(table, &rest, &run);
    for (uint32_t i = 0;; i++) {
        i = Py_MIN(next_index(message, message->held, i), next ? next->index : table->count);
        if (i >= table->count) break;
        const Field *field = &table->fields[i];
        const Slot *slot = find_slot(message, i);
        if ((slot && *slot) || (field == next && (too_deep || is_affected(field, self->options)))) {
            if (!write_data(self, message, (Span){waiting, run.start})) return false;
            PyObject *value = slot ? keep(pin_slot(message, slot)) : NULL;
            if (!write_field(self, field, value ? value : slot_value(message, field), depth))
                return false;
            waiting = field == next ? run.end : run.start;
        }
        if (field == next) next = take_run(table, &rest, &run);
    }
    if (!has_own_unknown(message) && !(self->options & SORT_MAPS && span_size(run)))
        return write_data(self, message, (Span){waiting, run.end});
    return write_data(self, message, (Span){waiting, run.start}) && write_unknown(self, message);
}

/* Turn a TypeError or ValueError into an EncodeError that gives the path. */
static void report(Encoder *self, Storage *message) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError) && !PyErr_ExceptionMatches(PyExc_ValueError))
        return;
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    if (!self->steps_upward) self->steps_upward = PyList_New(0);
    if (self->steps_upward)
        raise_error(PyObject_CallFunctionObjArgs(self->state->encode_error, Py_TYPE(message),
                                                 self->steps_upward, cause, NULL));
    Py_XDECREF(type);
    Py_XDECREF(cause);
    Py_XDECREF(traceback);
}

static PyObject *write_root(Storage *message, int options) {
    Encoder self;
    output_init(&self.out);
    self.state = message->layout->state;
    self.options = options;
    self.steps_upward = self.remembered = NULL;
    PyObject *result = NULL;
    if (!write_message(&self, message, 0) || !within_size(&self))
        report(&self, message);
    else if (options & SIZE_ONLY)
        result = PyLong_FromSize_t(output_total(&self.out));
    else
        result = output_bytes(&self.out);
    output_free(&self.out);
    Py_XDECREF(self.steps_upward);
    Py_XDECREF(self.remembered);
    return result;
}

/* Sorting new bytes spares building the objects. Where it will not do, they are written again. */
static PyObject *write_sorted(Storage *message) {
    const Table *table = &message->layout->table;
    bool is_canonical = is_unchanged(message, EDITED, 0);
    PyObject *data = write_root(message, 0);
    if (!data && !PyErr_ExceptionMatches(PyExc_ValueError)) return NULL;
    if (!data) { /* the first fault in sorted order is the one to report */
        PyErr_Clear();
        return write_root(message, SORT_MAPS);
    }
    Span span = span_of_bytes(data);
    PyThreadState *thread = begin_pass(span_size(span));
    /* Without the GIL, a thread may have changed the message since we looked. */
    bool done =
        ((HAS_GIL && is_canonical) || validate(table, span, 0).canonical) && sort_maps(table, span);
    end_pass(thread);
    if (!done) Py_SETREF(data, write_root(message, SORT_MAPS));
    return data;
}

PyObject *encode(Storage *message, int options) {
    if (!ensure_layout(message)) return NULL;
    if (!options && is_input(message) && is_unchanged(message, EDITED, 0))
        return Py_NewRef(message->source);
    if (options == SORT_MAPS && !message->layout->table.holds_extensions)
        return write_sorted(message);
    return write_root(message, options);
}

/* Return the bytes for another program, which would refuse an unset required field. */
PyObject *serialize(Storage *message, int options) {
    PyObject *data = encode(message, options);
    if (!data) return NULL;
    const Layout *layout = message->layout;
    if (!layout->table.holds_required ||
        !may_lack_required(&layout->table, span_of_bytes(data), find_holder))
        return data;
    PyObject *check = layout->state->check_required;
    if (PyErr_Occurred() ||
        !passes(PyObject_CallFunctionObjArgs(check, Py_TYPE(message), data, NULL)))
        Py_CLEAR(data);
    return data;
}
