/* Exact decimal forms of numbers. Both directions multiply by a power of ten of 128 bits: printing
 * follows Giulietti's "Schubfach" method, and parsing that of Eisel and Lemire. */
#include "scalars.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint64_t high, low;
} Wide;

typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

#define EXPONENT_BIAS 1023
#define WHOLE_BIAS                                                                                 \
    (EXPONENT_BIAS + DOUBLE_FRACTION_BITS) /* with the fraction as a whole number                  \
                                            */
#define GREATEST_BIASED 2046
#define LAST_EXACT_POWER 55  /* of ten, in 128 bits */
#define MOST_EXACT_DIGITS 19 /* in 64 bits */

/* Logarithms in fixed point: each is the real number times 2**shift. */
enum { LOG2_OF_10 = 1741647, LOG2_SHIFT = 19 };
enum { LOG10_OF_2 = 1262611, LOG10_OF_FOUR_THIRDS = 524031, LOG10_SHIFT = 22 };

enum { LEAST_POWER = -300, GREATEST_POWER = 324, LIMBS = 40 };
static Wide powers[GREATEST_POWER - LEAST_POWER + 1]; /* their first 128 bits, rounded up */

static void keep_power(int exponent, const uint32_t *limbs) {
    int bit = 32 * LIMBS - 1;
    while (!(limbs[bit / 32] >> bit % 32 & 1))
        bit--;
    Wide power = {0, 0};
    for (int i = 0; i < 128; i++, bit--) {
        uint64_t next = bit >= 0 && limbs[bit / 32] >> bit % 32 & 1;
        power = (Wide){power.high << 1 | power.low >> 63, power.low << 1 | next};
    }
    power.low += exponent < 0 || exponent > LAST_EXACT_POWER; /* the others fit exactly */
    powers[exponent - LEAST_POWER] = power;
}

void prepare_numbers(void) {
    if (powers[0].high) return;
    uint32_t rising[LIMBS] = {1}, falling[LIMBS] = {[LIMBS - 1] = 1u << 31};
    for (int exponent = 0; exponent <= GREATEST_POWER; exponent++) {
        keep_power(exponent, rising);
        if (-exponent >= LEAST_POWER) keep_power(-exponent, falling);
        uint64_t carry = 0, rest = 0;
        for (int i = 0, j = LIMBS - 1; i < LIMBS; i++, j--) {
            carry += (uint64_t)rising[i] * 10;
            rising[i] = (uint32_t)carry;
            carry >>= 32;
            rest = rest << 32 | falling[j];
            falling[j] = (uint32_t)(rest / 10);
            rest %= 10;
        }
    }
}

static inline Wide multiply(uint64_t a, uint64_t b) {
#ifdef __SIZEOF_INT128__
    return (Wide){(uint64_t)((__uint128_t)a * b >> 64), a * b};
#else
    uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
    uint64_t inner = a1 * b0 + (a0 * b0 >> 32), outer = a0 * b1 + (uint32_t)inner;
    return (Wide){a1 * b1 + (inner >> 32) + (outer >> 32), a * b};
#endif
}

/* Return the first 128 of the 192 bits of a product. */
static inline Wide times_power(uint64_t factor, int exponent) {
    Wide power = powers[exponent - LEAST_POWER], product = multiply(factor, power.high);
    uint64_t low = product.low + multiply(factor, power.low).high;
    return (Wide){product.high + (low < product.low), low};
}

static inline int log2_of_power(int exponent) {
    return exponent * LOG2_OF_10 >> LOG2_SHIFT;
}

static double to_double(Decimal number) {
    if (!number.digits) return 0;
    if (number.exponent >= LEAST_POWER && number.exponent <= GREATEST_POWER) {
        /* The conversion counts the leading zeros; the mask keeps it from rounding up. */
        int zeros = EXPONENT_BIAS + 63 -
                    (int)(bits_of_double((double)(number.digits & ~(number.digits >> 1))) >>
                          DOUBLE_FRACTION_BITS);
        Wide product = times_power(number.digits << zeros, number.exponent);
        int spare = 62 - DOUBLE_FRACTION_BITS + (int)(product.high >> 63);
        uint64_t half = (uint64_t)1 << (spare - 1), rest = product.high & (2 * half - 1);
        int biased = log2_of_power(number.exponent) - zeros + spare + WHOLE_BIAS;
        if (biased >= 0 && biased < GREATEST_BIASED - 1 && (rest != half || product.low > 1))
            return double_from_bits(((uint64_t)biased << DOUBLE_FRACTION_BITS) +
                                    (product.high >> spare) + (rest >= half));
    }
    char text[SHORT_VALUE]; /* a near tie, or an end of the range; with no point, no locale can
                               matter */
    snprintf(text, sizeof text, "%llue%d", (unsigned long long)number.digits, number.exponent);
    return strtod(text, NULL);
}

/* Return `quarters * 2**binary / 10**decimal`, made odd if it is not a whole number. */
static inline uint64_t scaled(uint64_t quarters, int binary, int decimal) {
    Wide product = times_power(quarters << (binary + log2_of_power(-decimal) + 1), -decimal);
    return product.high | (product.low > 1);
}

#define IMPLIED_BIT ((uint64_t)1 << DOUBLE_FRACTION_BITS)

static Decimal shortest_of_double(double positive) {
    uint64_t bits = bits_of_double(positive), fraction = bits % IMPLIED_BIT;
    int biased = (int)(bits >> DOUBLE_FRACTION_BITS), binary = (biased ? biased : 1) - WHOLE_BIAS;
    uint64_t quarters = 4 * (biased ? fraction | IMPLIED_BIT : fraction), odd = bits & 1;
    bool lopsided = !fraction && biased > 1; /* the double below is nearer than the one above */
    int decimal = (binary * LOG10_OF_2 - (lopsided ? LOG10_OF_FOUR_THIRDS : 0)) >> LOG10_SHIFT;
    uint64_t lower = scaled(quarters - 2 + lopsided, binary, decimal) + odd;
    uint64_t upper = scaled(quarters + 2, binary, decimal) - odd;
    uint64_t exact = scaled(quarters, binary, decimal), digits = exact / 4, tens = digits / 10;
    bool down = lower <= 40 * tens, up = 40 * tens + 40 <= upper;
    if (tens && down != up) return (Decimal){tens + up, decimal + 1};
    down = lower <= 4 * digits;
    up = 4 * digits + 4 <= upper;
    if (down == up) up = exact % 4 + (digits & 1) > 2;
    return (Decimal){digits + up, decimal};
}

static inline Decimal rounded(uint64_t exact, uint64_t unit, int exponent) {
    uint64_t digits = exact / unit;
    return (Decimal){digits + (exact % unit + (digits & 1) > unit / 2), exponent};
}

/* Round to 6, 7, 8 and 9 digits in turn, until the float32 comes back. */
static Decimal shortest_of_float(double positive) {
    uint64_t bits = bits_of_double(positive);
    int binary = (int)(bits >> DOUBLE_FRACTION_BITS) - WHOLE_BIAS,
        decimal = binary * LOG10_OF_2 >> LOG10_SHIFT;
    uint64_t exact = scaled(4 * (bits % IMPLIED_BIT | IMPLIED_BIT), binary, decimal);
    const uint64_t least_of_17_digits = 4 * UINT64_C(10000000000000000); /* in quarters */
    if (exact < least_of_17_digits) {
        exact *= 10;
        decimal--;
    }
    const uint64_t ninth_digit = least_of_17_digits / 100000000;
    Decimal tries[] = {rounded(exact, 1000 * ninth_digit, decimal + 11),
                       rounded(exact, 100 * ninth_digit, decimal + 10),
                       rounded(exact, 10 * ninth_digit, decimal + 9)};
    for (int i = 0; i < 3; i++)
        if ((float)to_double(tries[i]) == (float)positive) return tries[i];
    return rounded(exact, ninth_digit, decimal + 8);
}

double shortest_float32(double finite) {
    return finite ? copysign(to_double(shortest_of_float(fabs(finite))), finite) : finite;
}

/* Write a number below 10**8. Its digits are split in halves three times, all within one word. */
static inline uint8_t *put_eight(uint8_t *p, uint64_t value, bool padded) {
    /* A product and a shift divide every lane at once; the mask drops what spilt between them. */
    enum { HUNDREDTH = 10486, HUNDREDTH_SHIFT = 20, TENTH = 103, TENTH_SHIFT = 10 };
    const uint64_t two_lanes = 0x7f0000007f, four_lanes = 0xf000f000f000f;
    const uint64_t zeros = 0x0101010101010101 * '0';
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * HUNDREDTH >> HUNDREDTH_SHIFT & two_lanes;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * TENTH >> TENTH_SHIFT & four_lanes;
    uint64_t digits = tens | (twos - 10 * tens) << 8;
    int count = padded ? 8
                       : 1 + (value > 9) + (value > 99) + (value > 999) + (value > 9999) +
                             (value > 99999) + (value > 999999) + (value > 9999999);
    wire_put_number(p, WIRE_FIXED64, digits >> (64 - 8 * count) | zeros);
    return p + count;
}

/* What it writes past the end is the digit 0. */
uint8_t *put_unsigned(uint8_t *p, uint64_t value) {
    enum { EIGHT = 100000000 };
    if (value < EIGHT) return put_eight(p, value, false);
    return put_eight(put_unsigned(p, value / EIGHT), value % EIGHT, true);
}

static uint8_t *put_decimal(uint8_t *p, Decimal number) {
    while (number.digits % 10000 == 0) {
        number.digits /= 10000;
        number.exponent += 4;
    }
    while (number.digits % 10 == 0) {
        number.digits /= 10;
        number.exponent++;
    }
    uint8_t digits[SHORT_VALUE];
    memset(digits, '0', sizeof digits);
    int count = (int)(put_unsigned(digits, number.digits) - digits);
    int point = count + number.exponent;
    if (point > -4 && point <= 0) {
        memcpy(p, "0.000", 5);
        memcpy(p + 2 - point, digits, 17);
        return p + 2 - point + count;
    }
    int whole = point > 0 && point <= 16 ? point : 1;
    memcpy(p, digits, 16);
    p[whole] = '.';
    memcpy(p + whole + 1, digits + whole, 16);
    if (whole == point) return p + 1 + (count > point ? count : point + 1);
    p += count + (count > 1);
    *p++ = 'e';
    *p++ = point > 0 ? '+' : '-';
    if (abs(point - 1) < 10) *p++ = '0';
    return put_unsigned(p, abs(point - 1));
}

uint8_t *put_double(uint8_t *p, double finite) {
    if (signbit(finite)) *p++ = '-';
    return finite ? put_decimal(p, shortest_of_double(fabs(finite))) : PUT(p, "0.0");
}

uint8_t *put_float(uint8_t *p, double finite) {
    if (signbit(finite)) *p++ = '-';
    return finite ? put_decimal(p, shortest_of_float(fabs(finite))) : PUT(p, "0.0");
}

const uint8_t *scan_integer(const uint8_t *p, uint8_t kind, uint64_t *bits) {
    bool negative = *p == '-';
    p += negative;
    const uint8_t *start = p;
    uint64_t value = 0, greatest = is_64_bit(kind) ? UINT64_MAX : UINT32_MAX;
    for (; is_digit(*p); p++)
        value = 10 * value + (*p - '0');
    size_t count = p - start;
    if (!count || (*start == '0' && count > 1) ||
        (count >= 20 && (count > 20 || memcmp(start, "18446744073709551615", 20) > 0)))
        return NULL;
    if (is_signed(kind) ? value > greatest / 2 + negative : negative || value > greatest)
        return NULL;
    if (negative) value = 0 - value;
    *bits = kind == KIND_SINT32 || kind == KIND_SINT64 ? zigzag(value) : value;
    return p;
}

#define MOST_DIGITS 800

static double long_to_double(const uint8_t *p, const uint8_t *end, int exponent) {
    char text[MOST_DIGITS + 16], *out = text;
    for (; p < end; p++)
        if (*p != '.') *out++ = (char)*p;
    snprintf(out, 16, "e%d", exponent);
    return strtod(text, NULL);
}

const uint8_t *scan_real(const uint8_t *p, uint8_t kind, uint64_t *bits) {
    bool negative = *p == '-';
    p += negative;
    const uint8_t *start = p, *first = start, *point = NULL;
    Decimal number = {0, 0};
    for (; is_digit(*p); p++)
        number.digits = 10 * number.digits + (*p - '0');
    if (p == start || (*start == '0' && p - start > 1)) return NULL;
    if (*p == '.')
        for (point = ++p; is_digit(*p); p++)
            number.digits = 10 * number.digits + (*p - '0');
    const uint8_t *end = p;
    if (p == point || p - start > MOST_DIGITS) return NULL;
    if (to_lower(*p) == 'e') {
        int sign = p[1] == '-' ? -1 : 1, count = 0;
        for (p += 1 + (p[1] == '-' || p[1] == '+'); is_digit(*p) && count < 5; count++)
            number.exponent = 10 * number.exponent + sign * (*p++ - '0');
        if (!count || is_digit(*p)) return NULL;
    }
    if (point) number.exponent -= (int)(end - point);
    while (end - first > MOST_EXACT_DIGITS && (*first == '0' || *first == '.'))
        first++;
    double value = end - first > MOST_EXACT_DIGITS ? long_to_double(first, end, number.exponent)
                                                   : to_double(number);
    if (negative) value = -value;
    *bits = kind == KIND_FLOAT ? narrow(value) : bits_of_double(value);
    return *bits == infinity_bits(kind, negative) ? NULL : p;
}
