/* Whether a known extension may be damaged. binary/extension_checks.py decides, and words the
 * error. Knows nothing of Python. */
#include "validate.h"

static bool is_in_doubt(const Table *table, Span *rest, FindHolder *find, int depth);

static bool extension_is_in_doubt(const Table *extended, uint32_t number, Span record,
                                  FindHolder *find, int depth) {
    const Table *holder;
    if (!find(extended, number, &holder)) return true;
    if (!holder) return false;
    Verdict verdict = validate(holder, record, depth);
    return verdict.damage || (verdict.extended && is_in_doubt(holder, &record, find, depth));
}

static bool child_is_in_doubt(const Field *field, const WireRecord *record, Span *rest,
                              FindHolder *find, int depth) {
    if (record->wire_type == WIRE_GROUP) return is_in_doubt(field->child, rest, find, depth + 1);
    Span payload = payload_of(record);
    return is_in_doubt(field->key_kind ? field->entry : field->child, &payload, find, depth + 1);
}

/* Take records from `rest` up to its end, or to that of the group that it starts in. */
static bool is_in_doubt(const Table *table, Span *rest, FindHolder *find, int depth) {
    if (depth >= MAX_DEPTH) return true;
    while (span_size(*rest)) {
        WireRecord record;
        const uint8_t *start = rest->start;
        if (!(rest->start = wire_record(start, rest->end, &record))) return true;
        if (record.wire_type == WIRE_END_GROUP) break;
        const Field *field = table_find(table, record.number);
        if (field && record.wire_type == field->wire_type && field->kind == KIND_MESSAGE &&
            field->child->holds_extensions) {
            if (child_is_in_doubt(field, &record, rest, find, depth)) return true;
        } else if (record.wire_type == WIRE_GROUP) {
            if (!(rest->start = skip_record(start, rest->end))) return true;
        }
        if (!field && table->extendable &&
            extension_is_in_doubt(table, record.number, (Span){start, rest->start}, find, depth))
            return true;
    }
    return false;
}

bool may_have_damaged_extension(const Table *table, Span span, FindHolder *find) {
    return is_in_doubt(table, &span, find, 0);
}
