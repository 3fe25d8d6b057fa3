/* Whether bytes may lack a required field. binary/required.py decides, and words the error. */
#include "validate.h"

static bool may_lack(const Table *table, Span *rest, FindHolder *find, int depth);

static bool child_may_lack(const Field *field, const WireRecord *record, Span *rest,
                           FindHolder *find, int depth) {
    if (record->wire_type == WIRE_GROUP) return may_lack(field->child, rest, find, depth + 1);
    Span payload = payload_of(record);
    return may_lack(field->key_kind ? field->entry : field->child, &payload, find, depth + 1);
}

/* An extension's record is as it came, so it need not be what we would write for its value. */
static bool extension_may_lack(const Table *extended, uint32_t number, Span record,
                               FindHolder *find, int depth) {
    const Table *holder;
    if (!find(extended, number, &holder)) return true;
    if (!holder || !holder->holds_required) return false;
    Verdict verdict = validate(holder, record, 0);
    return verdict.damage || !verdict.canonical || may_lack(holder, &record, find, depth);
}

/* Take records from `rest` up to its end, or to that of the group that it starts in. */
static bool may_lack(const Table *table, Span *rest, FindHolder *find, int depth) {
    uint32_t found = 0, last = 0; /* we write fields in order, so this counts each one once */
    if (depth > MAX_DEPTH) return true;
    while (span_size(*rest)) {
        WireRecord record;
        const uint8_t *start = rest->start;
        if (!(rest->start = wire_record(start, rest->end, &record))) return true;
        if (record.wire_type == WIRE_END_GROUP) break;
        const Field *field = table_find(table, record.number);
        bool fits = field && record.wire_type == field->wire_type;
        if (fits && field->required && field->number > last) {
            last = field->number;
            found++;
        }
        if (fits && field->kind == KIND_MESSAGE && field->child->holds_required) {
            if (child_may_lack(field, &record, rest, find, depth)) return true;
        } else if (record.wire_type == WIRE_GROUP) {
            if (!(rest->start = skip_record(start, rest->end))) return true;
        }
        if (!field && table->extendable &&
            extension_may_lack(table, record.number, (Span){start, rest->start}, find, depth))
            return true;
    }
    return found < table->required_count;
}

bool may_lack_required(const Table *table, Span span, FindHolder *find) {
    return may_lack(table, &span, find, 0);
}
