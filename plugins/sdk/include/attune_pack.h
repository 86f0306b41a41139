/* Enough MessagePack for a small C plugin to need no library. Any other will do as well.
 * Reading never leaves the bytes that it is given: what is absent or malformed comes out empty. */

#ifndef ATTUNE_PACK_H
#define ATTUNE_PACK_H

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "attune_plugin.h"

static inline attune_bytes attune_text(const char *text) {
    return (attune_bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool attune_is(attune_bytes text, const char *other) {
    return text.size == strlen(other) && (!text.size || !memcmp(text.data, other, text.size));
}

/* For `return attune_error(turn, "why")`. */
static inline attune_status attune_error(const attune_turn *turn, const char *text) {
    turn->answer(turn, attune_text(text));
    return ATTUNE_ERROR;
}

/* Reading */

/* The start of a value: its kind, and its bits, length or count. */
typedef struct attune_head {
    char kind; /* {: map, [: array, s: text or binary, u, i, f, d: number, n: nil or bool, 0: bad */
    uint64_t n;
} attune_head;

static inline attune_head attune_read_head(attune_bytes *rest) {
    static const char kinds[] = "n\0nnsss\0\0\0fduuuuiiii\0\0\0\0\0sss[[{{";
    static const char widths[] = "00001240004812481248000001242424";
    const attune_head bad = {0, 0};
    if (!rest->size) return bad;
    uint8_t marker = *rest->data++;
    rest->size--;
    if (marker < 0x80 || marker >= 0xe0) return (attune_head){'i', (uint64_t)(int8_t)marker};
    if (marker < 0xa0) return (attune_head){marker < 0x90 ? '{' : '[', marker & 15u};
    if (marker < 0xc0) return (attune_head){'s', marker & 31u};
    attune_head head = {kinds[marker - 0xc0], 0};
    size_t width = (size_t)(widths[marker - 0xc0] - '0');
    if (width > rest->size) return bad;
    if (head.kind == 'i' && *rest->data >= 0x80) head.n = UINT64_MAX;
    for (; width; width--, rest->size--) head.n = head.n << 8 | *rest->data++;
    return head;
}

/* Takes one whole value off the front. */
static inline attune_bytes attune_next(attune_bytes *rest) {
    const attune_bytes start = *rest, nothing = {NULL, 0};
    for (uint64_t values = 1; values; values--) {
        attune_head head = attune_read_head(rest);
        if (!head.kind || (head.kind == 's' && head.n > rest->size)) return *rest = nothing;
        if (head.kind == 's') rest->data += head.n, rest->size -= head.n;
        if (head.kind == '[') values += head.n;
        if (head.kind == '{') values += 2 * head.n;
    }
    return (attune_bytes){start.data, start.size - rest->size};
}

/* What a text or a binary value holds. */
static inline attune_bytes attune_content(attune_bytes value) {
    attune_head head = attune_read_head(&value);
    return (attune_bytes){value.data, head.kind == 's' && head.n <= value.size ? head.n : 0};
}

static inline attune_bytes attune_get(attune_bytes map, const char *key) {
    attune_head head = attune_read_head(&map);
    for (; head.kind == '{' && head.n && map.size; head.n--) {
        attune_bytes name = attune_content(attune_next(&map)), value = attune_next(&map);
        if (attune_is(name, key)) return value;
    }
    return (attune_bytes){NULL, 0};
}

/* An array's items, for `attune_next`. */
static inline attune_bytes attune_items(attune_bytes array) {
    return attune_read_head(&array).kind == '[' ? array : (attune_bytes){NULL, 0};
}

static inline int64_t attune_integer(attune_bytes value) {
    attune_head head = attune_read_head(&value);
    return head.kind == 'i' || head.kind == 'u' ? (int64_t)head.n : 0;
}

/* NAN unless it is a number. */
static inline double attune_number(attune_bytes value) {
    attune_head head = attune_read_head(&value);
    union { uint32_t bits; float number; } single = {(uint32_t)head.n};
    union { uint64_t bits; double number; } wide = {head.n};
    if (head.kind == 'i') return (double)(int64_t)head.n;
    if (head.kind == 'u') return (double)head.n;
    return head.kind == 'f' ? single.number : head.kind == 'd' ? wide.number : NAN;
}

/* Writing */

typedef struct attune_buffer {
    size_t size;
    uint8_t data[8192];
} attune_buffer;

static inline void attune_put(attune_buffer *to, uint8_t marker, uint64_t n, int width) {
    for (int at = width; at >= 0; at--, to->size++)
        if (to->size < sizeof to->data) to->data[to->size] = at == width ? marker : (uint8_t)(n >> 8 * at);
}

static inline void attune_put_text(attune_buffer *to, const char *text, size_t size) {
    attune_put(to, 0xdb, size, 4);
    for (size_t at = 0; at < size; at++) attune_put(to, (uint8_t)text[at], 0, 0);
}

static inline const char *attune_put_value(attune_buffer *to, const char *shape, va_list *values) {
    char kind = *shape++;
    if (kind == '{' || kind == '[') {
        size_t start = to->size, count = 0;
        attune_put(to, 0, 0, 4);
        for (; *(shape += strspn(shape, ", ")) && !strchr("]}", *shape); count++) {
            if (kind == '{') {
                size_t length = strcspn(shape, ":");
                attune_put_text(to, shape, length);
                shape += length + strspn(shape + length, ": ");
            }
            if (*shape) shape = attune_put_value(to, shape, values);
        }
        size_t end = to->size;
        to->size = start;
        attune_put(to, kind == '{' ? 0xdf : 0xdd, count, 4);
        to->size = end;
        return shape + (*shape != 0);
    }
    if (kind == 's') {
        const char *text = va_arg(*values, const char *);
        attune_put_text(to, text, strlen(text));
    } else if (kind == 'f') {
        union { double number; uint64_t bits; } wide = {va_arg(*values, double)};
        attune_put(to, 0xcb, wide.bits, 8);
    } else if (kind == 'i' || kind == 'I') {
        attune_put(to, 0xd3, (uint64_t)(kind == 'i' ? va_arg(*values, int) : va_arg(*values, int64_t)), 8);
    } else {
        attune_put(to, kind != 'b' ? 0xc0 : va_arg(*values, int) ? 0xc3 : 0xc2, 0, 0);
    }
    return shape;
}

/* Packs values in a shape such as "{label: s, box: [f, f, f, f]}", where s is a C string, f a double,
 * i an int, I an int64_t, b a bool and n nil. What does not fit in the buffer comes out empty. */
static inline attune_bytes attune_pack(attune_buffer *to, const char *shape, ...) {
    va_list values;
    va_start(values, shape);
    to->size = 0;
    attune_put_value(to, shape, &values);
    va_end(values);
    return (attune_bytes){to->data, to->size <= sizeof to->data ? to->size : 0};
}

#endif
