/* From wire bytes to nested dicts of Python values, as formats/pydict.py builds them.
 *
 * A float field reads as the double that it was given, of which the wire has only 32 bits. So each
 * function also gets `held`: the object that the bytes were written from, or NULL if there is none.
 * Each returns a new reference, or NULL to give up. */
#include "../formats/containers.h"
#include "../formats/cursor.h"
#include "../messages/messages.h"

typedef struct {
    Pass pass;
    State *state;
    bool defaults;
} Writer;

static PyObject *write_message(Writer *, const Table *, Span data, PyObject *held, int depth);

static inline bool may_hold_floats(const Field *field) {
    return field->kind == KIND_FLOAT || field->kind == KIND_MESSAGE;
}

/* Return the object of a field, if it was ever read or assigned. */
static inline PyObject *held_field(PyObject *message, const Field *field) {
    if (!message || !may_hold_floats(field)) return NULL;
    PyObject *value = keep(pin_field((Storage *)message, field));
    if (value == ABSENT) Py_CLEAR(value);
    return value;
}

static PyObject *write_float(uint64_t bits, PyObject *held) {
    double value = widen((uint32_t)bits);
    int64_t whole;
    if (!held || (is_small_int(held, &whole) && (double)whole == value))
        return PyFloat_FromDouble(value);
    return PyFloat_CheckExact(held) ? Py_NewRef(held) : NULL;
}

/* Nothing has checked an extension that became known only after its message was parsed. */
static inline bool is_text(const Field *field, Span text) {
    return !field->utf8 || is_ascii(text.start, span_size(text)) || is_utf8(text.start, text.end);
}

/* A time or a wrapper, which reads as a plain value. */
static PyObject *write_plain(const Field *field, Item item, PyObject *held) {
    const Layout *layout = layout_of_table(field->child);
    const FieldObjects *objects = objects_of(field);
    PyObject *stored = Py_XNewRef(held);
    if (!stored) {
        PyObject *data = bytes_of_span(text_of(item));
        if (!data) return NULL;
        stored = decode(objects->of, data);
        Py_DECREF(data);
        if (!stored) return NULL;
    }
    PyObject *value =
        PyObject_CallFunctionObjArgs(layout->state->plain, objects->info, stored, NULL);
    Py_DECREF(stored);
    return value;
}

HOT PyObject *write_item(Writer *writer, const Field *field, Item item, PyObject *held, int depth) {
    switch (field->kind) {
    case KIND_MESSAGE:
        if (held && !is_message_of(held, field)) return NULL;
        if (field->plain) return write_plain(field, item, held);
        return write_message(writer, field->child, text_of(item), held, depth + 1);
    case KIND_STRING:
        return is_text(field, text_of(item)) ? new_string(writer->state, text_of(item)) : NULL;
    case KIND_BYTES:
        return bytes_of_span(text_of(item));
    case KIND_FLOAT:
        return write_float(item.value, held);
    case KIND_DOUBLE:
        return PyFloat_FromDouble(double_from_bits(item.value));
    case KIND_BOOL:
        return Py_NewRef(item.value ? Py_True : Py_False);
    case KIND_ENUM:
        if (!field_admits(field, item.value)) return NULL; /* it is an unknown field */
        return number_from_bits(field, item.value);
    default:
        if (is_signed(field->kind)) return PyLong_FromLongLong((int64_t)item.value);
        return PyLong_FromUnsignedLongLong(item.value);
    }
}

/* Sizes, ids and the like, which need none of the checks of other items. */
static bool add_packed_ints(PyObject *list, Cursor *cursor, uint8_t kind) {
    Span rest = payload_of(&cursor->next);
    do { /* an empty record, as an extension may have, is left to Python */
        uint64_t bits;
        rest.start = wire_varint(rest.start, rest.end, &bits);
        if (!rest.start || !add_to_list(list, PyLong_FromLongLong((int64_t)number_of(kind, bits))))
            return false;
    } while (span_size(rest));
    cursor_advance(cursor);
    return true;
}

static PyObject *write_list(Writer *writer, Cursor *cursor, const Field *field, PyObject *held,
                            int depth) {
    if (held && !PyList_CheckExact(held)) return NULL;
    PyObject *list = new_list(count_items(cursor, field));
    bool is_packed = has_item(cursor, field) && cursor->next.wire_type == WIRE_BYTES;
    if (list && is_packed && field->kind <= KIND_INT64 &&
        !add_packed_ints(list, cursor, field->kind))
        Py_CLEAR(list);
    for (Py_ssize_t index = 0; list && has_item(cursor, field); index++) {
        PyObject *source = held ? keep(pin_item(held, index)) : NULL;
        PyObject *value = NULL;
        Item item;
        if (take_item(cursor, field, &item)) value = write_item(writer, field, item, source, depth);
        if (!add_to_list(list, value)) Py_CLEAR(list);
        Py_XDECREF(source);
    }
    return list;
}

HOT bool add_entry(Writer *writer, PyObject *dict, const Table *entry, Span data, PyObject *held,
                   int depth) {
    Item pair[2];
    if (!take_pair(&writer->pass, entry, data, pair)) return false;
    PyObject *key = write_item(writer, &entry->fields[0], pair[0], NULL, depth);
    if (!key) return false;
    PyObject *source = held ? keep(pin_value(held, key)) : NULL;
    PyObject *value = NULL;
    if (source || !held) value = write_item(writer, &entry->fields[1], pair[1], source, depth);
    bool done = add_to_dict(dict, key, value);
    Py_DECREF(key);
    Py_XDECREF(source);
    return done;
}

static PyObject *write_map(Writer *writer, Cursor *cursor, const Field *field, PyObject *held,
                           int depth) {
    if (held && !PyDict_CheckExact(held)) return NULL;
    PyObject *dict = new_dict();
    while (dict && has_item(cursor, field)) {
        Item item;
        if (!take_item(cursor, field, &item) ||
            !add_entry(writer, dict, field->entry, text_of(item), held, depth + 1))
            Py_CLEAR(dict);
    }
    return dict;
}

/* Return the value of a field: the one at the cursor, or else what it reads as while unset. */
HOT PyObject *write_field(Writer *writer, Cursor *cursor, const Field *field, PyObject *held,
                          int depth) {
    if (field->key_kind) return write_map(writer, cursor, field, held, depth);
    if (field->repeated) return write_list(writer, cursor, field, held, depth);
    Item item = ZERO_ITEM;
    if (has_item(cursor, field)) {
        if (!take_item(cursor, field, &item)) return NULL;
    } else if (field->optional) {
        return Py_NewRef(Py_None);
    } else if (field->kind != KIND_MESSAGE && !held) {
        return Py_NewRef(objects_of(field)->initial);
    }
    return write_item(writer, field, item, held, depth);
}

HOT bool add_field(Writer *writer, PyObject *dict, const Spelling *spellings, Cursor *cursor,
                   const Field *field, PyObject *message, int depth) {
    bool is_own = !is_extension(cursor->table, field);
    PyObject *held = is_own ? held_field(message, field) : NULL;
    PyObject *key = is_own ? spellings[field->index].key : field->spelling->key;
    bool done = add_to_dict(dict, key, write_field(writer, cursor, field, held, depth));
    Py_XDECREF(held);
    return done;
}

COLD bool add_every_field(Writer *writer, PyObject *dict, const Spelling *spellings, Cursor *cursor,
                          PyObject *held, int depth) {
    const Table *table = cursor->table;
    for (uint32_t unset = 0;;) {
        const Field *field = next_field(&writer->pass, cursor);
        uint32_t stop = field && !is_extension(table, field) ? field->index : table->count;
        if (field && stop < unset && stop < table->count) return false; /* extensions come last */
        for (; unset < stop; unset++)
            if (!table->fields[unset].retired &&
                !add_field(writer, dict, spellings, cursor, &table->fields[unset], held, depth))
                return false;
        if (!field) return true;
        if (!add_field(writer, dict, spellings, cursor, field, held, depth)) return false;
        unset = stop + 1;
    }
}

HOT bool add_set_fields(Writer *writer, PyObject *dict, const Spelling *spellings, Cursor *cursor,
                        PyObject *held, int depth) {
    bool was_extension = false;
    for (const Field *field; (field = next_field(&writer->pass, cursor));) {
        if (was_extension && !is_extension(cursor->table, field)) return false; /* they come last */
        was_extension = is_extension(cursor->table, field);
        if (!add_field(writer, dict, spellings, cursor, field, held, depth)) return false;
    }
    return true;
}

static PyObject *write_message(Writer *writer, const Table *table, Span data, PyObject *held,
                               int depth) {
    const Spelling *spellings = spellings_of(&writer->pass, table);
    PyObject *dict = spellings && depth <= DEEPEST ? new_dict() : NULL;
    if (!dict) return NULL;
    Cursor cursor;
    cursor_start(&cursor, table, data);
    bool done = writer->defaults ? add_every_field(writer, dict, spellings, &cursor, held, depth)
                                 : add_set_fields(writer, dict, spellings, &cursor, held, depth);
    if (!done || cursor.failed) Py_CLEAR(dict);
    return dict;
}

/* (tables, layout, message, its bytes, defaults, has_own_casing) */
static PyObject *to_pydict(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    const Table *table = table_of_call(module, args, count, 6);
    if (!table) return NULL;
    PyObject *message = args[2];
    PyObject *data = args[3];
    if (!storage_base(Py_TYPE(message)) || !PyBytes_Check(data) ||
        ((Storage *)message)->layout != layout_of_table(table))
        return PyErr_Format(PyExc_TypeError, "expected a message of the layout, and its bytes");
    Writer writer;
    writer.state = layout_of_table(table)->state;
    writer.defaults = args[4] == Py_True;
    pass_begin(&writer.pass, args[0], TO_OBJECTS, 0);
    writer.pass.has_own_casing = args[5] == Py_True;
    PyObject *dict = write_message(&writer, table, span_of_bytes(data), message, 0);
    pass_end(&writer.pass);
    return dict ? dict : pass_result(&writer.pass, false);
}

PyMethodDef dict_writer_functions[] = {
    {"to_pydict", AS_METHOD(to_pydict), METH_FASTCALL, NULL},
    {NULL},
};
