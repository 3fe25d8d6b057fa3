/* From ProtoJSON to wire bytes. Each `read_` function starts at a value and returns its end. */
#include "builder.h"

typedef const uint8_t *Input;

static Input read_message(Pass *, const Table *, Input p, int depth);

static inline Input skip_spaces(Input p) {
    while (*p <= ' ' && (*p == ' ' || *p == '\n' || *p == '\r' || *p == '\t'))
        p++;
    return p;
}

/* Pass a mark, and the spaces around it. */
static inline Input skip_mark(Input p, char mark) {
    if (!p) return NULL;
    p = skip_spaces(p);
    return *p == mark ? skip_spaces(p + 1) : NULL;
}

/* Move to the next item and return true; or move past the closer, or to NULL. */
HOT bool next_item(Input *at, char closer, bool is_first) {
    if (!*at) return false;
    Input p = skip_spaces(*at);
    if (*p == closer) {
        *at = p + 1;
        return false;
    }
    if (!is_first) p = *p == ',' ? skip_spaces(p + 1) : NULL;
    *at = p;
    return p != NULL;
}

static inline Input skip_quote(Input p) {
    return p && *p == '"' ? p + 1 : NULL;
}

HOT Input read_name(Pass *pass, const Table *table, Input p, const Field **member) {
    if (*p++ != '"') return NULL;
    Input end = memchr(p, '"', pass->input_end - p);
    if (!end) return NULL;
    *member = name_slot(&table->names->json, p, end - p)->field;
    return *member ? end + 1 : NULL;
}

/* Return the number of an escape such as \u00e9, or -1. */
static int32_t unit_at(Input p) {
    if (!(p = scan_word(p, "\\u"))) return -1;
    int32_t unit = 0;
    for (int i = 0, digit; i < 4; i++, unit = 16 * unit + digit)
        if ((digit = hex_value(p[i])) < 0) return -1;
    return unit;
}

static Input read_escape(uint8_t **out, Input p) {
    static const uint8_t MEANINGS[BYTE_VALUES] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (MEANINGS[p[1]]) {
        *(*out)++ = MEANINGS[p[1]];
        return p + 2;
    }
    enum { UNIT_SIZE = sizeof "\\u0000" - 1 };
    int32_t code = unit_at(p);
    if (code < 0 || (code >= LOW_SURROGATE && code < END_OF_SURROGATES)) return NULL;
    if (code >= HIGH_SURROGATE && code < LOW_SURROGATE) {
        p += UNIT_SIZE;
        int32_t low = unit_at(p);
        if (low < LOW_SURROGATE || low >= END_OF_SURROGATES) return NULL;
        code = FIRST_OF_FOUR + ((code - HIGH_SURROGATE) << SURROGATE_BITS) + (low - LOW_SURROGATE);
    }
    *out = put_code_point(*out, (uint32_t)code);
    return p + UNIT_SIZE;
}

/* Starts after the opening quote, and stops at the closing one. */
static inline Input read_characters(Pass *pass, Input p) {
    Input end = pass->input_end;
    uint8_t *out = pass->p;
    while (p) {
        size_t count = copy_plain(out, p, end, end, '"');
        out += count;
        p += count;
        if (*p == '\\')
            p = read_escape(&out, p);
        else if (*p > LAST_ASCII)
            p = copy_sequence(&out, p, end);
        else if (*p == LAST_ASCII)
            *out++ = *p++;
        else
            break;
    }
    pass->p = out;
    return p;
}

/* Read a number without its quotes, if it has any. */
static inline Input read_bare_number(Input p, uint8_t kind, bool quoted, uint64_t *bits) {
    Input end;
    if (kind == KIND_BOOL) {
        *bits = *p == 't';
        return scan_word(p, *p == 't' ? "true" : "false");
    }
    if (kind != KIND_FLOAT && kind != KIND_DOUBLE) return scan_integer(p, kind, bits);
    if (quoted && (end = scan_word(p, "NaN"))) {
        *bits = nan_bits(kind);
        return end;
    }
    if (quoted && (end = scan_word(p + (*p == '-'), "Infinity"))) {
        *bits = infinity_bits(kind, *p == '-');
        return end;
    }
    return scan_real(p, kind, bits);
}

HOT Input read_number(Pass *pass, const Field *field, Input p, bool is_key) {
    uint64_t bits = 0;
    bool quoted = *p == '"';
    const Field *member;
    if (field->kind == KIND_ENUM && quoted) {
        if ((p = read_name(pass, field->child, p, &member))) bits = (int32_t)member->number;
    } else if (field->kind == KIND_ENUM && *p == 'n') {
        p = field->child->form == FORM_NULL ? scan_word(p, "null") : NULL;
    } else {
        if (quoted != is_key && (is_key || field->kind == KIND_BOOL)) return NULL;
        p = read_bare_number(p + quoted, field->kind, quoted, &bits);
        if (quoted) p = skip_quote(p);
        if (field->kind == KIND_ENUM && field->closed && !table_find(field->child, (uint32_t)bits))
            return NULL;
    }
    if (p) add_number(pass, field, bits);
    return p;
}

static Input read_item(Pass *pass, const Field *field, Input p, bool is_key, int depth) {
    Opening opening;
    if (!p || !make_room(pass, p)) return NULL;
    if (field->kind < KIND_STRING) return read_number(pass, field, p, is_key);
    if (!open_record(pass, field, &opening)) return NULL;
    if (field->kind == KIND_MESSAGE)
        p = read_message(pass, field->child, p, depth + 1);
    else if (*p != '"')
        return NULL;
    else if (field->kind == KIND_STRING)
        p = skip_quote(read_characters(pass, p + 1));
    else
        p = skip_quote(scan_base64(p + 1, pass->input_end, &pass->p));
    if (p) close_record(pass, &opening, keeps_zero(field));
    return p;
}

static Input read_map(Pass *pass, const Field *field, Input p, int depth) {
    size_t base = pass->keys.used;
    Opening entry;
    if (*p++ != '{') return NULL;
    for (bool is_first = true; next_item(&p, '}', is_first); is_first = false) {
        if (!make_room(pass, p) || !open_record(pass, field, &entry) ||
            !(p = read_item(pass, &field->entry->fields[0], p, true, depth + 1)) ||
            !push_key(pass,
                      hash_bytes(pass->start + entry.payload, position(pass) - entry.payload)) ||
            !(p = read_item(pass, &field->entry->fields[1], skip_mark(p, ':'), false, depth + 1)))
            return NULL;
        close_record(pass, &entry, true);
    }
    return p && pop_distinct_keys(pass, base) ? p : NULL;
}

static inline Input read_field(Pass *pass, const Field *field, Input p, int depth) {
    if (!is_container(field)) return read_item(pass, field, p, false, depth);
    if (field->key_kind) return read_map(pass, field, p, depth);
    Opening run = {0};
    if (*p++ != '[' || (field->packed && !(make_room(pass, p) && open_record(pass, field, &run))))
        return NULL;
    for (bool is_first = true; next_item(&p, ']', is_first); is_first = false)
        p = read_item(pass, field, p, false, depth);
    if (p && field->packed) close_record(pass, &run, false);
    return p;
}

/* Whether null is a value of the field. For any other, it means unset. */
static bool holds_null(const Field *field) {
    return field->has_presence && field->child &&
           (field->child->form == FORM_VALUE || field->child->form == FORM_NULL);
}

COLD Input read_extension(Pass *pass, const Table *table, Input p, Given *given, int depth) {
    Extension extension;
    Input end = *p == '"' ? memchr(p + 1, '"', pass->input_end - p - 1) : NULL;
    if (!end) return NULL;
    const Field *field = open_extension(pass, table, (Span){p + 1, end}, given, &extension);
    p = field ? skip_mark(end + 1, ':') : NULL;
    if (!p || *p == 'n') return NULL;
    p = read_field(pass, field, p, depth);
    return p && close_extension(pass, &extension) ? p : NULL;
}

static Input read_members(Pass *pass, const Table *table, Input p, bool is_first, int depth) {
    Given given = {0};
    const Field *field = NULL, *last = table->fields;
    for (; next_item(&p, '}', is_first); is_first = false) {
        if (table->extendable && scan_word(p, "\"[")) {
            p = read_extension(pass, table, p, &given, depth);
            continue;
        }
        if (!(p = skip_mark(read_name(pass, table, p, &field), ':')) || !give_once(&given, field))
            return NULL;
        if (field < last) pass->out_of_order = true;
        p = *p == 'n' && !holds_null(field) ? scan_word(p, "null")
                                            : read_field(pass, field, p, depth);
        last = field;
    }
    return p;
}

/* Only Python reads an Any whose first key is not "@type". */
static Input read_any(Pass *pass, const Table *any, Input p, int depth) {
    if (!(p = skip_mark(p, '{'))) return NULL;
    if (*p == '}') return p + 1;
    size_t url = position(pass) + 2; /* after the tag and the first byte of the size */
    p = read_item(pass, &any->fields[0], skip_mark(scan_word(p, "\"@type\""), ':'), false, depth);
    if (!p || position(pass) <= url) return NULL;
    const Table *table =
        payload_table(pass, span_of(pass->start + url, position(pass) - url), false);
    Opening value;
    if (!table || !make_room(pass, p) || !open_record(pass, &any->fields[1], &value)) return NULL;
    if (table->form == FORM_PLAIN) {
        p = read_members(pass, table, p, false, depth + 1);
    } else {
        p = (p = skip_mark(p, ',')) ? skip_mark(scan_word(p, "\"value\""), ':') : NULL;
        if (p) p = skip_mark(read_message(pass, table, p, depth + 1), '}');
    }
    return p && close_payload(pass, table, &value) ? p : NULL;
}

static Input read_time(Pass *pass, const Table *table, Input p) {
    int64_t seconds, nanos;
    if (*p++ != '"' || !make_room(pass, p) ||
        !(p = (table->form == FORM_DURATION ? scan_duration : scan_timestamp)(p, &seconds, &nanos)))
        return NULL;
    add_number(pass, &table->fields[0], seconds);
    add_number(pass, &table->fields[1], nanos);
    return skip_quote(p);
}

static Input read_message(Pass *pass, const Table *table, Input p, int depth) {
    /* The field of `google.protobuf.Value` for each first character; else `number_value`. */
    static const uint8_t VALUE_FIELDS[BYTE_VALUES] = {
        ['n'] = 1, ['"'] = 3, ['t'] = 4, ['f'] = 4, ['{'] = 5, ['['] = 6};
    if (depth > DEEPEST) return NULL;
    switch (table->form) {
    case FORM_PLAIN:
        return *p == '{' ? read_members(pass, table, p + 1, true, depth) : NULL;
    case FORM_ANY:
        return read_any(pass, table, p, depth);
    case FORM_DURATION:
    case FORM_TIMESTAMP:
        return read_time(pass, table, p);
    case FORM_ONLY_FIELD:
        return read_field(pass, table->fields, p, depth);
    case FORM_VALUE:
        return read_field(pass, table->small[VALUE_FIELDS[*p] ? VALUE_FIELDS[*p] : 2], p, depth);
    default:
        return NULL;
    }
}

bool read_json(Pass *pass, const Table *table, Span input) {
    pass->input_end = input.end;
    Input p = read_message(pass, table, skip_spaces(after_byte_order_mark(input.start)), 0);
    return p && skip_spaces(p) == pass->input_end && settle(pass, 0, 0);
}
