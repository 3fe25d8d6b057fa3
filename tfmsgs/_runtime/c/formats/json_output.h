/* JSON's values, written as characters or built as the objects that `json.loads` would give. */
#ifndef TFMSGS_JSON_OUTPUT_H
#define TFMSGS_JSON_OUTPUT_H

#include "containers.h"
#include "pass.h"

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
    bool done =
        json->key ? add_to_dict(container, json->key, value) : add_to_list(container, value);
    Py_CLEAR(json->key);
    return done;
}

static inline PyObject *ascii_object(Json *json, const uint8_t *data, size_t size) {
    return new_string(json->state, span_of(data, size));
}

static inline bool emit_name(Json *json, Span name) {
    uint8_t *p = reserve(json->pass, span_size(name));
    return p && advance(json->pass, put_name(p, name));
}

/* Return where a number or another short value may be written, or NULL. */
static inline uint8_t *short_value(Json *json) {
    return reserve(json->pass, 0);
}

#define EMIT(json, literal)                                                                        \
    (short_value(json) && advance((json)->pass, PUT((json)->pass->p, literal)))

HOT bool emit_margin(Json *json, bool comma) {
    Span indent = json->options.indent;
    size_t size = json->level * span_size(indent);
    uint8_t *p = reserve(json->pass, size);
    if (!p) return false;
    p[0] = ',';
    p[1] = ' ';
    if (!indent.start) return advance(json->pass, p + 2 * comma);
    p += comma;
    *p++ = '\n';
    if (json->indent_is_spaces)
        put_spaces(p, size);
    else
        for (size_t i = 0; i < size; i += span_size(indent))
            memcpy(p + i, indent.start, span_size(indent));
    return advance(json->pass, p + size);
}

/* Start an item of an array, or a key of an object. */
HOT bool emit_next(Json *json) {
    bool comma = !json->is_empty;
    json->is_empty = false;
    return json->containers || emit_margin(json, comma);
}

HOT bool emit_key(Json *json, const Spelling *spelling) {
    if (!json->containers) return emit_next(json) && emit_name(json, spelling->label);
    json->key = Py_NewRef(spelling->key);
    return true;
}

/* Takes the reference, as `add_object` does. */
HOT bool open_container(Json *json, PyObject *container) {
    if (!add_object(json, container)) return false;
    json->level++;
    json->containers[json->level] = container;
    return true;
}

HOT bool emit_open(Json *json, char bracket) {
    if (json->containers) return open_container(json, bracket == '{' ? new_dict() : new_list(0));
    json->level++;
    json->is_empty = true;
    return add_character(json->pass, bracket);
}

HOT bool emit_close(Json *json, char bracket) {
    json->level--;
    if (json->containers) return true;
    if (!json->is_empty && json->options.indent.start && !emit_margin(json, false)) return false;
    json->is_empty = false;
    return add_character(json->pass, bracket);
}

static inline uint8_t *put_unit(uint8_t *p, uint32_t unit) {
    p = PUT(p, "\\u");
    for (int shift = 12; shift >= 0; shift -= 4)
        *p++ = "0123456789abcdef"[unit >> shift & 15];
    return p;
}

/* Escape the character at `*data`, and pass it. */
static inline uint8_t *put_escape(uint8_t *p, const uint8_t **data, const uint8_t *end) {
    static const char LETTERS[LAST_ASCII + 1] = {
        ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
        ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    uint32_t code = **data;
    size_t size = code <= LAST_ASCII ? 1 : sequence_size(*data, end);
    if (!size) return NULL;
    code = code_point(*data, size);
    *data += size;
    if (code <= LAST_ASCII && LETTERS[code]) {
        p[0] = '\\';
        p[1] = LETTERS[code];
        return p + 2;
    }
    if (code < FIRST_OF_FOUR) return put_unit(p, code);
    code -= FIRST_OF_FOUR;
    p = put_unit(p, HIGH_SURROGATE + (code >> SURROGATE_BITS));
    return put_unit(p, LOW_SURROGATE + (code & SURROGATE_VALUE));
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
        if (data == end) return advance(pass, PUT(p, "\""));
        if ((p = put_escape(p, &data, end))) {
            pass->p = p;
            p = reserve(pass, end - data);
        }
    }
    return false;
}

/* Emit the characters in [start, end) as a string. They need no escapes. */
static inline bool emit_ascii(Json *json, const uint8_t start[SHORT_VALUE], const uint8_t *end) {
    if (!end) return false;
    if (json->containers) return add_object(json, ascii_object(json, start, end - start));
    uint8_t *p = short_value(json);
    if (!p) return false;
    *p++ = '"';
    memcpy(p, start, SHORT_VALUE);
    return advance(json->pass, PUT(p + (end - start), "\""));
}

static inline bool emit_bytes(Json *json, Span bytes) {
    size_t size = (span_size(bytes) + 2) / 3 * 4;
    if (json->containers) {
        PyObject *text = PyUnicode_New(size, LAST_ASCII);
        if (text) put_base64(PyUnicode_DATA(text), bytes.start, span_size(bytes));
        return add_object(json, text);
    }
    uint8_t *p = reserve(json->pass, size);
    return p &&
           advance(json->pass, PUT(put_base64(PUT(p, "\""), bytes.start, span_size(bytes)), "\""));
}

#endif
