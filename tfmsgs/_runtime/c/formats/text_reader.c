/* From the text format to wire bytes. Each `read_` function starts at a token, and returns the
 * start of the token after what it read. */
#include "builder.h"

typedef const uint8_t *Input;

static Input read_fields(Pass *, const Table *, Input p, uint8_t closer, int depth);

static inline bool is_word(uint8_t c) {
    return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || is_digit(c) || c == '_';
}

/* Pass spaces and comments. One that is not UTF-8 stays, and nothing will accept its '#'. */
static inline Input skip_spaces(Input p) {
    for (;;) {
        while (*p == ' ' || (uint8_t)(*p - '\t') < 5)
            p++;
        if (*p != '#') return p;
        Input end = p + strcspn((const char *)p, "\r\n");
        if (!is_utf8(p, end)) return p;
        p = end;
    }
}

static inline Input read_name(const Table *table, Input p, const Field **member) {
    Input end = p;
    while (is_word(*end))
        end++;
    *member = name_slot(&table->names->text, p, end - p)->field;
    return *member ? end : NULL;
}

static inline bool is_octal(uint8_t c) {
    return c >= '0' && c <= '7';
}

/* Only Python reads \u and \U. */
static inline Input read_escape(uint8_t *out, Input p) {
    static const uint8_t MEANINGS[BYTE_VALUES] = {
        ['"'] = '"',  ['\''] = '\'', ['\\'] = '\\', ['?'] = '?',  ['a'] = '\a', ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r',  ['t'] = '\t', ['v'] = '\v'};
    if (*p >= '0' && *p <= '3' && is_octal(p[1]) && is_octal(p[2])) /* most of any weights */
    {
        *out = (uint8_t)(*p << 6 | (p[1] & 7) << 3 | (p[2] & 7));
        return p + 3;
    }
    if (MEANINGS[*p]) {
        *out = MEANINGS[*p];
        return p + 1;
    }
    int value = 0, count = 0;
    if (*p == 'x')
        for (p++; count < 2 && hex_value(*p) >= 0; count++)
            value = 16 * value + hex_value(*p++);
    else
        for (; count < 3 && is_octal(*p); count++)
            value = 8 * value + (*p++ - '0');
    *out = (uint8_t)value;
    return count && value < BYTE_VALUES ? p : NULL;
}

/* Read the quoted strings that together make one value. */
static inline Input read_strings(Pass *pass, uint8_t kind, Input p) {
    Input end = pass->input_end;
    uint8_t *out = pass->p, escaped = 0;
    if (*p != '"' && *p != '\'') return NULL;
    for (; *p == '"' || *p == '\''; p = skip_spaces(p + 1)) {
        for (uint8_t quote = *p++; *p != quote;) {
            if (*p == '\\') {
                p = read_escape(out, p + 1);
                escaped |= *out++;
            } else if (*p > LAST_ASCII) {
                p = copy_sequence(&out, p, end);
            } else if (*p && *p != '\n') {
                *out++ = *p++;
                size_t count = kind == KIND_STRING ? copy_plain(out, p, end, end, quote) : 0;
                out += count;
                p += count;
            } else {
                return NULL;
            }
            if (!p) return NULL;
        }
    }
    if (kind == KIND_STRING && escaped > LAST_ASCII && !is_utf8(pass->p, out)) return NULL;
    pass->p = out;
    return p;
}

static inline Input read_bare_number(const Field *field, Input p, uint64_t *bits) {
    const Field *member;
    Input end;
    switch (field->kind) {
    case KIND_BOOL:
        *bits = to_lower(*p) == 't';
        return *bits                 ? scan_word(p + 1, "rue")
               : to_lower(*p) == 'f' ? scan_word(p + 1, "alse")
                                     : NULL;
    case KIND_FLOAT:
    case KIND_DOUBLE:
        if ((end = scan_real(p, field->kind, bits))) return end + (*end == 'f');
        if (*p == 'n') {
            *bits = nan_bits(field->kind);
            return scan_word(p, "nan");
        }
        *bits = infinity_bits(field->kind, *p == '-');
        return scan_word(p + (*p == '-'), "inf");
    case KIND_ENUM:
        if ((end = read_name(field->child, p, &member))) {
            *bits = (int32_t)member->number;
            return end;
        }
        end = scan_integer(p, KIND_ENUM, bits);
        return end && (!field->closed || table_find(field->child, (uint32_t)*bits)) ? end : NULL;
    default:
        return scan_integer(p, field->kind, bits);
    }
}

/* Return the table of what a field has between braces; NULL for a scalar. */
static inline const Table *block_of(const Field *field) {
    if (field->key_kind) return field->entry;
    return field->kind == KIND_MESSAGE ? field->child : NULL;
}

static inline Input read_block(Pass *pass, const Table *table, Input p, int depth) {
    if (*p != '{' && *p != '<') return NULL;
    return read_fields(pass, table, skip_spaces(p + 1), *p == '{' ? '}' : '>', depth + 1);
}

static inline Input read_item(Pass *pass, const Field *field, Input p, int depth) {
    Opening opening;
    uint64_t bits;
    if (!make_room(pass, p)) return NULL;
    if (field->item_wire_type != WIRE_BYTES) {
        if (!(p = read_bare_number(field, p, &bits)) || is_word(*p) || *p == '.') return NULL;
        add_number(pass, field, bits);
        return skip_spaces(p);
    }
    if (!open_record(pass, field, &opening)) return NULL;
    const Table *block = block_of(field);
    p = block ? read_block(pass, block, p, depth) : read_strings(pass, field->kind, p);
    if (p) close_record(pass, &opening, keeps_zero(field));
    return p;
}

static Input read_list(Pass *pass, const Field *field, Input p, int depth) {
    if (*(p = skip_spaces(p + 1)) != ']')
        while ((p = read_item(pass, field, p, depth)) && *p == ',')
            p = skip_spaces(p + 1);
    return p && *p == ']' ? skip_spaces(p + 1) : NULL;
}

static Input read_payload(Pass *pass, const Table *any, Input p, int depth) {
    Input end = memchr(p, ']', pass->input_end - p);
    const Table *table = end ? payload_table(pass, span_of(p, end - p), true) : NULL;
    Opening opening;
    if (!table || !make_room(pass, p) || !open_record(pass, &any->fields[0], &opening)) return NULL;
    memcpy(pass->p, p, end - p);
    pass->p += end - p;
    close_record(pass, &opening, true);
    if (*(p = skip_spaces(end + 1)) == ':') p = skip_spaces(p + 1);
    if (!open_record(pass, &any->fields[1], &opening)) return NULL;
    p = read_block(pass, table, p, depth);
    return p && close_payload(pass, table, &opening) ? p : NULL;
}

/* Text may leave out the key or the value of an entry, which canonical bytes never do. */
static bool add_zero(Pass *pass, const Field *field) {
    if (!reserve(pass, 0)) return false;
    add_tag(pass, field->number, field->item_wire_type);
    pass->p = wire_put_number(pass->p,
                              field->kind < KIND_STRING ? field->item_wire_type : WIRE_VARINT, 0);
    return true;
}

static inline Input skip_separator(Input p) {
    return p && (*p == ',' || *p == ';') ? skip_spaces(p + 1) : p;
}

static Input read_fields(Pass *pass, const Table *table, Input p, uint8_t closer, int depth) {
    if (depth > DEEPEST || table->form == FORM_RARE) return NULL;
    if (table->form == FORM_ANY && *p == '[') {
        p = skip_separator(read_payload(pass, table, p + 1, depth));
        if (!p || *p != closer) return NULL;
    }
    Given given = {0};
    const Field *field, *packed = NULL; /* whose record is open */
    Opening run = {0};
    /* A key that does come after the value overrides this one on the wire. */
    if (table->form == FORM_ENTRY && *p != 'k' && !add_zero(pass, &table->fields[0])) return NULL;
    while (*p != closer) {
        if (!(p = read_name(table, p, &field))) return NULL;
        if (*(p = skip_spaces(p)) == ':')
            p = skip_spaces(p + 1);
        else if (!block_of(field))
            return NULL;
        if (field != packed) {
            if (packed) close_record(pass, &run, false);
            packed = field->packed ? field : NULL;
            if (packed && !(make_room(pass, p) && open_record(pass, field, &run))) return NULL;
        }
        if (!is_container(field) && !give_once(&given, field)) return NULL;
        p = is_container(field) && *p == '[' ? read_list(pass, field, p, depth)
                                             : read_item(pass, field, p, depth);
        if (!(p = skip_separator(p))) return NULL;
    }
    if (packed) close_record(pass, &run, false);
    if (table->form == FORM_ENTRY && give_once(&given, &table->fields[1]) &&
        !add_zero(pass, &table->fields[1]))
        return NULL;
    return closer ? skip_spaces(p + 1) : p;
}

bool read_text(Pass *pass, const Table *table, Span input) {
    pass->input_end = input.end;
    Input p = skip_spaces(after_byte_order_mark(input.start));
    return read_fields(pass, table, p, '\0', 0) == pass->input_end && settle(pass, 0, 0);
}
