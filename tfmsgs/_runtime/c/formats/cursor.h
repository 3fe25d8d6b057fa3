/* The fields of an encoded message, for the writers. The bytes may be anything. The cursor fails
 * on damage, and wherever reading on would not give the value that the codec gives. */
#ifndef TFMSGS_CURSOR_H
#define TFMSGS_CURSOR_H

#include "pass.h"

#include "../wire/runs.h"

/* A number, with its sign extended and no zigzag; or the size and place of bytes. */
typedef struct {
    uint64_t value;
    const uint8_t *data;
} Item;

#define ZERO_ITEM ((Item){0, (const uint8_t *)""})

typedef struct {
    const Table *table;
    const uint8_t *p, *end;
    WireRecord next; /* its number is 0 at the end, and after a failure */
    uint32_t last;   /* the number of the last field */
    uint64_t oneofs; /* those that have a member */
    bool failed;
} Cursor;

static inline Span text_of(Item item) {
    return span_of(item.data, (size_t)item.value);
}

static inline bool cursor_fail(Cursor *cursor) {
    cursor->failed = true;
    cursor->next.number = 0;
    return false;
}

HOT void cursor_advance(Cursor *cursor) {
    const uint8_t *p = cursor->p;
    if (p == cursor->end) {
        cursor->next.number = 0;
    } else if (cursor->end - p >= 2 && (p[0] & SHORT_TAG_TYPE & ~WIRE_BYTES) == WIRE_VARINT &&
               p[0] >= LEAST_TAG && p[1] < VARINT_MORE) {
        /* Nearly all records are a one-byte tag, then a one-byte number or size. */
        size_t size = p[0] & WIRE_BYTES ? p[1] : 0;
        cursor->next = (WireRecord){tag_number(p[0]), tag_wire_type(p[0]), p[1], p + 2};
        if (size <= (size_t)(cursor->end - p - 2))
            cursor->p = p + 2 + size;
        else
            cursor_fail(cursor);
    } else if (!(cursor->p = wire_record(p, cursor->end, &cursor->next))) {
        cursor_fail(cursor);
    }
}

HOT void cursor_start(Cursor *cursor, const Table *table, Span data) {
    cursor->table = table;
    cursor->p = data.start;
    cursor->end = data.end;
    cursor->last = 0;
    cursor->oneofs = 0;
    cursor->failed = false;
    cursor->next = (WireRecord){0};
    cursor_advance(cursor);
}

HOT uint64_t number_of(uint8_t kind, uint64_t bits) {
    if (kind == KIND_BOOL) return bits != 0;
    if (!is_64_bit(kind)) bits = (uint32_t)bits;
    if (kind == KIND_SINT32 || kind == KIND_SINT64) return unzigzag(bits);
    return is_signed(kind) && !is_64_bit(kind) ? (uint64_t)(int32_t)bits : bits;
}

static inline double real_of(uint8_t kind, uint64_t bits) {
    return kind == KIND_FLOAT ? widen((uint32_t)bits) : double_from_bits(bits);
}

/* Return the next field, or NULL. The caller then takes its one item, or all of a list. */
HOT const Field *next_field(Pass *pass, Cursor *cursor) {
    for (; cursor->next.number; cursor_advance(cursor)) {
        const Field *field = table_find(cursor->table, cursor->next.number);
        if (!field && cursor->table->extendable) {
            const Table *holder =
                extension_holder(pass, cursor->table, cursor->next.number, NO_SPAN);
            if (holder) field = holder->fields;
        }
        if (field) {
            uint64_t oneof = field->oneof ? oneof_bit(field) : 0;
            if (field->number <= cursor->last || cursor->oneofs & oneof) break;
            cursor->last = field->number;
            cursor->oneofs |= oneof;
            return field;
        }
        uint32_t wire_type = cursor->next.wire_type;
        if (cursor->table->extendable || cursor->table->form == FORM_ENTRY) break;
        if (wire_type == WIRE_GROUP || wire_type == WIRE_END_GROUP) break;
        pass->skipped_unknown = true;
    }
    if (cursor->next.number) cursor_fail(cursor);
    return NULL;
}

static inline bool has_item(const Cursor *cursor, const Field *field) {
    return cursor->next.number == field->number;
}

/* Return about how many items a list has, if it is the field at the cursor. */
HOT size_t count_items(const Cursor *cursor, const Field *field) {
    if (!has_item(cursor, field)) return 0;
    if (field->packed && cursor->next.wire_type == WIRE_BYTES)
        return count_packed(field->item_wire_type, payload_of(&cursor->next));
    Span rest = {cursor->p, cursor->end};
    return 1 + (number_at(rest.start, rest.end) == field->number ? skip_run(&rest, field) : 0);
}

/* The item is what lies between the tags. Those inside are matched when that is read. */
static inline bool take_group(Cursor *cursor, Item *item) {
    const uint8_t *start = cursor->p;
    WireRecord record = {0};
    if (cursor->next.wire_type != WIRE_GROUP) return cursor_fail(cursor);
    for (size_t open = 1; open;) {
        *item = (Item){(uint64_t)(cursor->p - start), start};
        cursor->p = wire_record(cursor->p, cursor->end, &record);
        if (!cursor->p) return cursor_fail(cursor);
        if (record.wire_type == WIRE_GROUP) open++;
        if (record.wire_type == WIRE_END_GROUP) open--;
    }
    if (record.number != cursor->next.number) return cursor_fail(cursor);
    cursor_advance(cursor);
    return true;
}

HOT bool take_item(Cursor *cursor, const Field *field, Item *item) {
    if (field->item_wire_type == WIRE_GROUP) return take_group(cursor, item);
    WireRecord *record = &cursor->next;
    if (record->wire_type == field->item_wire_type) {
        *item = (Item){record->value, record->payload};
        cursor_advance(cursor);
    } else if (record->wire_type == WIRE_BYTES && field->repeated) { /* packed numbers */
        const uint8_t *end = record->payload + record->value;
        item->data = end;
        record->payload = wire_number(record->payload, end, field->item_wire_type, &item->value);
        if (!record->payload) return cursor_fail(cursor);
        if (!(record->value = end - record->payload)) cursor_advance(cursor);
    } else {
        return cursor_fail(cursor);
    }
    if (field->item_wire_type != WIRE_BYTES) item->value = number_of(field->kind, item->value);
    return item->value || field->has_presence || is_container(field) || cursor_fail(cursor);
}

/* Nearly every map is from a short string to a message, a string or bytes. */
HOT bool take_usual_entry(const Table *table, Span data, Item pair[2]) {
    enum { HEADER = 2 }; /* a tag and a size of one byte each */
    const uint8_t *p = data.start;
    if (table->fields[0].wire_type != WIRE_BYTES || table->fields[1].wire_type != WIRE_BYTES ||
        span_size(data) < 2 * HEADER || p[0] != TAG(ENTRY_KEY, WIRE_BYTES) || p[1] >= VARINT_MORE ||
        p[1] > span_size(data) - 2 * HEADER)
        return false;
    pair[0] = (Item){p[1], p + HEADER};
    p = text_of(pair[0]).end;
    if (*p != TAG(ENTRY_VALUE, WIRE_BYTES)) return false;
    const uint8_t *value = wire_varint(p + 1, data.end, &pair[1].value);
    pair[1].data = value;
    return value && value - p <= WIRE_MAX_TAG && pair[1].value == (uint64_t)(data.end - value);
}

/* Read a message of two singular fields: a map's entry, an Any or a time. */
HOT bool take_pair(Pass *pass, const Table *table, Span data, Item pair[2]) {
    if (table->form == FORM_ENTRY && take_usual_entry(table, data, pair)) return true;
    Cursor cursor;
    cursor_start(&cursor, table, data);
    pair[0] = pair[1] = ZERO_ITEM;
    for (const Field *field; (field = next_field(pass, &cursor));)
        take_item(&cursor, field, &pair[field->index]);
    return !cursor.failed;
}

#endif
