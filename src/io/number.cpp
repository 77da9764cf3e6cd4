#include "number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string_view>

namespace {

const char *skip_plus(const char *text, const char *end) {
    return end - text > 1 && text[0] == '+' && text[1] != '-' ? text + 1 : text;
}

bool is_fortran_exponent(char c) { return c == 'D' || c == 'd' || c == 'Q' || c == 'q'; }

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Fortran drops the letter to make room for an exponent's third digit, as in 0.1234567-100. In 1.5-100j there is none.
bool is_bare_exponent(const char *text, const char *sign, const char *end) {
    if (end - sign < 4 || (*sign != '+' && *sign != '-') || sign[1] == '0') return false;
    const std::string_view mantissa(text, sign - text), endings(" \t\r\n,;)");
    return std::all_of(sign + 1, sign + 4, is_digit) &&
           (sign + 4 == end || endings.find(sign[4]) != std::string_view::npos) &&
           mantissa.find('.') != std::string_view::npos && mantissa.find_first_of("eE") == std::string_view::npos;
}

// from_chars knows only the E exponent and refuses to round to zero, so these go through a copy and a wider type.
// `plain` is what it made of the number.
__attribute__((noinline)) std::from_chars_result parse_unusual(const char *text, std::from_chars_result plain,
                                                               const char *end, double &value) {
    const char *stop = plain.ptr;
    if (plain.ec == std::errc() && !is_fortran_exponent(*stop) && !is_bare_exponent(text, stop, end)) return plain;
    std::array<char, 128> copy;
    auto length = std::min<std::ptrdiff_t>(end - text, copy.size());
    std::replace_copy_if(text, text + length, copy.data(), is_fortran_exponent, 'e');
    const bool bare = stop - text + 5 < static_cast<std::ptrdiff_t>(copy.size()) && is_bare_exponent(text, stop, end);
    if (bare) {
        copy[stop - text] = 'e';
        length = std::copy_n(stop, 4, copy.data() + (stop - text) + 1) - copy.data();
    }
    auto result = std::from_chars(copy.data(), copy.data() + length, value);
    long double wide = 0;
    if (result.ec == std::errc::result_out_of_range &&
        std::from_chars(copy.data(), copy.data() + length, wide).ec == std::errc() && std::fabs(wide) < 1) {
        value = static_cast<double>(wide);
        result.ec = std::errc();
    }
    if (result.ptr == copy.data() + copy.size()) result.ec = std::errc::invalid_argument; // it may go on
    return {text + (result.ptr - copy.data()) - bare, result.ec};
}

// A number is mostly followed by a blank, or by the imaginary part of a complex one, whose third byte is its point.
bool may_go_on(const char *stop, const char *end) {
    return stop != end && *stop > ' ' && (is_fortran_exponent(*stop) || (end - stop > 3 && is_digit(stop[2])));
}

inline __attribute__((always_inline)) std::from_chars_result parse(const char *text, const char *end, double &value) {
    text = skip_plus(text, end);
    const auto result = std::from_chars(text, end, value);
    const bool unusual =
        result.ec == std::errc() ? may_go_on(result.ptr, end) : result.ec == std::errc::result_out_of_range;
    return __builtin_expect(unusual, 0) ? parse_unusual(text, result, end, value) : result;
}

// Each step keeps 124 bits or more, so all of them together lose far less than the last of the 64 that are used.
constexpr shard_power_table make_powers() {
    shard_power_table table{};
    for (const int step : {1, -1}) {
        __uint128_t fraction = __uint128_t{1} << 127;
        int exponent = -127;
        for (int decade = 0; decade * step <= SHARD_MOST_DECADES; decade += step) {
            for (; !(fraction >> 127); exponent--) fraction <<= 1;
            table.of[decade + SHARD_MOST_DECADES] = {static_cast<uint64_t>(fraction >> 64), exponent + 64};
            fraction = step > 0 ? (fraction >> 4) * 10 : fraction / 10;
            exponent += step > 0 ? 4 : 0;
        }
    }
    return table;
}

} // namespace

constexpr shard_power_table shard_powers_of_ten = make_powers();

const char *shard_parse_real(const char *text, const char *end, double *value) {
    const auto result = parse(text, end, *value);
    return result.ec == std::errc() ? result.ptr : nullptr;
}

bool shard_real_out_of_range(const char *text, const char *end) {
    double value = 0;
    return parse(text, end, value).ec == std::errc::result_out_of_range;
}

char *shard_print_real(char *text, double value) { return std::to_chars(text, text + SHARD_NUMBER_BYTES, value).ptr; }

char *shard_print_integer(char *text, int64_t value) {
    return std::to_chars(text, text + SHARD_NUMBER_BYTES, value).ptr;
}
