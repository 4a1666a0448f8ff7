// The stored pixel types. Each finds, loads and stores its `Bits`, and packs a vec4 into them and back.
//
// Conversion instructions run at an eighth of the rate of additions. So integers pass through the
// low bits of the float 2^23, where one step is exactly 1 and adding rounds ties to even.

constexpr float TWO_TO_23 = 8388608.0f;
constexpr unsigned TWO_TO_23_BITS = 0x4b000000u;

inline float from_bytes(unsigned word, unsigned selector) {
    return __uint_as_float(__byte_perm(word, TWO_TO_23_BITS, selector)) - TWO_TO_23;
}
inline unsigned low_bits(float clamped) { return __float_as_uint(clamped + TWO_TO_23); }

// How pixels lie in memory. Steps are in bytes. A block works on the frame that its z names.
struct Steps {
    long long frame;
    int row, column;
    long long channels[3];  // From a pixel's first channel to each of its others.
};

// A pixel that moves in one aligned load or store, in rows with no gaps.
template <class Word>
struct Packed {
    using Bits = Word;
    static constexpr bool is_packed = true;
    static constexpr int padding = 0;  // The lanes that it does not hold, as bits.

    static char* beside(char* pixel, int x, const Steps&) { return pixel + (long long)x * sizeof(Bits); }
    // A 32-bit offset in pixels reaches far enough, and takes half the instructions of one in bytes.
    static char* below(char* pixel, unsigned y, const Steps& steps) {
        asm("" : "+l"(pixel));  // Or the compiler takes the sum apart again, and adds in 64 bits.
        __builtin_assume(__isGlobal(pixel));
        return reinterpret_cast<char*>(reinterpret_cast<Bits*>(pixel) + y * (steps.row / unsigned(sizeof(Bits))));
    }
    static Bits load(const char* pixel, const Steps&) { return __ldg(reinterpret_cast<const Bits*>(pixel)); }
    static void store(char* pixel, const Steps&, Bits bits) { *reinterpret_cast<Bits*>(pixel) = bits; }
};

// Types with `whole_bits` hold unsigned integers, which packing rounds and `whole` gives as they are.
struct Rgba8 : Packed<unsigned> {
    static constexpr int whole_bits = 8;

    static unsigned whole(Bits bits, int lane) { return bits >> 8 * lane & 0xff; }
    static vec4 unpack(Bits bits) {
        return {from_bytes(bits, 0x7440), from_bytes(bits, 0x7441), from_bytes(bits, 0x7442),
                from_bytes(bits, 0x7443)};
    }
    static Bits pack(vec4 v) {
        return __byte_perm(__byte_perm(low_bits(v.x), low_bits(v.y), 0x0040),
                           __byte_perm(low_bits(v.z), low_bits(v.w), 0x0040), 0x5410);
    }
};

struct Rgba16 : Packed<uint2> {
    static constexpr int whole_bits = 16;

    static unsigned whole(Bits bits, int lane) { return (lane < 2 ? bits.x : bits.y) >> lane % 2 * 16 & 0xffff; }
    static vec4 unpack(Bits bits) {
        return {from_bytes(bits.x, 0x7410), from_bytes(bits.x, 0x7432), from_bytes(bits.y, 0x7410),
                from_bytes(bits.y, 0x7432)};
    }
    static Bits pack(vec4 v) {
        return {__byte_perm(low_bits(v.x), low_bits(v.y), 0x5410),
                __byte_perm(low_bits(v.z), low_bits(v.w), 0x5410)};
    }
};

struct Rgba32F : Packed<float4> {
    static constexpr int whole_bits = 0;

    static vec4 unpack(Bits bits) { return {bits.x, bits.y, bits.z, bits.w}; }
    static Bits pack(vec4 v) { return {v.x, v.y, v.z, v.w}; }
};

struct Grey32F : Packed<float> {
    static constexpr int whole_bits = 0, padding = 8;

    static vec4 unpack(Bits bits) { return bits; }
    static Bits pack(vec4 v) { return v.x; }
};

// Inline PTX, because cuda_fp16.h is not among the files that NVRTC's wheel brings.
inline float widen(unsigned short half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}
inline unsigned short narrow(float value) {
    unsigned short half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
}

// Neighbouring pixels of a row that move in one load or store of 4, 8 or 16 bytes.
template <int bytes> struct WordOf;
template <> struct WordOf<4> { using Type = unsigned; };
template <> struct WordOf<8> { using Type = uint2; };
template <> struct WordOf<16> { using Type = uint4; };

template <class Pixel, int length>
union Run {
    using Word = typename WordOf<length * sizeof(typename Pixel::Bits)>::Type;
    typename Pixel::Bits pixels[length];
    Word word;
};
