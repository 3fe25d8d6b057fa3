/* JSON's forms of a Duration and a Timestamp. */
#include "scalars.h"

#define BILLION 1000000000
#define HOUR_SECONDS 3600
#define DAY 86400
#define DAYS_IN_400_YEARS 146097
#define DAYS_IN_5_MONTHS 153 /* from March on, their lengths repeat in fives */
#define DAYS_FROM_MARCH 306  /* to the end of December */
#define LONGEST_DURATION 315576000000
#define FIRST_SECOND (-62135596800) /* of the year 1 */
#define LAST_SECOND 253402300799    /* of the year 9999 */

static uint8_t *put_padded(uint8_t *p, int64_t value, int count) {
    for (int i = count; i--; value /= 10)
        p[i] = '0' + value % 10;
    return p + count;
}

static uint8_t *put_fraction(uint8_t *p, int64_t nanos) {
    if (!nanos) return p;
    *p = '.';
    return put_padded(p + 1, nanos, 9) - (nanos % 1000000 == 0 ? 6 : nanos % 1000 == 0 ? 3 : 0);
}

static const uint8_t *scan_fraction(const uint8_t *p, int64_t *nanos) {
    *nanos = 0;
    if (*p != '.' || !is_digit(p[1])) return p;
    p++;
    for (int unit = BILLION / 10; unit && is_digit(*p); unit /= 10)
        *nanos += unit * (*p++ - '0');
    return p;
}

uint8_t *put_duration(uint8_t *p, int64_t seconds, int64_t nanos) {
    if (seconds < -LONGEST_DURATION) return NULL;
    if (seconds < 0 || nanos < 0) {
        *p++ = '-';
        seconds = -seconds;
        nanos = -nanos;
    }
    if (seconds < 0 || seconds > LONGEST_DURATION || nanos < 0 || nanos >= BILLION) return NULL;
    return PUT(put_fraction(put_unsigned(p, seconds), nanos), "s");
}

const uint8_t *scan_duration(const uint8_t *p, int64_t *seconds, int64_t *nanos) {
    bool negative = *p == '-';
    uint64_t whole;
    if (!(p = scan_integer(p + negative, KIND_UINT64, &whole)) || whole > LONGEST_DURATION)
        return NULL;
    p = scan_fraction(p, nanos);
    *seconds = whole;
    if (negative) {
        *seconds = -*seconds;
        *nanos = -*nanos;
    }
    return scan_word(p, "s");
}

/* Count the days from the start of the year 1 to that of a month; month 13 ends the year. */
static int64_t days_before(int64_t year, int month) {
    if (month <= 2) {
        year--;
        month += 12;
    } /* from March on, so that the leap day comes last */
    return 365 * year + year / 4 - year / 100 + year / 400 +
           (DAYS_IN_5_MONTHS * (month - 3) + 2) / 5 - DAYS_FROM_MARCH;
}

uint8_t *put_timestamp(uint8_t *p, int64_t seconds, int64_t nanos) {
    if (seconds < FIRST_SECOND || seconds > LAST_SECOND || nanos < 0 || nanos >= BILLION)
        return NULL;
    int64_t days = (seconds - FIRST_SECOND) / DAY, time = (seconds - FIRST_SECOND) % DAY;
    int64_t year = days * 400 / DAYS_IN_400_YEARS + 1;
    int month = 1;
    if (days_before(year, 13) <= days) year++;
    while (days_before(year, month + 1) <= days)
        month++;
    int64_t parts[] = {month, days - days_before(year, month) + 1, time / HOUR_SECONDS,
                       time / 60 % 60, time % 60};
    p = put_padded(p, year, 4);
    for (int i = 0; i < 5; i++) {
        *p = "--T::"[i];
        p = put_padded(p + 1, parts[i], 2);
    }
    return PUT(put_fraction(p, nanos), "Z");
}

/* Read the numbers of a pattern in which 9 stands for a digit. */
static const uint8_t *scan_pattern(const uint8_t *p, const char *pattern, int *numbers) {
    for (; *pattern; pattern++, p++) {
        if (*pattern == '9' && is_digit(*p))
            *numbers = 10 * *numbers + *p - '0';
        else if (*p == *pattern)
            numbers++;
        else
            return NULL;
    }
    return p;
}

const uint8_t *scan_timestamp(const uint8_t *p, int64_t *seconds, int64_t *nanos) {
    enum { YEAR, MONTH, DATE, HOUR, MINUTE, SECOND, ZONE_HOUR, ZONE_MINUTE };
    int n[8] = {0};
    if (!(p = scan_pattern(p, "9999-99-99T99:99:99", n))) return NULL;
    p = scan_fraction(p, nanos);
    int sign = *p == '+' ? 1 : *p == '-' ? -1 : 0;
    p = sign ? scan_pattern(p + 1, "99:99", n + ZONE_HOUR) : scan_word(p, "Z");
    if (!n[YEAR] || !n[MONTH] || n[MONTH] > 12 || !n[DATE] || n[HOUR] > 23 || n[MINUTE] > 59 ||
        n[SECOND] > 59 || n[ZONE_HOUR] > 23 || n[ZONE_MINUTE] > 59)
        return NULL;
    int64_t days = days_before(n[YEAR], n[MONTH]) + n[DATE] - 1;
    *seconds = FIRST_SECOND + days * DAY + (n[HOUR] - sign * n[ZONE_HOUR]) * HOUR_SECONDS +
               (n[MINUTE] - sign * n[ZONE_MINUTE]) * 60 + n[SECOND];
    bool exists = days < days_before(n[YEAR], n[MONTH] + 1);
    return exists && *seconds >= FIRST_SECOND && *seconds <= LAST_SECOND ? p : NULL;
}
