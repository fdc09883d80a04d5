// The sets of operands: seeded random values, with the edges of each type mixed in.
#pragma once
#include <algorithm>
#include <bit>
#include <map>
#include <random>
#include <string>

#include "checks/registry.h"

// A floating-point format.
struct Format {
    int exponent_bits, fraction_bits;
    int width() const { return 1 + exponent_bits + fraction_bits; }
    int bias() const { return (1 << (exponent_bits - 1)) - 1; }
    uint64_t sign() const { return 1ull << (width() - 1); }
    uint64_t unit() const { return 1ull << fraction_bits; }
    uint64_t power(int exponent) const { return uint64_t(std::clamp(exponent + bias(), 0, 2 * bias())) * unit(); }
    uint64_t infinity() const { return sign() - unit(); }
};
constexpr Format f64{11, 52}, f32{8, 23}, f16{5, 10}, bf16{8, 7}, f8{4, 3};

class Generator {
  public:
    // Cases for `+` and `×`: pairs of special values first, then numbers that cancel, tie, overflow or underflow.
    Case arithmetic(Format f, unsigned index) {
        if (index < 49) return {special(f, index / 7), special(f, index % 7), special(f, below(7))};
        Case in{number(f), number(f), number(f)};
        switch (below(10)) {
        case 0: in.b = nudge(f, in.a ^ any_sign(f)); break;
        case 1: in = {moderate(f, 3), moderate(f, 3), 0}, in.c = nudge(f, product(f, in.a, in.b) ^ f.sign()); break;
        case 2: in = {nudge(f, f.unit()) | any_sign(f), nudge(f, f.power(0)), below(2) ? 0 : special(f, 4)}; break;
        case 3: in = {fraction(f) | any_sign(f), moderate(f, 2), fraction(f) | any_sign(f)}; break;
        case 4: in = {edge(f), edge(f), edge(f)}; break;
        }
        return in;
    }

    // Cases for functions and conversions: the limits of the narrower types, and halves between their values.
    Case real(Format f, unsigned index) {
        static const int limits[] = {-149, -126, -25, -24, -14, -10, -1, 0, 7, 8, 9, 15, 16, 23, 31, 32, 52, 63, 64, 128};
        auto draw = [&]() -> uint64_t {
            switch (below(6)) {
            case 0: return nudge(f, f.power(limits[below(std::size(limits))])) | any_sign(f);
            case 1: return number(f);
            case 2: return f.power(-1 - int(below(3))) | fraction(f) | any_sign(f);
            default: return moderate(f, 9) & ~(below(2) ? f.sign() : 0);
            }
        };
        return {index < 14 ? special(f, index / 2) & ~f.sign() | (index % 2 ? f.sign() : 0) : draw(), draw(), draw()};
    }

    Case integers(int bits) {
        Case in{integer(bits), integer(bits), integer(bits)};
        if (below(8) == 0) in.b = below(2) ? in.a : in.a ^ word() >> (64 - bits / 2);
        return in;
    }

    // A value, and two positions or lengths within it or a little beyond.
    Case field(int bits) {
        auto position = [&] { return below(8) ? below(bits + 3) : integer(32); };
        return {below(4) ? word() >> (64 - bits) : integer(bits), position(), position()};
    }

    // A word of matrix elements of like size. Of four warps, the third's are tiny and the last's hold special values.
    uint64_t elements(Format f, unsigned index) {
        uint64_t packed = 0;
        for (int shift = 0; shift < 64; shift += f.width()) {
            uint64_t element = below(8) ? moderate(f, 4) : any_sign(f);
            if (index / 32 % 4 == 2) element = f.unit() * below(3) | fraction(f) | any_sign(f);
            if (index / 32 % 4 == 3 && below(24) == 0) element = edge(f);
            packed |= element << shift;
        }
        return packed;
    }

    // A word of whole numbers from -7 to 7.
    uint64_t whole_elements(Format f) {
        uint64_t packed = 0;
        for (int shift = 0; shift < 64; shift += f.width()) {
            const unsigned value = below(8), exponent = std::bit_width(value / 2);
            packed |= (any_sign(f) | (value ? f.power(exponent) | (value * f.unit() >> exponent) % f.unit() : 0)) << shift;
        }
        return packed;
    }

  private:
    // The standard fixes this engine's output, but not that of its distributions.
    std::mt19937_64 engine;

    uint64_t word() { return engine(); }
    uint64_t below(uint64_t limit) { return word() % limit; }

    uint64_t integer(int bits) {
        const uint64_t all = ~0ull >> (64 - bits), top = 1ull << (bits - 1);
        const uint64_t edges[] = {0, 1, all, top, top - 1, all >> bits / 2, top >> bits / 2, all << bits / 2};
        switch (below(8)) {
        case 0: case 1: return edges[below(std::size(edges))] & all;
        case 2: return ((1ull << below(bits)) + below(3) - 1) & all;
        case 3: return (word() & all) >> below(bits);
        case 4: return -((word() & all) >> below(bits)) & all;
        default: return word() & all;
        }
    }

    uint64_t any_sign(Format f) { return below(2) ? f.sign() : 0; }
    uint64_t nudge(Format f, uint64_t bits) { return (bits + below(5) - 2) & (f.sign() | (f.sign() - 1)); }

    // Half the fractions are short, which makes for exact results and for ties.
    uint64_t fraction(Format f) {
        const int dropped = below(2) ? 0 : below(f.fraction_bits + 1);
        return below(f.unit()) >> dropped << dropped;
    }

    uint64_t special(Format f, unsigned kind) {
        switch (kind) {
        case 0: return 0;
        case 1: return f.sign();
        case 2: return f.infinity() | any_sign(f);
        case 3: return f.infinity() | (1 + below(f.unit() - 1)) | any_sign(f);
        case 4: return (1 + (below(f.unit() - 1) >> below(f.fraction_bits))) | any_sign(f);
        case 5: return (f.infinity() - 1) | any_sign(f);
        default: return f.power(0) | any_sign(f);
        }
    }

    uint64_t edge(Format f) { return special(f, below(7)); }
    uint64_t moderate(Format f, int range) { return f.power(int(below(2 * range + 1)) - range) | fraction(f) | any_sign(f); }

    uint64_t number(Format f) {
        switch (below(8)) {
        case 0: return edge(f);
        case 1: case 2: return word() >> (64 - f.width());
        case 3: return moderate(f, f.fraction_bits + 2);
        default: return moderate(f, 3);
        }
    }

    // The product of two normal numbers, truncated.
    static uint64_t product(Format f, uint64_t a, uint64_t b) {
        auto significand = [&](uint64_t bits) { return (unsigned __int128)(bits % f.unit() + f.unit()); };
        const uint64_t wide = significand(a) * significand(b) >> f.fraction_bits, carry = wide / (2 * f.unit());
        const uint64_t exponent = (a & f.infinity()) + (b & f.infinity()) - f.power(0) + carry * f.unit();
        return (a ^ b) & f.sign() | exponent | (wide >> carry) % f.unit();
    }
};

// Case `index` of the set called `name`. Cases must be drawn in order.
inline Case draw(Generator &from, const std::string &name, unsigned index) {
    static const std::map<std::string, Format> formats{{"f64", f64}, {"f32", f32}, {"f16", f16}, {"bf16", bf16}, {"f8", f8}};
    if (name == "b16" || name == "b32" || name == "b64") return from.integers(std::stoi(name.substr(1)));
    if (name == "field32" || name == "field64") return from.field(std::stoi(name.substr(5)));
    if (name == "real32" || name == "real64") return from.real(formats.at("f" + name.substr(4)), index);
    if (name.starts_with("matrix_") || name.starts_with("whole_")) {
        // The factors' format, then the accumulator's if it differs.
        const size_t start = name.find('_') + 1;
        const Format factors = formats.at(name.substr(start, name.find('_', start) - start));
        const Format sums = formats.at(name.substr(name.rfind('_') + 1));
        auto word = [&](Format f) { return name.starts_with("whole_") ? from.whole_elements(f) : from.elements(f, index); };
        return {word(factors), word(factors), word(sums)};
    }
    if (name.ends_with("x2")) {
        const Format format = formats.at(name.substr(0, name.size() - 2));
        const Case low = from.arithmetic(format, index), high = from.arithmetic(format, index ^ 64);
        return {low.a | high.a << 16, low.b | high.b << 16, low.c | high.c << 16};
    }
    return from.arithmetic(formats.at(name), index);
}
