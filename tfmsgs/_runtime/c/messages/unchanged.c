/* Whether the bytes that a message was parsed from still stand for it.
 *
 * An assignment marks its message, so scalars need no look. A list, a dict or a child can change
 * without our knowledge, so each that was read is held against its records. That is much quicker
 * than encoding it, and lets writing, comparing and copying work on the bytes alone.
 *
 * Nothing here allocates or calls Python, so pins are enough. A false alarm only costs time. Each
 * `match_` function returns the position after what it matched, or NULL. */
#include "messages.h"

HOT const uint8_t *match_tag(const uint8_t *p, const uint8_t *end, const Field *field) {
    uint64_t tag;
    p = wire_varint(p, end, &tag);
    return p && tag == TAG(field->number, field->wire_type) ? p : NULL;
}

/* Return the start of a payload, and set its size. */
HOT const uint8_t *match_header(const uint8_t *p, const uint8_t *end, const Field *field,
                                uint64_t *size) {
    if (!(p = match_tag(p, end, field))) return NULL;
    p = wire_varint(p, end, size);
    return p && *size <= (uint64_t)(end - p) ? p : NULL;
}

/* Whether a value is the child that a payload gives; or, without one, a placeholder. */
HOT bool is_child(const Field *field, PyObject *value, const uint8_t *payload, uint64_t size,
                  uint8_t marks, int depth) {
    Storage *child = (Storage *)value;
    fetch_successors(child);
    return Py_IS_TYPE(value, child_class(field)) && child->layout == child_layout(field) &&
           child->size == size && (!size || child->data == payload) &&
           (payload ? child->marks & WRITTEN : !(child->marks & (WRITTEN | CONSTRUCTED))) &&
           !(marks & SHARED && (is_shared(value) || has_attributes(child))) &&
           is_unchanged(child, marks, depth + 1);
}

HOT const uint8_t *match_number(const Field *field, PyObject *value, const uint8_t *p,
                                const uint8_t *end) {
    uint64_t stored, bits;
    if (!(p = wire_number(p, end, field->item_wire_type, &stored))) return NULL;
    if (!exact_bits_from_number(field, value, &bits)) return NULL;
    return (field->kind == KIND_SFIXED32 ? (uint32_t)bits : bits) == stored ? p : NULL;
}

HOT const uint8_t *match_record(const Field *field, PyObject *value, const uint8_t *p,
                                const uint8_t *end, uint8_t marks, int depth) {
    uint64_t size;
    if (field->kind < KIND_STRING) {
        p = match_tag(p, end, field);
        return p ? match_number(field, value, p, end) : NULL;
    }
    if (!(p = match_header(p, end, field, &size))) return NULL;
    if (field->kind == KIND_MESSAGE)
        return is_child(field, value, p, size, marks, depth) ? p + size : NULL;
    Span text = raw_text(field->kind, value);
    return text.start && span_size(text) == size && starts_with(p, text) ? p + size : NULL;
}

HOT const uint8_t *match_list(const Field *field, PyObject *list, const uint8_t *p,
                              const uint8_t *end, uint8_t marks, int depth) {
    uint64_t size;
    if (HAS_GIL) fetch_successors(((PyListObject *)list)->ob_item);
    if (field->packed) {
        if (!(p = match_header(p, end, field, &size))) return NULL;
        end = p + size;
    }
    PyObject *item;
    for (Py_ssize_t i = 0; p && (item = pin_item(list, i)); i++) {
        p = field->packed ? match_number(field, item, p, end)
                          : match_record(field, item, p, end, marks, depth);
        unpin(item);
    }
    return !field->packed || p == end ? p : NULL;
}

HOT const uint8_t *match_map(const Field *field, PyObject *dict, const uint8_t *p,
                             const uint8_t *end, uint8_t marks, int depth) {
    PyObject *key, *value;
    Py_ssize_t position = 0, left = PyDict_GET_SIZE(dict);
    uint64_t size;
    while (p && left-- && pin_entry(dict, &position, &key, &value)) {
        p = match_header(p, end, field, &size);
        if (p) p = match_record(key_field(field), key, p, end, marks, depth);
        if (p) p = match_record(value_field(field), value, p, end, marks, depth);
        unpin(key);
        unpin(value);
    }
    return p;
}

HOT bool is_empty(const Field *field, PyObject *value, uint8_t marks, int depth) {
    if (field->repeated) return !PyList_GET_SIZE(value);
    if (field->key_kind) return !PyDict_GET_SIZE(value);
    return is_child(field, value, NULL, 0, marks, depth);
}

/* Whether a list, dict or child is as its run has it. `rest` moves past that run, and `next` is the
 * field number at its start. */
HOT bool match_field(const Field *field, PyObject *value, Span *rest, uint32_t *next, uint8_t marks,
                     int depth) {
    if (is_container(field)) fetch_successors(value);
    if (marks & SHARED && is_shared(value)) return false;
    while (*next < field->number) {
        rest->start = record_end(rest->start, rest->end);
        *next = number_at(rest->start, rest->end);
    }
    if (*next > field->number) return is_empty(field, value, marks, depth);
    if (field->repeated)
        rest->start = match_list(field, value, rest->start, rest->end, marks, depth);
    else if (field->key_kind)
        rest->start = match_map(field, value, rest->start, rest->end, marks, depth);
    else
        rest->start = match_record(field, value, rest->start, rest->end, marks, depth);
    if (!rest->start) return false;
    *next = number_at(rest->start, rest->end);
    return *next != field->number;
}

bool has_unchanged_objects(Storage *self, uint8_t marks, int depth) {
    const Layout *layout = self->layout;
    Span rest = whole_span(self);
    uint64_t bits = self->held & layout->mutable_fields;
    uint32_t next = number_at(rest.start, rest.end);
    bool same = depth <= MAX_DEPTH;
    for (uint32_t i = next_index(self, bits, 0); same && i != NO_INDEX;
         i = next_index(self, bits, i + 1)) {
        const Field *field = &layout->table.fields[i];
        if (i >= LAST_BIT && !is_mutable(field)) continue;
        PyObject *value = pin_field(self, field);
        if (is_object(value)) same = match_field(field, value, &rest, &next, marks, depth);
        unpin(value);
    }
    /* Mark the way to a change, or each level on it would search again. */
    if (!same) self->marks |= marks & SHARED ? SHARED : EDITED;
    return same;
}
