/* Whether the bytes that a message was parsed from still stand for it.
 *
 * An assignment marks its message, so scalars need no look. A list, a dict or a child can change
 * without our knowledge, so each that was read is held against its records. That is much quicker
 * than encoding it, and lets writing, comparing and copying work on the bytes alone.
 *
 * Nothing here allocates or runs Python code. A false alarm only costs time. Each `match_`
 * function returns the position after what it matched, or NULL. */
#include "messages.h"

/* Waiting for memory takes most of the time. Objects of one size lie in the order in which they
 * were made, which is mostly the order in which we come to them. */
HOT void fetch_successors(const void *object) {
#ifdef __GNUC__
    __builtin_prefetch((const void *)((uintptr_t)object + 1024));
    __builtin_prefetch((const void *)((uintptr_t)object + 1024 + 64));
#endif
}

HOT const uint8_t *match_tag(const uint8_t *p, const uint8_t *end, uint32_t number,
                             uint32_t wire_type) {
    uint64_t tag;
    return (p = wire_varint(p, end, &tag)) && tag == (number << 3 | wire_type) ? p : NULL;
}

/* Return the start of a payload, and set its size. */
HOT const uint8_t *match_header(const uint8_t *p, const uint8_t *end, uint32_t number,
                                uint64_t *size) {
    p = match_tag(p, end, number, WIRE_BYTES);
    return p && (p = wire_varint(p, end, size)) && *size <= (uint64_t)(end - p) ? p : NULL;
}

/* Whether a value is the child that a payload gives; or, without one, a placeholder. */
HOT bool is_child(const Field *field, const FieldObjects *objects, PyObject *value,
                  const uint8_t *payload, uint64_t size, uint8_t marks, int depth) {
    Storage *child = (Storage *)value;
    fetch_successors(child);
    return Py_IS_TYPE(value, (PyTypeObject *)objects->of) &&
           child->layout == layout_of_table(field->child) && child->size == size &&
           (!size || child->data == payload) &&
           (payload ? child->written : !child->written && !child->constructed) &&
           !(marks & SHARED && (Py_REFCNT(child) > 1 || has_attributes(child))) &&
           is_unchanged(child, marks, depth + 1);
}

HOT const uint8_t *match_number(const Field *field, const FieldObjects *objects, uint8_t kind,
                                PyObject *value, const uint8_t *p, const uint8_t *end) {
    uint64_t stored, bits;
    if (!(p = wire_number(p, end, kind_wire_type(kind), &stored))) return NULL;
    if (kind == KIND_FLOAT) { /* as a double, so that a copy keeps an assigned 0.1 unrounded */
        double wide = widen((uint32_t)stored);
        memcpy(&stored, &wide, sizeof wide);
        kind = KIND_DOUBLE;
    }
    if (!bits_from_number(kind, value, field, objects, &bits)) return NULL;
    return (kind == KIND_SFIXED32 ? (uint32_t)bits : bits) == stored ? p : NULL;
}

HOT const uint8_t *match_record(const Field *field, const FieldObjects *objects, uint32_t number,
                                uint8_t kind, PyObject *value, const uint8_t *p, const uint8_t *end,
                                uint8_t marks, int depth) {
    uint64_t size;
    if (kind < KIND_STRING) {
        p = match_tag(p, end, number, kind_wire_type(kind));
        return p ? match_number(field, objects, kind, value, p, end) : NULL;
    }
    if (!(p = match_header(p, end, number, &size))) return NULL;
    if (kind == KIND_MESSAGE)
        return is_child(field, objects, value, p, size, marks, depth) ? p + size : NULL;
    Span text = raw_text(kind, value);
    return text.start && (uint64_t)(text.end - text.start) == size && !memcmp(text.start, p, size)
               ? p + size
               : NULL;
}

HOT const uint8_t *match_list(const Field *field, const FieldObjects *objects, PyObject *list,
                              const uint8_t *p, const uint8_t *end, uint8_t marks, int depth) {
    Py_ssize_t count = PyList_GET_SIZE(list);
    uint64_t size;
    if (count) fetch_successors(&PyList_GET_ITEM(list, 0));
    if (field->packed) {
        if (!(p = match_header(p, end, field->number, &size))) return NULL;
        end = p + size;
        for (Py_ssize_t i = 0; p && i < count; i++)
            p = match_number(field, objects, field->kind, PyList_GET_ITEM(list, i), p, end);
        return p == end ? p : NULL;
    }
    for (Py_ssize_t i = 0; p && i < count; i++)
        p = match_record(field, objects, field->number, field->kind, PyList_GET_ITEM(list, i), p,
                         end, marks, depth);
    return p;
}

HOT const uint8_t *match_map(const Field *field, const FieldObjects *objects, PyObject *dict,
                             const uint8_t *p, const uint8_t *end, uint8_t marks, int depth) {
    PyObject *key, *value;
    Py_ssize_t position = 0;
    uint64_t size;
    for (Py_ssize_t left = PyDict_GET_SIZE(dict); p && left--;)
        if (PyDict_Next(dict, &position, &key, &value) &&
            (p = match_header(p, end, field->number, &size)) &&
            (p = match_record(field, objects, 1, field->key_kind, key, p, end, marks, depth)))
            p = match_record(field, objects, 2, field->kind, value, p, end, marks, depth);
    return p;
}

/* Return the field number at `p`. Past the known fields, which a group always is, a higher one. */
HOT uint32_t number_at(const uint8_t *p, const uint8_t *end) {
    uint64_t tag;
    return wire_varint(p, end, &tag) && (tag & 7) != WIRE_GROUP ? (uint32_t)(tag >> 3) : UINT32_MAX;
}

HOT const uint8_t *skip(const uint8_t *p, const uint8_t *end) {
    uint64_t tag, value;
    if (!(p = wire_varint(p, end, &tag))) return end;
    if ((tag & 7) != WIRE_BYTES) return (p = wire_number(p, end, tag & 7, &value)) ? p : end;
    return (p = wire_varint(p, end, &value)) && value <= (uint64_t)(end - p) ? p + value : end;
}

/* Mark the way to a change, or each level on it would search again. */
static bool changed(Storage *self, uint8_t marks) {
    self->marks |= marks & SHARED ? SHARED : EDITED;
    return false;
}

bool has_unchanged_objects(Storage *self, uint8_t marks, int depth) {
    const Layout *layout = self->layout;
    const uint8_t *p = self->size ? self->data : (const uint8_t *)"", *end = p + self->size;
    uint64_t bits = self->held & layout->mutable_fields;
    uint32_t next = number_at(p, end);
    if (depth > MAX_DEPTH) return changed(self, marks);
    fetch_successors(self->slots);
    for (uint32_t i = next_index(bits, 0); i < layout->table.count; i = next_index(bits, i + 1)) {
        PyObject *value = self->slots[i];
        const Field *field = &layout->table.fields[i];
        const FieldObjects *objects = &layout->objects[i];
        if (!value || value == ABSENT || !is_mutable(field)) continue;
        if (is_container(field)) fetch_successors(value);
        if (marks & SHARED && Py_REFCNT(value) > 1) return changed(self, marks);
        while (next < field->number)
            next = number_at(p = skip(p, end), end);
        if (next > field->number) {
            bool empty = field->repeated   ? !PyList_GET_SIZE(value)
                         : field->key_kind ? !PyDict_GET_SIZE(value)
                                           : is_child(field, objects, value, NULL, 0, marks, depth);
            if (empty) continue;
            return changed(self, marks);
        }
        p = field->repeated   ? match_list(field, objects, value, p, end, marks, depth)
            : field->key_kind ? match_map(field, objects, value, p, end, marks, depth)
                              : match_record(field, objects, field->number, KIND_MESSAGE, value, p,
                                             end, marks, depth);
        if (!p || (next = number_at(p, end)) == field->number) return changed(self, marks);
    }
    return true;
}
