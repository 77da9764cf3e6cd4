#include "number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace {

const char *skip_plus(const char *text, const char *end) {
    return end - text > 1 && text[0] == '+' && text[1] != '-' ? text + 1 : text;
}

bool is_fortran_exponent(char c) { return c == 'D' || c == 'd'; }

// from_chars knows no D exponent and refuses to round to zero, so these numbers go through a copy and a wider type.
__attribute__((noinline)) std::from_chars_result parse_unusual(const char *text, const char *end, double &value) {
    std::array<char, 128> copy;
    const auto length = std::min<std::ptrdiff_t>(end - text, copy.size());
    std::replace_copy_if(text, text + length, copy.data(), is_fortran_exponent, 'e');
    auto result = std::from_chars(copy.data(), copy.data() + length, value);
    long double wide = 0;
    if (result.ec == std::errc::result_out_of_range &&
        std::from_chars(copy.data(), copy.data() + length, wide).ec == std::errc() && std::fabs(wide) < 1) {
        value = static_cast<double>(wide);
        result.ec = std::errc();
    }
    if (result.ptr == copy.data() + copy.size()) result.ec = std::errc::invalid_argument; // it may go on
    return {text + (result.ptr - copy.data()), result.ec};
}

std::from_chars_result parse(const char *text, const char *end, double &value) {
    text = skip_plus(text, end);
    const auto result = std::from_chars(text, end, value);
    const bool unusual = result.ec == std::errc::result_out_of_range ||
                         (result.ec == std::errc() && result.ptr != end && is_fortran_exponent(*result.ptr));
    return unusual ? parse_unusual(text, end, value) : result;
}

} // namespace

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
