/* From wire bytes to ProtoJSON, as json/writer.py writes it. */
#include "cursor.h"
#include "json_output.h"

#include <float.h>

static bool write_message(Json *, const Table *, Span data, int depth);

static bool write_null(Json *json) {
    return json->containers ? add_object(json, Py_NewRef(Py_None)) : EMIT(json, "null");
}

static bool write_real(Json *json, uint8_t kind, double value) {
    static const uint8_t WORDS[][SHORT_VALUE] = {"NaN", "Infinity", "-Infinity"};
    if (!isfinite(value)) {
        const uint8_t *word = WORDS[isnan(value) ? 0 : value > 0 ? 1 : 2];
        return emit_ascii(json, word, word + strlen((const char *)word));
    }
    if (kind == KIND_FLOAT && fabs(value) == FLT_MAX) /* see `_format_float` */
    {
        kind = KIND_DOUBLE;
        value = copysign(3.4028234e38, value);
    }
    if (json->containers)
        return add_object(json,
                          PyFloat_FromDouble(kind == KIND_FLOAT ? shortest_float32(value) : value));
    uint8_t *p = short_value(json);
    return p &&
           advance(json->pass, kind == KIND_FLOAT ? put_float(p, value) : put_double(p, value));
}

HOT bool write_integer(Json *json, uint8_t kind, uint64_t value, bool in_quotes) {
    uint8_t digits[SHORT_VALUE], *p;
    if (json->containers)
        return in_quotes ? emit_ascii(json, digits, put_integer(digits, kind, value))
                         : add_object(json, PyLong_FromLongLong((int64_t)value));
    if (!(p = short_value(json))) return false;
    *p = '"';
    p = put_integer(p + in_quotes, kind, value);
    *p = '"';
    return advance(json->pass, p + in_quotes);
}

HOT bool write_item(Json *json, const Field *field, Item item, int depth) {
    const Field *member;
    switch (field->kind) {
    case KIND_MESSAGE:
        return write_message(json, field->child, text_of(item), depth + 1);
    case KIND_STRING:
        return emit_string(json, text_of(item));
    case KIND_BYTES:
        return emit_bytes(json, text_of(item));
    case KIND_FLOAT:
    case KIND_DOUBLE:
        return write_real(json, field->kind, real_of(field->kind, item.value));
    case KIND_BOOL:
        if (json->containers) return add_object(json, PyBool_FromLong((long)item.value));
        return item.value ? EMIT(json, "true") : EMIT(json, "false");
    case KIND_ENUM:
        if (!(member = table_find(field->child, (uint32_t)item.value)))
            return !field->closed && write_integer(json, KIND_ENUM, item.value, false);
        if (field->child->form == FORM_NULL) return write_null(json);
        if (json->containers) return add_object(json, Py_NewRef(member->spelling->key));
        return emit_name(json, member->spelling->label);
    default:
        return write_integer(json, field->kind, item.value, is_64_bit(field->kind));
    }
}

static bool write_key(Json *json, uint8_t kind, Item key) {
    uint8_t word[SHORT_VALUE] = {0}, *end = word;
    if (kind == KIND_BOOL)
        end = key.value ? PUT(word, "true") : PUT(word, "false");
    else if (kind != KIND_STRING)
        end = put_integer(word, kind, key.value);
    if (json->containers) {
        json->key =
            end > word ? ascii_object(json, word, end - word) : string_object(json, text_of(key));
        return json->key;
    }
    return emit_next(json) &&
           (end > word ? emit_ascii(json, word, end) : emit_string(json, text_of(key))) &&
           EMIT(json, ": ");
}

static bool write_entry(Json *json, const Table *table, Span data, int depth) {
    Item pair[2];
    uint8_t kind = table->fields[0].kind;
    return take_pair(json->pass, table, data, pair) &&
           push_key(json->pass, kind == KIND_STRING ? hash_bytes(pair[0].data, pair[0].value)
                                                    : pair[0].value) &&
           write_key(json, kind, pair[0]) && write_item(json, &table->fields[1], pair[1], depth);
}

/* Write the value of a field: the one at the cursor, or else its default. */
HOT bool write_field(Json *json, Cursor *cursor, const Field *field, int depth) {
    Item item = ZERO_ITEM;
    if (!is_container(field))
        return (!has_item(cursor, field) || take_item(cursor, field, &item)) &&
               write_item(json, field, item, depth);
    size_t base = json->pass->keys.used;
    bool done = json->containers && field->repeated
                    ? open_container(json, new_list(count_items(cursor, field)))
                    : emit_open(json, field->key_kind ? '{' : '[');
    while (done && has_item(cursor, field))
        done = take_item(cursor, field, &item) &&
               (field->key_kind ? write_entry(json, field->entry, text_of(item), depth + 1)
                                : emit_next(json) && write_item(json, field, item, depth));
    return done && (!field->key_kind || pop_distinct_keys(json->pass, base)) &&
           emit_close(json, field->key_kind ? '}' : ']');
}

static bool write_defaults(Json *json, const Spelling *spellings, const Field *field,
                           const Field *end, int depth) {
    Cursor nothing = {0};
    for (; field < end; field++)
        if (has_default(field) && !(emit_key(json, &spellings[field->index]) &&
                                    write_field(json, &nothing, field, depth)))
            return false;
    return true;
}

static bool write_members(Json *json, const Table *table, Span data, int depth) {
    const Spelling *spellings = spellings_of(json->pass, table);
    if (!spellings) return false;
    Cursor cursor;
    cursor_start(&cursor, table, data);
    const Field *field, *unset = table->fields;
    while ((field = next_field(json->pass, &cursor))) {
        if (json->options.defaults) {
            const Field *stop = unset;
            while (stop < table->fields + table->count && stop->number < field->number)
                stop++;
            if (!write_defaults(json, spellings, unset, stop, depth)) return false;
            unset = stop == field ? stop + 1 : stop;
        }
        const Spelling *key =
            is_extension(table, field) ? field->spelling : &spellings[field->index];
        if (!emit_key(json, key) || !write_field(json, &cursor, field, depth)) return false;
    }
    return !cursor.failed &&
           (!json->options.defaults ||
            write_defaults(json, spellings, unset, table->fields + table->count, depth));
}

static bool write_fixed_key(Json *json, const char *key) {
    uint8_t word[SHORT_VALUE] = {0};
    if (json->containers) {
        json->key = PyUnicode_FromString(key);
        return json->key != NULL;
    }
    memcpy(word, key, strlen(key));
    return emit_next(json) && emit_ascii(json, word, word + strlen(key)) && EMIT(json, ": ");
}

static bool write_any(Json *json, Span url, Span data, int depth) {
    if (!span_size(url) && !span_size(data)) return emit_open(json, '{') && emit_close(json, '}');
    Pass *pass = json->pass;
    const Table *table = payload_table(pass, url, false);
    const uint8_t *input_end = pass->input_end;
    uint8_t *copy;
    if (!table || !make_canonical(pass, table, &data, &copy)) return false;
    bool done = emit_open(json, '{') && write_fixed_key(json, "@type") && emit_string(json, url);
    if (copy) pass->input_end = data.end;
    if (table->form == FORM_PLAIN)
        done = done && write_members(json, table, data, depth);
    else
        done = done && write_fixed_key(json, "value") && write_message(json, table, data, depth);
    pass->input_end = input_end;
    free(copy);
    return done && emit_close(json, '}');
}

/* Write a wrapper, a Struct, a ListValue or a Value as the one field that it has. */
static bool write_only_field(Json *json, const Table *table, Span data, int depth) {
    Cursor cursor;
    cursor_start(&cursor, table, data);
    const Field *field = next_field(json->pass, &cursor);
    if (table->form == FORM_VALUE) {
        if (!field) return !cursor.failed && write_null(json);
        if (field->kind == KIND_ENUM
                ? cursor.next.value != 0
                : field->kind == KIND_DOUBLE && !isfinite(double_from_bits(cursor.next.value)))
            return false;
    }
    return write_field(json, &cursor, field ? field : table->fields, depth) &&
           !next_field(json->pass, &cursor) && !cursor.failed;
}

static bool write_special(Json *json, const Table *table, Span data, int depth) {
    if (table->form == FORM_ONLY_FIELD || table->form == FORM_VALUE)
        return write_only_field(json, table, data, depth);
    Item pair[2];
    uint8_t text[SHORT_VALUE] = {0};
    if (table->form == FORM_RARE || !take_pair(json->pass, table, data, pair)) return false;
    if (table->form == FORM_ANY)
        return write_any(json, text_of(pair[0]), text_of(pair[1]), depth + 1);
    return emit_ascii(json, text,
                      (table->form == FORM_DURATION ? put_duration : put_timestamp)(
                          text, (int64_t)pair[0].value, (int64_t)pair[1].value));
}

static bool write_message(Json *json, const Table *table, Span data, int depth) {
    if (depth > DEEPEST) return false;
    if (table->form != FORM_PLAIN) return write_special(json, table, data, depth);
    return emit_open(json, '{') && write_members(json, table, data, depth) && emit_close(json, '}');
}

bool write_json(Pass *pass, const Table *table, Span data, JsonOptions options) {
    Json json = {pass, options, .indent_is_spaces = true};
    for (size_t i = 0; i < span_size(options.indent); i++) {
        json.indent_is_spaces &= options.indent.start[i] == ' ';
        pass->not_ascii |= options.indent.start[i] > LAST_ASCII;
    }
    pass->input_end = data.end;
    return write_message(&json, table, data, 0);
}

bool write_objects(Pass *pass, const Table *table, Span data, JsonOptions options, PyObject *list) {
    PyObject *containers[2 * MAX_DEPTH + 4]; /* each level is a dict, and at most one list */
    Json json = {pass, options, .containers = containers, .state = layout_of_table(table)->state};
    containers[0] = list;
    bool done = write_message(&json, table, data, 0);
    Py_XDECREF(json.key);
    return done;
}
