/* The arithmetic of the filter kernels, shared so that every back end keeps exactly the same entries. */
#ifndef SHARD_FILTER_RULES_H
#define SHARD_FILTER_RULES_H

#include "layouts.h"

SHARD_INLINE int64_t shard_words_for(int64_t bits) { return (bits + SHARD_WORD_BITS - 1) / SHARD_WORD_BITS; }

/* The bits set before a word. */
SHARD_INLINE int64_t shard_marked_before_word(const shard_marks *marks, int64_t word) {
    return marks->tile_starts[(uint64_t)word / SHARD_TILE_WORDS] + marks->words[word].before;
}

SHARD_INLINE int64_t shard_marked_before(const shard_marks *marks, int64_t bit) {
    const int64_t word = (int64_t)((uint64_t)bit / SHARD_WORD_BITS);
    const uint32_t earlier = marks->words[word].bits & ((1U << (uint64_t)bit % SHARD_WORD_BITS) - 1);
    return shard_marked_before_word(marks, word) + __builtin_popcount(earlier);
}

/* Dense input, or sparse input's values as one row. */
SHARD_INLINE shard_dense shard_filter_elements(const shard_filter_input *input) {
    if (input->dense) return *input->dense;
    const shard_csr_view *a = input->sparse;
    const shard_dense row = {a->type,           SHARD_ROW_MAJOR,       1, a->entries, a->entries,
                             (void *)a->values, SHARD_LOCATION_BACKEND};
    return row;
}

/* hypot(), from operations that every processor rounds alike. Its one step of correction rounds it correctly in all but
 * the rarest cases. Products are written as fma() so that no compiler fuses them with a later sum. */
SHARD_INLINE double shard_modulus(double re, double im) {
    re = fabs(re);
    im = fabs(im);
    if (re > DBL_MAX || im > DBL_MAX) return INFINITY;
    double large = re > im ? re : im, small = re > im ? im : re;
    if (!(small > large * 0x1p-27)) return large + small * 0; /* the smaller part is lost, unless it is NaN */
    const double scale = large > 0x1p400 ? 0x1p-600 : large < 0x1p-400 ? 0x1p600 : 1;
    large *= scale;
    small *= scale;
    const double root = sqrt(fma(large, large, small * small));
    const double root_squared = fma(root, root, 0), large_squared = fma(large, large, 0);
    const double excess = fma(-small, small, root_squared - large_squared) + fma(root, root, -root_squared) -
                          fma(large, large, -large_squared);
    return (root - excess / (2 * root)) / scale;
}

SHARD_INLINE bool shard_real_is_above(double value, double threshold) { return !(fabs(value) <= threshold); }

/* Most values are decided by their squares, without a root. The margin is far wider than any rounding. */
SHARD_INLINE bool shard_complex_is_above(double re, double im, double threshold) {
    const double square = re * re + im * im, limit = threshold * threshold;
    if (threshold >= 0 && threshold < 0x1p500 && square > 0x1p-1000 && square > limit * (1 + 0x1p-40)) return true;
    if (threshold > 0x1p-500 && threshold < 0x1p500 && square < limit * (1 - 0x1p-40)) return false;
    return shard_real_is_above(shard_modulus(re, im), threshold);
}

SHARD_INLINE double shard_threshold_of(const shard_rule *rule) {
    return rule->threshold_pointer ? *rule->threshold_pointer : rule->threshold;
}

SHARD_INLINE int64_t shard_label_of(shard_ints labels, int64_t index) {
    return labels.data ? shard_ints_get(labels, index) : index;
}

SHARD_INLINE bool shard_is_plain_band(const shard_rule *rule) {
    return rule->kind == SHARD_KEEP_BAND && !rule->row_labels.data && !rule->column_labels.data;
}

SHARD_INLINE bool shard_is_in_band(const shard_rule *rule, int64_t row, int64_t column) {
    const int64_t distance = shard_label_of(rule->column_labels, column) - shard_label_of(rule->row_labels, row);
    return distance >= rule->lowest && distance <= rule->highest;
}

SHARD_INLINE bool shard_is_distinct(const shard_csr_view *a, int64_t row, int64_t entry) {
    return entry == shard_row_begin(a, row) || shard_column_of(a, entry) != shard_column_of(a, entry - 1);
}

/* Magnitudes are in the order of their bits as doubles. Digit 0 is the highest, and the sign bit is not in it. */
enum { SHARD_KEY_BITS = 63, SHARD_F32_KEY_BITS = 11 + 23 };

/* The digits after these are zero in every magnitude of the type. */
SHARD_INLINE int shard_digit_count(shard_type type) {
    return ((type == SHARD_F32 ? SHARD_F32_KEY_BITS : SHARD_KEY_BITS) + SHARD_DIGIT_BITS - 1) / SHARD_DIGIT_BITS;
}

/* A key is shifted up by one, so that the last digit may be short. NaN ranks as infinity. */
SHARD_INLINE uint64_t shard_key_of(double magnitude) {
    if (magnitude != magnitude) magnitude = INFINITY;
    uint64_t bits;
    __builtin_memcpy(&bits, &magnitude, sizeof bits);
    return bits << 1;
}

/* A key's digit number `digit`, or -1 if its earlier digits are not those of `found`. */
SHARD_INLINE int shard_digit_of(uint64_t key, uint64_t found, int digit) {
    const int before = digit * SHARD_DIGIT_BITS;
    if ((key ^ found) & ~(UINT64_MAX >> before)) return -1;
    return (int)(key << before >> (64 - SHARD_DIGIT_BITS));
}

/* The threshold so far, with one more digit. */
SHARD_INLINE double shard_with_digit(double threshold, int digit, int value) {
    const uint64_t key =
        shard_key_of(threshold) | (uint64_t)value << (64 - SHARD_DIGIT_BITS) >> digit * SHARD_DIGIT_BITS;
    const uint64_t bits = key >> 1;
    __builtin_memcpy(&threshold, &bits, sizeof bits);
    return threshold;
}

/* 0 means that the threshold is 0, and no digit is chosen. */
SHARD_INLINE int64_t shard_rank_for(int64_t count, double percentage) {
    const int64_t rank = (int64_t)ceil((double)count * percentage / 100);
    return rank < count ? rank : count;
}

#endif
