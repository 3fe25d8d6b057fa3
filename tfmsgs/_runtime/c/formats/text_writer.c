/* From wire bytes to the text format, as text/writer.py writes it. */
#include "cursor.h"

#define BYTES_AT_ONCE 4096
#define FEW_ENTRIES 32

static bool write_message(Pass *, const Table *, Span data, int depth);

/* The form of each byte in a string, and its size. */
static uint8_t escapes[BYTE_VALUES][4], escape_sizes[BYTE_VALUES];

void prepare_escapes(void) {
    static const char LETTERS[BYTE_VALUES] = {
        ['"'] = '"', ['\''] = '\'', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    for (int c = 0; c < BYTE_VALUES; c++) {
        uint8_t size = LETTERS[c] ? 2 : c >= ' ' && c <= '~' ? 1 : 4;
        uint8_t form[] = {size == 1 ? c : '\\', LETTERS[c] ? LETTERS[c] : '0' + c / 64,
                          '0' + c / 8 % 8, '0' + c % 8};
        memcpy(escapes[c], form, 4);
        escape_sizes[c] = size;
    }
}

static inline uint8_t *put_escaped(uint8_t *p, uint8_t c) {
    memcpy(p, escapes[c], 4);
    return p + escape_sizes[c];
}

/* These two return the end of what they wrote, with SLACK after it. */
static uint8_t *write_bytes(Pass *pass, Span bytes) {
    for (size_t i = 0; i < span_size(bytes);) {
        size_t stop = Py_MIN(span_size(bytes), i + BYTES_AT_ONCE);
        uint8_t *p = reserve(pass, 4 * (stop - i));
        if (!p) return NULL;
        for (; i < stop; i++)
            p = put_escaped(p, bytes.start[i]);
        pass->p = p;
    }
    return reserve(pass, 0);
}

static inline uint8_t *write_string(Pass *pass, Span text) {
    const uint8_t *data = text.start, *end = data + span_size(text);
    for (uint8_t *p; (p = reserve(pass, end - data));) {
        size_t count = copy_plain(p, data, end, pass->input_end, '\'');
        p += count;
        data += count;
        if (data == end) return p;
        if (*data <= LAST_ASCII) {
            pass->p = put_escaped(p, *data++);
        } else {
            if (!(count = sequence_size(data, end))) break;
            memcpy(p, data, count);
            pass->p = p + count;
            data += count;
            pass->not_ascii = true;
        }
    }
    return NULL;
}

/* Write a margin, with room for `more` after it. */
static inline uint8_t *start_line(Pass *pass, int depth, size_t more) {
    uint8_t *p = reserve(pass, 2 * depth + more);
    if (!p) return NULL;
    return put_spaces(p, 2 * depth);
}

static inline bool close_block(Pass *pass, int depth) {
    uint8_t *p = start_line(pass, depth, 0);
    return p && advance(pass, PUT(p, "}\n"));
}

static uint8_t *put_real(uint8_t *p, uint8_t kind, double value) {
    if (isfinite(value)) return kind == KIND_FLOAT ? put_float(p, value) : put_double(p, value);
    return isnan(value) ? PUT(p, "nan") : value > 0 ? PUT(p, "inf") : PUT(p, "-inf");
}

static inline bool write_item(Pass *pass, const Field *field, Item item, int depth) {
    uint8_t *p = start_line(pass, depth, span_size(field->spelling->name));
    if (!p) return false;
    p = put_name(p, field->spelling->name);
    if (field->kind == KIND_MESSAGE) {
        pass->p = PUT(p, " {\n");
        return write_message(pass, field->child, text_of(item), depth + 1) &&
               close_block(pass, depth);
    }
    p = PUT(p, ": ");
    const Field *member;
    switch (field->kind) {
    case KIND_STRING:
    case KIND_BYTES:
        pass->p = PUT(p, "\"");
        p = (field->kind == KIND_STRING ? write_string : write_bytes)(pass, text_of(item));
        if (p) *p++ = '"';
        break;
    case KIND_FLOAT:
    case KIND_DOUBLE:
        p = put_real(p, field->kind, real_of(field->kind, item.value));
        break;
    case KIND_BOOL:
        p = item.value ? PUT(p, "true") : PUT(p, "false");
        break;
    case KIND_ENUM:
        if ((member = table_find(field->child, (uint32_t)item.value))) {
            pass->p = p;
            if ((p = reserve(pass, span_size(member->spelling->name))))
                p = put_name(p, member->spelling->name);
        } else {
            p = field->closed ? NULL : put_integer(p, KIND_ENUM, item.value);
        }
        break;
    default:
        p = put_integer(p, field->kind, item.value);
    }
    return p && advance(pass, PUT(p, "\n"));
}

/* An entry of a map. `rank` sorts as the key does; strings of one rank need a closer look. */
typedef struct {
    uint64_t rank;
    Item pair[2];
} Entry;

static uint64_t rank_of(uint8_t kind, Item key) {
    if (kind != KIND_STRING) return key.value ^ (uint64_t)is_signed(kind) << 63;
    return rank_of_text(text_of(key));
}

static inline int compare_entries(const void *left, const void *right) {
    const Entry *x = left, *y = right;
    if (x->rank != y->rank) return x->rank < y->rank ? -1 : 1;
    Item a = x->pair[0], b = y->pair[0];
    int order = a.data ? memcmp(a.data, b.data, Py_MIN(a.value, b.value)) : 0;
    return order ? order : (a.value > b.value) - (a.value < b.value);
}

static void sort_entries(Entry *entries, size_t count) {
    if (count > FEW_ENTRIES)
        qsort(entries, count, sizeof *entries, compare_entries);
    else
        for (size_t i = 1, j; i < count; i++) {
            Entry entry = entries[i];
            for (j = i; j && compare_entries(&entries[j - 1], &entry) > 0; j--)
                entries[j] = entries[j - 1];
            entries[j] = entry;
        }
}

static bool write_map(Pass *pass, Cursor *cursor, const Field *field, int depth) {
    const Field *key = field->entry->fields, *value = key + 1;
    size_t base = pass->keys.used, count = 0;
    for (Item item; has_item(cursor, field); count++) {
        Entry *entry = stack_push(&pass->keys, sizeof *entry);
        if (!entry || !take_item(cursor, field, &item) ||
            !take_pair(pass, field->entry, text_of(item), entry->pair))
            return false;
        entry->rank = rank_of(key->kind, entry->pair[0]);
        if (key->kind != KIND_STRING) entry->pair[0].data = NULL;
    }
    sort_entries((Entry *)(pass->keys.data + base), count);
    for (size_t i = 0; i < count; i++) {
        const Entry *entry = (Entry *)(pass->keys.data + base) + i; /* the stack may have moved */
        Item k = entry->pair[0], v = entry->pair[1];
        uint8_t *p = start_line(pass, depth, span_size(field->spelling->name));
        if (!p || (i && !compare_entries(entry - 1, entry))) return false;
        pass->p = PUT(put_name(p, field->spelling->name), " {\n");
        if ((k.value && !write_item(pass, key, k, depth + 1)) ||
            ((v.value || value->kind == KIND_MESSAGE) && !write_item(pass, value, v, depth + 1)) ||
            !close_block(pass, depth))
            return false;
    }
    pass->keys.used = base;
    return true;
}

static bool write_payload(Pass *pass, const Table *table, Span url, Span data, int depth) {
    uint8_t *p = start_line(pass, depth, span_size(url));
    if (!p) return false;
    *p++ = '[';
    memcpy(p, url.start, span_size(url));
    pass->p = PUT(p + span_size(url), "] {\n");
    return write_message(pass, table, data, depth + 1) && close_block(pass, depth);
}

static bool write_fields(Pass *pass, const Table *table, Span data, int depth) {
    Cursor cursor;
    cursor_start(&cursor, table, data);
    for (const Field *field; (field = next_field(pass, &cursor));) {
        Item item;
        do {
            if (field->key_kind
                    ? !write_map(pass, &cursor, field, depth)
                    : !take_item(&cursor, field, &item) || !write_item(pass, field, item, depth))
                return false;
        } while (is_container(field) && has_item(&cursor, field));
    }
    return !cursor.failed;
}

/* An Any that is damaged, or of an unknown table, is written as its own two fields. */
static bool write_any(Pass *pass, const Table *any, Span data, int depth) {
    Item pair[2];
    if (!take_pair(pass, any, data, pair)) return false;
    Span url = text_of(pair[0]), payload = text_of(pair[1]);
    const Table *table = payload_table(pass, url, true);
    const uint8_t *input_end = pass->input_end;
    uint8_t *copy;
    if (!table || !make_canonical(pass, table, &payload, &copy))
        return !pass->raised && write_fields(pass, any, data, depth);
    if (copy) pass->input_end = payload.end;
    bool done = write_payload(pass, table, url, payload, depth);
    pass->input_end = input_end;
    free(copy);
    return done;
}

static bool write_message(Pass *pass, const Table *table, Span data, int depth) {
    if (depth > DEEPEST || table->form == FORM_RARE) return false;
    return (table->form == FORM_ANY ? write_any : write_fields)(pass, table, data, depth);
}

bool write_text(Pass *pass, const Table *table, Span data) {
    pass->input_end = data.end;
    return write_message(pass, table, data, 0);
}
