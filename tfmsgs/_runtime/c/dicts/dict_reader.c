/* From nested dicts to wire bytes: ProtoJSON's, as json/reader.py reads them, or those of Python
 * values, as pydict.py does.
 *
 * An Any or a time calls into Python, and another thread may change any list or dict. So every
 * function holds a reference to the value that it passes down. */
#include "dict_scalars.h"

typedef struct {
    Pass pass;
    bool is_json;
    bool is_rounded; /* a float of the present field */
    /* A float field reads as the double that it was given, so those that the wire has rounded are
     * assigned afterwards. For each, this has a list of its value, then the way up to the root. */
    PyObject *rounded;
} Reader;

/* The fields of google.protobuf.Value. */
enum { NULL_VALUE = 1, NUMBER_VALUE, STRING_VALUE, BOOL_VALUE, STRUCT_VALUE, LIST_VALUE };

static bool read_message(Reader *, const Table *, PyObject *value, int depth);

static inline Py_ssize_t count_rounded(const Reader *reader) {
    return reader->rounded ? PyList_GET_SIZE(reader->rounded) : 0;
}

/* Add a step to the floats that were noted since there were `first`. `place` may be None. */
COLD bool add_step(Reader *reader, Py_ssize_t first, const Field *field, PyObject *place) {
    PyObject *step = PyTuple_Pack(2, objects_of(field)->name, place);
    bool done = step != NULL;
    for (Py_ssize_t i = first; done && i < count_rounded(reader); i++) {
        PyObject *way = keep(pin_item(reader->rounded, i));
        done = way && PyList_Append(way, step) == 0;
        Py_XDECREF(way);
    }
    Py_XDECREF(step);
    return done;
}

COLD bool note_rounded(Reader *reader, PyObject *value) {
    reader->is_rounded = false;
    if (!reader->rounded) reader->rounded = PyList_New(0);
    PyObject *way = reader->rounded ? Py_BuildValue("[O]", value) : NULL;
    bool done = way && PyList_Append(reader->rounded, way) == 0;
    Py_XDECREF(way);
    return done;
}

HOT bool read_number(Reader *reader, const Field *field, PyObject *value, bool is_key) {
    uint64_t bits = 0;
    Span text;
    bool done;
    if (field->kind == KIND_ENUM && value == Py_None)
        done = reader->is_json && field->child->form == FORM_NULL;
    else if (field->kind == KIND_ENUM)
        done = get_member(field, value, &bits);
    else if (get_ascii(value, &text))
        done = reader->is_json && get_quoted(field->kind, text, is_key, &bits);
    else if (is_real(field->kind))
        done = get_real(field->kind, value, &bits, &reader->is_rounded);
    else
        done = bits_from_number(field, value, &bits);
    if (done) add_number(&reader->pass, field, bits);
    return done;
}

HOT bool add_bytes(Pass *pass, Span bytes) {
    if (!reserve(pass, span_size(bytes))) return false;
    memcpy(pass->p, bytes.start, span_size(bytes));
    pass->p += span_size(bytes);
    return true;
}

HOT bool read_string(Reader *reader, const Field *field, PyObject *value) {
    Pass *pass = &reader->pass;
    Span text;
    if (field->kind == KIND_STRING) return get_utf8(value, &text) && add_bytes(pass, text);
    if (!reader->is_json) return PyBytes_CheckExact(value) && add_bytes(pass, span_of_bytes(value));
    return get_ascii(value, &text) && reserve(pass, span_size(text)) &&
           scan_base64(text.start, text.end, &pass->p) == text.end;
}

/* A time or a wrapper, given as the plain value that it reads as. */
COLD bool read_plain(Reader *reader, const Field *field, PyObject *value) {
    const Layout *layout = layout_of_table(field->child);
    const FieldObjects *objects = objects_of(field);
    if (field->child->form == FORM_RARE) return false;
    if (field->child->form == FORM_ONLY_FIELD) {
        const Field *only = field->child->fields;
        if (!reserve(&reader->pass, 0)) return false;
        if (only->kind < KIND_STRING) return read_number(reader, only, value, false);
    }
    PyObject *message =
        PyObject_CallFunctionObjArgs(layout->state->checked, objects->info, value, NULL);
    if (!message) {
        if (PyErr_ExceptionMatches(PyExc_TypeError) || PyErr_ExceptionMatches(PyExc_ValueError))
            PyErr_Clear();
        return false;
    }
    PyObject *data = message == value ? NULL : PyObject_Bytes(message);
    bool done = data && add_bytes(&reader->pass, span_of_bytes(data));
    Py_XDECREF(data);
    Py_DECREF(message);
    return done;
}

static bool read_item(Reader *reader, const Field *field, PyObject *value, bool is_key, int depth) {
    Pass *pass = &reader->pass;
    Opening opening;
    bool done;
    if (!reserve(pass, 0)) return false;
    if (field->kind < KIND_STRING) return read_number(reader, field, value, is_key);
    if (!open_record(pass, field, &opening)) return false;
    if (field->kind != KIND_MESSAGE)
        done = read_string(reader, field, value);
    else if (field->plain && !reader->is_json)
        done = read_plain(reader, field, value);
    else
        done = read_message(reader, field->child, value, depth + 1);
    if (done) close_record(pass, &opening, keeps_zero(field));
    return done;
}

static bool read_list(Reader *reader, const Field *field, PyObject *list, int depth) {
    Pass *pass = &reader->pass;
    Opening run = {0};
    if (!PyList_CheckExact(list)) return false;
    if (field->packed && !(reserve(pass, 0) && open_record(pass, field, &run))) return false;
    for (Py_ssize_t index = 0;; index++) {
        PyObject *item = keep(pin_item(list, index));
        if (!item) break;
        Py_ssize_t first = count_rounded(reader);
        bool done = read_item(reader, field, item, false, depth);
        Py_DECREF(item);
        if (done && count_rounded(reader) > first) {
            PyObject *place = PyLong_FromSsize_t(index);
            done = place && add_step(reader, first, field, place);
            Py_XDECREF(place);
        }
        if (!done) return false;
    }
    if (field->packed) close_record(pass, &run, false);
    return true;
}

static bool read_entry(Reader *reader, const Field *field, PyObject *key, PyObject *value,
                       int depth) {
    Pass *pass = &reader->pass;
    const Table *entry = field->entry;
    Py_ssize_t first = count_rounded(reader);
    Opening opening;
    if (!reserve(pass, 0) || !open_record(pass, field, &opening)) return false;
    if (!read_item(reader, &entry->fields[0], key, true, depth + 1)) return false;
    if (field->key_kind != KIND_STRING) { /* 1 and "1" are one key */
        size_t size = position(pass) - opening.payload;
        if (!push_key(pass, hash_bytes(pass->start + opening.payload, size))) return false;
    }
    if (!read_item(reader, &entry->fields[1], value, false, depth + 1)) return false;
    close_record(pass, &opening, true);
    return count_rounded(reader) == first || add_step(reader, first, field, key);
}

static bool read_map(Reader *reader, const Field *field, PyObject *dict, int depth) {
    size_t base = reader->pass.keys.used;
    bool done = PyDict_CheckExact(dict);
    PyObject *key;
    PyObject *value;
    for (Py_ssize_t next = 0; done && pin_entry(dict, &next, &key, &value);) {
        key = keep(key);
        value = keep(value);
        done = read_entry(reader, field, key, value, depth);
        Py_DECREF(key);
        Py_DECREF(value);
    }
    return done && pop_distinct_keys(&reader->pass, base);
}

HOT bool read_field(Reader *reader, const Field *field, PyObject *value, int depth) {
    if (field->key_kind) return read_map(reader, field, value, depth);
    if (field->repeated) return read_list(reader, field, value, depth);
    return read_item(reader, field, value, false, depth);
}

/* Whether null is a value of the field. For any other, it means unset. */
static inline bool holds_null(const Field *field) {
    return field->has_presence && field->child &&
           (field->child->form == FORM_VALUE || field->child->form == FORM_NULL);
}

HOT bool read_member(Reader *reader, const Field *field, PyObject *value, Given *given, int depth) {
    if (reader->is_json) {
        if (!give_once(given, field)) return false;
        if (value == Py_None && !holds_null(field)) return true;
        return read_field(reader, field, value, depth);
    }
    if (value == Py_None) return true;
    Py_ssize_t first = count_rounded(reader);
    if (!give_once(given, field) || !read_field(reader, field, value, depth)) return false;
    if (reader->is_rounded) {
        if (!note_rounded(reader, value)) return false;
    } else if (is_container(field)) {
        return true; /* it has added its own steps */
    }
    return count_rounded(reader) == first || add_step(reader, first, field, Py_None);
}

COLD bool read_extension(Reader *reader, const Table *table, PyObject *key, PyObject *value,
                         Given *given, int depth) {
    Py_ssize_t first = count_rounded(reader);
    Extension extension;
    Span name;
    if (!get_ascii(key, &name) || value == Py_None) return false;
    const Field *field = open_extension(&reader->pass, table, name, given, &extension);
    if (!field || !read_field(reader, field, value, depth)) return false;
    bool is_rounded = !reader->is_json && (reader->is_rounded || count_rounded(reader) > first);
    return !is_rounded && close_extension(&reader->pass, &extension);
}

static bool is_type_key(PyObject *key) {
    Span text;
    return get_ascii(key, &text) && is_word(text, "@type");
}

static bool read_members(Reader *reader, const Table *table, PyObject *dict, bool in_any,
                         int depth) {
    Given given = {0};
    bool done = PyDict_CheckExact(dict);
    PyObject *key;
    PyObject *value;
    for (Py_ssize_t next = 0; done && pin_entry(dict, &next, &key, &value);) {
        const Field *field = field_named(table, key);
        value = keep(value);
        if (field) {
            unpin(key);
            done = read_member(reader, field, value, &given, depth);
        } else {
            key = keep(key);
            done = (in_any && is_type_key(key)) ||
                   read_extension(reader, table, key, value, &given, depth);
            Py_DECREF(key);
        }
        Py_DECREF(value);
    }
    return done;
}

/* Return a reference to the value of a key, or NULL. */
static PyObject *member_named(PyObject *dict, const char *name) {
    PyObject *key = PyUnicode_FromString(name);
    PyObject *value = key ? keep(pin_value(dict, key)) : NULL;
    Py_XDECREF(key);
    return value;
}

static bool read_payload(Reader *reader, const Table *any, PyObject *dict, PyObject *url,
                         int depth) {
    Pass *pass = &reader->pass;
    Opening opening;
    Span text;
    const Table *table = get_ascii(url, &text) ? payload_table(pass, text, false) : NULL;
    if (!table || !read_item(reader, &any->fields[0], url, false, depth)) return false;
    if (!reserve(pass, 0) || !open_record(pass, &any->fields[1], &opening)) return false;
    bool done;
    if (table->form == FORM_PLAIN) {
        done = read_members(reader, table, dict, true, depth + 1);
    } else {
        PyObject *value = PyDict_GET_SIZE(dict) == 2 ? member_named(dict, "value") : NULL;
        done = value && read_message(reader, table, value, depth + 1);
        Py_XDECREF(value);
    }
    return done && close_payload(pass, table, &opening);
}

static bool read_any(Reader *reader, const Table *any, PyObject *dict, int depth) {
    if (!PyDict_CheckExact(dict)) return false;
    if (!PyDict_GET_SIZE(dict)) return true;
    PyObject *url = member_named(dict, "@type");
    bool done = url && read_payload(reader, any, dict, url, depth);
    Py_XDECREF(url);
    return done;
}

static bool read_time(Pass *pass, const Table *table, PyObject *value) {
    int64_t seconds;
    int64_t nanos;
    Span text;
    if (!get_ascii(value, &text) || !reserve(pass, 0)) return false;
    const uint8_t *end = table->form == FORM_DURATION
                             ? scan_duration(text.start, &seconds, &nanos)
                             : scan_timestamp(text.start, &seconds, &nanos);
    if (end != text.end) return false;
    add_number(pass, &table->fields[0], (uint64_t)seconds);
    add_number(pass, &table->fields[1], (uint64_t)nanos);
    return true;
}

static uint32_t value_number(PyObject *value) {
    if (value == Py_None) return NULL_VALUE;
    if (PyBool_Check(value)) return BOOL_VALUE;
    if (PyUnicode_Check(value)) return STRING_VALUE;
    if (PyDict_Check(value)) return STRUCT_VALUE;
    return PyList_Check(value) ? LIST_VALUE : NUMBER_VALUE;
}

static bool read_message(Reader *reader, const Table *table, PyObject *value, int depth) {
    if (depth > DEEPEST) return false;
    switch (reader->is_json ? table->form : FORM_PLAIN) {
    case FORM_PLAIN:
        return read_members(reader, table, value, false, depth);
    case FORM_ANY:
        return read_any(reader, table, value, depth);
    case FORM_DURATION:
    case FORM_TIMESTAMP:
        return read_time(&reader->pass, table, value);
    case FORM_ONLY_FIELD:
        return read_field(reader, table->fields, value, depth);
    case FORM_VALUE:
        return read_field(reader, table_find(table, value_number(value)), value, depth);
    default:
        return false;
    }
}

/* (tables, layout, value, is_json). Returns the bytes and `Reader.rounded`, or None. */
static PyObject *from_objects(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    const Table *table = table_of_call(module, args, count, 4);
    if (!table) return NULL;
    Reader reader;
    reader.is_json = args[3] == Py_True;
    reader.is_rounded = false;
    reader.rounded = NULL;
    pass_begin(&reader.pass, args[0], TO_BYTES, 0);
    bool done = table->names && read_message(&reader, table, args[2], 0);
    done = done && settle(&reader.pass, 0, 0);
    pass_end(&reader.pass);
    PyObject *result = pass_result(&reader.pass, done);
    if (result && done)
        result = Py_BuildValue("NO", result, reader.rounded ? reader.rounded : Py_None);
    Py_XDECREF(reader.rounded);
    return result;
}

PyMethodDef dict_reader_functions[] = {
    {"from_objects", AS_METHOD(from_objects), METH_FASTCALL, NULL},
    {NULL},
};
