/* JSON's values, written as characters or built as the objects that `json.loads` would give. */
#ifndef TFMSGS_JSON_OUTPUT_H
#define TFMSGS_JSON_OUTPUT_H

#include "pass.h"

#include "../messages/values.h"

typedef struct {
    Pass *pass;
    JsonOptions options;
    size_t level;
    bool is_empty; /* the innermost array or object */
    bool indent_is_spaces;
    PyObject **containers; /* those that are open, by level; NULL where characters are written */
    PyObject *key;         /* of the next value in a dict */
    State *state;
} Json;

/* Takes the reference to the value, which is NULL after an error. */
static inline bool add_object(Json *json, PyObject *value) {
    PyObject *container = json->containers[json->level];
    bool done = value && (json->key ? PyDict_SetItem(container, json->key, value)
                                    : PyList_Append(container, value)) == 0;
    Py_XDECREF(value);
    Py_CLEAR(json->key);
    return done;
}

/* Short strings recur, and most of the time goes into making and freeing objects. */
static inline PyObject *ascii_object(Json *json, const uint8_t *data, size_t size) {
    return key_from_span(json->state, span_of(data, size));
}

static inline bool emit_name(Json *json, Span name) {
    uint8_t *p = reserve(json->pass, span_size(name));
    return p && (json->pass->p = put_name(p, name));
}

/* Return where a number or another short value may be written, or NULL. */
static inline uint8_t *short_value(Json *json) {
    return reserve(json->pass, 0);
}

#define EMIT(json, literal) (short_value(json) && ((json)->pass->p = PUT((json)->pass->p, literal)))

HOT bool emit_margin(Json *json, bool comma) {
    Span indent = json->options.indent;
    size_t size = json->level * span_size(indent);
    uint8_t *p = reserve(json->pass, size);
    if (!p) return false;
    p[0] = ',';
    p[1] = ' ';
    if (!indent.start) return (json->pass->p = p + 2 * comma) != NULL;
    p += comma;
    *p++ = '\n';
    if (json->indent_is_spaces)
        for (size_t i = 0; i < size; i += 32)
            memset(p + i, ' ', 32);
    else
        for (size_t i = 0; i < size; i += span_size(indent))
            memcpy(p + i, indent.start, span_size(indent));
    return (json->pass->p = p + size) != NULL;
}

/* Start an item of an array, or a key of an object. */
HOT bool emit_next(Json *json) {
    bool comma = !json->is_empty;
    json->is_empty = false;
    return json->containers || emit_margin(json, comma);
}

HOT bool emit_key(Json *json, const Spelling *spelling) {
    if (json->containers) return (json->key = Py_NewRef(spelling->key)) != NULL;
    return emit_next(json) && emit_name(json, spelling->label);
}

HOT bool emit_open(Json *json, char bracket) {
    if (json->containers) {
        PyObject *container = bracket == '{' ? PyDict_New() : PyList_New(0);
        return add_object(json, container) && (json->containers[++json->level] = container);
    }
    json->level++;
    json->is_empty = true;
    return short_value(json) && (*json->pass->p++ = bracket);
}

HOT bool emit_close(Json *json, char bracket) {
    json->level--;
    if (json->containers) return true;
    if (!json->is_empty && json->options.indent.start && !emit_margin(json, false)) return false;
    json->is_empty = false;
    return short_value(json) && (*json->pass->p++ = bracket);
}

static inline uint8_t *put_unit(uint8_t *p, uint32_t unit) {
    p = PUT(p, "\\u");
    for (int shift = 12; shift >= 0; shift -= 4)
        *p++ = "0123456789abcdef"[unit >> shift & 15];
    return p;
}

/* Escape the character at `*data`, and pass it. */
static inline uint8_t *put_escape(uint8_t *p, const uint8_t **data, const uint8_t *end) {
    static const char LETTERS[128] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                      ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    uint32_t code = **data;
    size_t size = code < 0x80 ? 1 : sequence_size(*data, end);
    if (!size) return NULL;
    if (size > 1) code &= 0x7f >> size;
    for (size_t i = 1; i < size; i++)
        code = code << 6 | ((*data)[i] & 0x3f);
    *data += size;
    if (code < 0x80 && LETTERS[code]) {
        p[0] = '\\';
        p[1] = LETTERS[code];
        return p + 2;
    }
    if (code < 0x10000) return put_unit(p, code);
    return put_unit(put_unit(p, 0xd7c0 + (code >> 10)), 0xdc00 + (code & 0x3ff));
}

/* Return NULL, with no exception, for what is not UTF-8. */
static inline PyObject *string_object(Json *json, Span text) {
    if (is_ascii(text.start, span_size(text)))
        return ascii_object(json, text.start, span_size(text));
    if (!is_utf8(text.start, text.end)) return NULL;
    return PyUnicode_DecodeUTF8((const char *)text.start, span_size(text), NULL);
}

static inline bool emit_string(Json *json, Span text) {
    if (json->containers) return add_object(json, string_object(json, text));
    Pass *pass = json->pass;
    const uint8_t *data = text.start, *end = data + span_size(text);
    uint8_t *p = reserve(pass, span_size(text));
    if (p) *p++ = '"';
    while (p) {
        size_t count = copy_plain(p, data, end, pass->input_end, '"');
        p += count;
        data += count;
        if (data == end) return (pass->p = PUT(p, "\"")) != NULL;
        if ((p = put_escape(p, &data, end))) {
            pass->p = p;
            p = reserve(pass, end - data);
        }
    }
    return false;
}

/* Emit the characters in [start, end) as a string. They need no escapes. */
static inline bool emit_ascii(Json *json, const uint8_t start[40], const uint8_t *end) {
    if (!end) return false;
    if (json->containers) return add_object(json, ascii_object(json, start, end - start));
    uint8_t *p = short_value(json);
    if (!p) return false;
    *p++ = '"';
    memcpy(p, start, 40);
    return (json->pass->p = PUT(p + (end - start), "\"")) != NULL;
}

static inline bool emit_bytes(Json *json, Span bytes) {
    size_t size = (span_size(bytes) + 2) / 3 * 4;
    if (json->containers) {
        PyObject *text = PyUnicode_New(size, 127);
        if (text) put_base64(PyUnicode_DATA(text), bytes.start, span_size(bytes));
        return add_object(json, text);
    }
    uint8_t *p = reserve(json->pass, size);
    return p &&
           (json->pass->p = PUT(put_base64(PUT(p, "\""), bytes.start, span_size(bytes)), "\""));
}

#endif
