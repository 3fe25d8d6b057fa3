/* Whether bytes may lack a required field. binary/required.py decides, and words the error. */
#include "validate.h"

static bool may_lack(const Table *table, Span *rest, int depth);

static bool child_may_lack(const Field *field, const WireRecord *record, Span *rest, int depth) {
    if (record->wire_type == WIRE_GROUP) return may_lack(field->child, rest, depth + 1);
    Span payload = payload_of(record);
    return may_lack(field->key_kind ? field->entry : field->child, &payload, depth + 1);
}

/* Take records from `rest` up to its end, or to that of the group that it starts in. */
static bool may_lack(const Table *table, Span *rest, int depth) {
    uint32_t found = 0, last = 0; /* we write fields in order, so this counts each one once */
    if (depth > MAX_DEPTH) return true;
    while (span_size(*rest)) {
        WireRecord record;
        const uint8_t *start = rest->start;
        if (!(rest->start = wire_record(start, rest->end, &record))) return true;
        if (record.wire_type == WIRE_END_GROUP) break;
        const Field *field = table_find(table, record.number);
        if (!field && table->extendable) return true;
        bool fits = field && record.wire_type == field->wire_type;
        if (fits && field->required && field->number > last) {
            last = field->number;
            found++;
        }
        if (fits && field->kind == KIND_MESSAGE && field->child->holds_required) {
            if (child_may_lack(field, &record, rest, depth)) return true;
        } else if (record.wire_type == WIRE_GROUP) {
            if (!(rest->start = skip_record(start, rest->end))) return true;
        }
    }
    return found < table->required_count;
}

bool may_lack_required(const Table *table, Span span) {
    return may_lack(table, &span, 0);
}
