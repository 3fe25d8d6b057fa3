/* From fields to bytes. What was never touched, or is unchanged, is copied from the input. */
#include "output.h"

typedef struct {
    Output out;
    State *state;
    int options;
    PyObject *steps_upward; /* the path of a failure, as it unwinds; else NULL */
} Encoder;

static bool write_message(Encoder *, Storage *message, int depth);

static bool refuse(PyObject *reason) {
    PyErr_SetObject(PyExc_ValueError, reason);
    return false;
}

static inline bool within_size(Encoder *self) {
    return output_total(&self->out) <= MAX_SIZE || refuse(self->state->too_large);
}

/* Add a step to the path of the error that is being raised. `key` overrides `index`. */
static bool blame(Encoder *self, const FieldObjects *objects, PyObject *key, Py_ssize_t index) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    if (!self->steps_upward) self->steps_upward = PyList_New(0);
    PyObject *step =
        key ? PyTuple_Pack(2, objects->info, key) : Py_BuildValue("On", objects->info, index);
    if (step && self->steps_upward) PyList_Append(self->steps_upward, step);
    Py_XDECREF(step);
    PyErr_Restore(type, error, traceback);
    return false;
}

static bool write_delimited(Encoder *self, uint32_t number, const void *run, size_t size,
                            PyObject *owner) {
    return output_tag(&self->out, number, WIRE_BYTES) &&
           output_number(&self->out, WIRE_VARINT, size) && output_run(&self->out, run, size, owner);
}

static bool write_child(Encoder *self, const Field *field, uint32_t number, Storage *child,
                        int depth) {
    Opening opening;
    if (depth >= MAX_DEPTH) return refuse(self->state->too_deep);
    if (field->wire_type == WIRE_GROUP)
        return output_tag(&self->out, number, WIRE_GROUP) &&
               write_message(self, child, depth + 1) &&
               output_tag(&self->out, number, WIRE_END_GROUP);
    if (!output_open(&self->out, number, &opening) || !write_message(self, child, depth + 1))
        return false;
    output_close(&self->out, opening);
    return true;
}

/* What one value is to be written as. */
typedef struct {
    const Field *field;
    const FieldObjects *objects;
    uint32_t number; /* 0 for no tag, inside a packed run */
    uint8_t kind;
    PyObject *check; /* the hook that cleans a value */
} Role;

static bool write_unclean(Encoder *self, const Role *role, PyObject *value, int depth);

/* The caller holds a reference to the value. */
static inline bool write_value(Encoder *self, const Role *role, PyObject *value, int depth) {
    uint64_t bits;
    if (role->kind == KIND_MESSAGE) {
        if (is_message_of(value, role->field, role->objects))
            return write_child(self, role->field, role->number, (Storage *)value, depth);
    } else if (role->kind >= KIND_STRING) {
        Span text = raw_text(role->kind, value);
        if (text.start)
            return write_delimited(self, role->number, text.start, text.end - text.start, value);
    } else if (bits_from_number(role->kind, value, role->field, role->objects, &bits)) {
        uint32_t wire_type = kind_wire_type(role->kind);
        if (self->options & ONE_NAN) bits = with_one_nan(role->kind, bits);
        return (!role->number || output_tag(&self->out, role->number, wire_type)) &&
               output_number(&self->out, wire_type, bits);
    }
    return write_unclean(self, role, value, depth);
}

static bool write_unclean(Encoder *self, const Role *role, PyObject *value, int depth) {
    if (role->kind == KIND_STRING && PyUnicode_CheckExact(value)) {
        PyObject *text =
            PyUnicode_AsEncodedString(value, "utf-8", role->field->utf8 ? NULL : "surrogateescape");
        bool done = text && write_delimited(self, role->number, PyBytes_AS_STRING(text),
                                            PyBytes_GET_SIZE(text), text);
        Py_XDECREF(text);
        if (text) return done;
        PyErr_Clear(); /* the hook words it better */
    }
    if (!role->check)
        return PyErr_Format(PyExc_TypeError, "cannot write a %s", Py_TYPE(value)->tp_name);
    Role once = *role;
    once.check = NULL;
    PyObject *clean = promote_int(role->kind, value, role->field);
    if (!clean) clean = PyObject_CallFunctionObjArgs(role->check, role->objects->info, value, NULL);
    bool done = clean && write_value(self, &once, clean, depth);
    Py_XDECREF(clean);
    return done;
}

/* Write a list's leading items while they are clean numbers, which runs no Python code.
 * Return how many they were, or -1. */
static Py_ssize_t write_clean_numbers(Encoder *self, const Role *role, PyObject *list) {
    enum { BATCH = 128 };
    uint32_t wire_type = kind_wire_type(role->kind);
    Py_ssize_t i = 0, count = self->options & ONE_NAN ? 0 : PyList_GET_SIZE(list);
    for (Py_ssize_t stop = 0; i == stop && i < count;) {
        uint8_t *p = output_reserve(&self->out, BATCH * WIRE_MAX_VARINT);
        if (!p || !within_size(self)) return -1;
        uint64_t bits;
        for (stop = Py_MIN(i + BATCH, count); i < stop; i++) {
            if (!bits_from_number(role->kind, PyList_GET_ITEM(list, i), role->field, role->objects,
                                  &bits))
                break;
            p = wire_put_number(p, wire_type, bits);
        }
        output_advance(&self->out, p);
    }
    return i;
}

static bool write_list(Encoder *self, Role role, PyObject *list, int depth) {
    Opening opening = {0};
    Py_ssize_t i = 0;
    if (role.field->packed) {
        if (!output_open(&self->out, role.number, &opening)) return false;
        role.number = 0;
        if ((i = write_clean_numbers(self, &role, list)) < 0) return false;
    }
    /* The list may shrink, or grow without end, while we write it. */
    for (Py_ssize_t count = PyList_GET_SIZE(list); i < count && i < PyList_GET_SIZE(list); i++) {
        PyObject *item = Py_NewRef(PyList_GET_ITEM(list, i));
        bool done = write_value(self, &role, item, depth) && within_size(self);
        Py_DECREF(item);
        if (!done) return blame(self, role.objects, NULL, i);
    }
    if (role.field->packed) output_close(&self->out, opening);
    return true;
}

static bool write_entry(Encoder *self, Role role, PyObject *key, PyObject *value, int depth) {
    Role key_role = {role.field, role.objects, 1, role.field->key_kind, self->state->checked_key};
    Opening opening;
    role.number = 2;
    Py_INCREF(key);
    Py_INCREF(value);
    bool done = (depth < MAX_DEPTH || refuse(self->state->too_deep)) &&
                output_open(&self->out, role.field->number, &opening) &&
                write_value(self, &key_role, key, depth + 1) &&
                write_value(self, &role, value, depth + 1) && within_size(self);
    if (done)
        output_close(&self->out, opening);
    else
        blame(self, role.objects, key, 0);
    Py_DECREF(key);
    Py_DECREF(value);
    return done;
}

static bool write_map(Encoder *self, Role role, PyObject *dict, int depth) {
    /* An OrderedDict keeps an order of its own. */
    if (self->options & SORT_MAPS && PyDict_GET_SIZE(dict) > 1)
        dict =
            PyObject_CallFunctionObjArgs(self->state->sorted_map, role.objects->info, dict, NULL);
    else if (!PyDict_CheckExact(dict))
        dict = PyObject_CallOneArg((PyObject *)&PyDict_Type, dict);
    else
        Py_INCREF(dict);
    if (!dict) return blame(self, role.objects, Py_None, 0);
    PyObject *key, *value;
    Py_ssize_t position = 0, left = PyDict_GET_SIZE(dict);
    bool done = true;
    while (done && left-- && PyDict_Next(dict, &position, &key, &value))
        done = write_entry(self, role, key, value, depth);
    Py_DECREF(dict);
    return done;
}

static bool write_field(Encoder *self, Storage *message, const Field *field, int depth) {
    PyObject *value = Py_XNewRef(slot_of(message, field));
    if (!value) value = slot_value(message, field);
    if (!value) return false;
    Role role = {field, objects_of(message->layout, field), field->number, field->kind,
                 self->state->checked};
    bool done = !counts(field, value, 0) ? true
                : field->repeated        ? write_list(self, role, value, depth)
                : field->key_kind ? write_map(self, role, value, depth)
                                  : (write_value(self, &role, value, depth) && within_size(self)) ||
                                        blame(self, role.objects, Py_None, 0);
    Py_DECREF(value);
    return done;
}

/* Whether the options could change how a field's bytes are written. */
static inline bool is_affected(const Field *field, int options) {
    if (!(options & (SORT_MAPS | ONE_NAN))) return false;
    return field->key_kind || field->kind == KIND_MESSAGE ||
           (options & ONE_NAN && (field->kind == KIND_FLOAT || field->kind == KIND_DOUBLE));
}

static bool write_message(Encoder *self, Storage *message, int depth) {
    const Table *table = &message->layout->table;
    Span run = {message->data, message->data};
    /* Bytes that were shallow enough where they came from may be too deep here. */
    bool too_deep = message->size && depth + message->height > MAX_DEPTH &&
                    validate(table, message->data, message->data + message->size, depth).damage;
    if (!too_deep && !(self->options & (SORT_MAPS | ONE_NAN)) &&
        is_unchanged(message, EDITED, depth))
        return output_run(&self->out, message->data, message->size, message->source);

    const Field *next = message->size ? next_run(message, &run) : NULL;
    for (uint32_t i = 0;; i++) {
        i = Py_MIN(next_index(message->held, i), next ? next->index : table->count);
        if (i >= table->count) break;
        const Field *field = &table->fields[i];
        PyObject *slot = slot_of(message, field);
        if (slot || (field == next && (too_deep || is_affected(field, self->options)))) {
            if (slot != ABSENT && !write_field(self, message, field, depth)) return false;
        } else if (field == next) {
            if (!output_run(&self->out, run.start, run.end - run.start, message->source))
                return false;
        }
        if (field == next) next = next_run(message, &run);
    }
    if (message->unknown) {
        PyObject *unknown = unknown_fields(message);
        bool done = unknown && output_run(&self->out, PyBytes_AS_STRING(unknown),
                                          PyBytes_GET_SIZE(unknown), unknown);
        Py_XDECREF(unknown);
        return done;
    }
    return !message->size ||
           output_run(&self->out, run.start, run.end - run.start, message->source);
}

/* Turn a TypeError or ValueError into an EncodeError that gives the path. */
static void report(Encoder *self, Storage *message) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError) && !PyErr_ExceptionMatches(PyExc_ValueError))
        return;
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    if (self->steps_upward || (self->steps_upward = PyList_New(0)))
        raise_error(PyObject_CallFunctionObjArgs(self->state->encode_error, Py_TYPE(message),
                                                 self->steps_upward, cause, NULL));
    Py_XDECREF(type);
    Py_XDECREF(cause);
    Py_XDECREF(traceback);
}

PyObject *encode(Storage *message, int options) {
    if (!ensure_layout(message)) return NULL;
    if (!options && is_input(message) && is_unchanged(message, EDITED, 0))
        return Py_NewRef(message->source);
    Encoder self;
    output_init(&self.out);
    self.state = message->layout->state;
    self.options = options;
    self.steps_upward = NULL;
    PyObject *result = NULL;
    if (!write_message(&self, message, 0) || !within_size(&self))
        report(&self, message);
    else if (options & SIZE_ONLY)
        result = PyLong_FromSize_t(output_total(&self.out));
    else
        result = output_bytes(&self.out);
    output_free(&self.out);
    Py_XDECREF(self.steps_upward);
    return result;
}
