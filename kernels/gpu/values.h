/* The value types as device code sees them, and the way from a run-time tag to a template. */
#ifndef SHARD_GPU_VALUES_H
#define SHARD_GPU_VALUES_H

#include "kernels/table/kernels.h"
#include "portability.h"

#include <type_traits>

namespace shard_gpu {

template <class Real> struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;
};

using F32 = float;
using F64 = double;
using C32 = Complex<float>;
using C64 = Complex<double>;
using I8 = int8_t;
using I32 = int32_t;
struct F16 {
    uint16_t bits;
};
struct BF16 {
    uint16_t bits;
};

template <class T> constexpr bool is_complex = std::is_same_v<T, C32> || std::is_same_v<T, C64>;
template <class T> constexpr bool is_value = is_complex<T> || std::is_floating_point_v<T>;
/* The type that dot products are summed in. */
template <class T> using Wide = std::conditional_t<is_complex<T>, C64, F64>;

/* An unsigned type with the size of T. */
template <class T>
using Bits =
    std::conditional_t<sizeof(T) == 1, uint8_t,
                       std::conditional_t<sizeof(T) == 2, uint16_t,
                                          std::conditional_t<sizeof(T) == 4, uint32_t,
                                                             std::conditional_t<sizeof(T) == 8, uint64_t, Quad>>>>;

template <class To, class From> SHARD_DEVICE To bits_as(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

/* T is aligned to its size, which is at most 16 bytes. */
template <class T> SHARD_DEVICE T load_once(const T *from) {
    return bits_as<T>(load_word_once(reinterpret_cast<const Bits<T> *>(from)));
}

template <class R> SHARD_DEVICE Complex<R> operator+(Complex<R> a, Complex<R> b) { return {a.re + b.re, a.im + b.im}; }
template <class R> SHARD_DEVICE Complex<R> operator-(Complex<R> a, Complex<R> b) { return {a.re - b.re, a.im - b.im}; }
template <class R> SHARD_DEVICE Complex<R> operator*(R a, Complex<R> b) { return {a * b.re, a * b.im}; }
template <class R> SHARD_DEVICE Complex<R> operator*(Complex<R> a, Complex<R> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
template <class R> SHARD_DEVICE Complex<R> operator/(Complex<R> a, Complex<R> b) {
    const shard_scalar quotient = shard_scalar_divide(shard_scalar_of(a.re, a.im), shard_scalar_of(b.re, b.im));
    return {R(quotient.re), R(quotient.im)};
}
template <class R> SHARD_DEVICE void operator+=(Complex<R> &a, Complex<R> b) { a = a + b; }
template <class R> SHARD_DEVICE void operator-=(Complex<R> &a, Complex<R> b) { a = a - b; }
template <class R> SHARD_DEVICE bool operator==(Complex<R> a, Complex<R> b) { return a.re == b.re && a.im == b.im; }

/* Unchanged for a real type. */
template <class T> SHARD_DEVICE T conjugate(T value) {
    if constexpr (is_complex<T>) value.im = -value.im;
    return value;
}

SHARD_DEVICE BF16 round_to_bf16(float value) {
    const auto bits = bits_as<uint32_t>(value);
    if (value != value) return {uint16_t(bits >> 16 | 0x40)}; /* rounding could carry a NaN into infinity */
    return {uint16_t((bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

/* Between any two types, shard_scalar among them. Complex to real keeps the real part. */
template <class To, class From> SHARD_DEVICE To convert(From from) {
    if constexpr (std::is_same_v<To, From>) return from;
    else if constexpr (std::is_same_v<From, F16>) return convert<To>(half_to_float(from.bits));
    else if constexpr (std::is_same_v<From, BF16>) return convert<To>(bits_as<float>(uint32_t(from.bits) << 16));
    else if constexpr (std::is_same_v<To, F16>) return {float_to_half(convert<float>(from))};
    else if constexpr (std::is_same_v<To, BF16>) return round_to_bf16(convert<float>(from));
    else if constexpr (std::is_class_v<From> && std::is_class_v<To>)
        return {decltype(To::re)(from.re), decltype(To::re)(from.im)};
    else if constexpr (std::is_class_v<From>) return To(from.re);
    else if constexpr (std::is_class_v<To>) return {decltype(To::re)(from), 0};
    else return To(from);
}

/* The absolute value or the modulus, without overflow. */
template <class T> SHARD_DEVICE double magnitude(T value) {
    if constexpr (is_complex<T>) return hypot(double(value.re), double(value.im));
    else return fabs(double(value));
}

template <class T> SHARD_DEVICE T value_of(const shard_coefficient &coefficient) {
    const void *pointer = coefficient.pointer;
    if (!pointer) return convert<T>(coefficient.value);
    switch (coefficient.type) {
    case SHARD_F32: return convert<T>(*static_cast<const F32 *>(pointer));
    case SHARD_F64: return convert<T>(*static_cast<const F64 *>(pointer));
    /* A shard_scalar, or a field of the caller's struct, is aligned only as its parts are. */
    case SHARD_C32: return convert<T>(C32{static_cast<const F32 *>(pointer)[0], static_cast<const F32 *>(pointer)[1]});
    case SHARD_C64: return convert<T>(*static_cast<const shard_scalar *>(pointer));
    case SHARD_F16: return convert<T>(*static_cast<const F16 *>(pointer));
    case SHARD_BF16: return convert<T>(*static_cast<const BF16 *>(pointer));
    case SHARD_I8: return convert<T>(*static_cast<const I8 *>(pointer));
    case SHARD_I32: return convert<T>(*static_cast<const I32 *>(pointer));
    default: break;
    }
    return convert<T>(*static_cast<const int64_t *>(pointer));
}

/* The usual matrix: 32-bit columns, and values as they lie. */
inline bool is_plain(const shard_csr_view &a) { return !a.columns.wide && !a.source.data && !a.conjugate; }

/* The value of one entry of `a`, whose values may be one of a batch, `values`. */
template <class T> SHARD_DEVICE T entry_value(const shard_csr_view &a, const T *values, int64_t entry) {
    const T value = values[shard_value_position(&a, entry)];
    return a.conjugate ? conjugate(value) : value;
}

/* Calls `body` with a zero of the value type that `type` names. */
template <class Body> shard_status with_value_type(shard_type type, Body body) {
    switch (type) {
    case SHARD_F32: return body(F32{});
    case SHARD_F64: return body(F64{});
    case SHARD_C32: return body(C32{});
    case SHARD_C64: return body(C64{});
    default: return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "%s is not a value type", shard_type_name(type));
    }
}

/* The same for any type that a matrix may store, or for plain elements: the C++ type only has the right size, unless it
 * is complex. */
template <class Body> shard_status with_stored_type(shard_type type, Body body) {
    if (type == SHARD_C32) return body(C32{});
    switch (shard_type_size(type)) {
    case 1: return body(uint8_t{});
    case 2: return body(uint16_t{});
    case 4: return body(uint32_t{});
    case 8: return body(uint64_t{});
    default: return body(C64{});
    }
}

} // namespace shard_gpu

#endif
