// The stored pixel types. Each packs a vec4 into its `Bits` and back.
//
// Conversion instructions run at an eighth of the rate of additions. So integers pass through the
// low bits of the float 2^23, where one step is exactly 1 and adding rounds ties to even.

constexpr float TWO_TO_23 = 8388608.0f;
constexpr unsigned TWO_TO_23_BITS = 0x4b000000u;

inline float from_bytes(unsigned word, unsigned selector) {
    return __uint_as_float(__byte_perm(word, TWO_TO_23_BITS, selector)) - TWO_TO_23;
}
inline unsigned low_bits(float clamped) { return __float_as_uint(clamped + TWO_TO_23); }

struct Rgba8 {
    using Bits = unsigned;
    static constexpr bool packing_rounds = true;

    static vec4 unpack(Bits bits) {
        return {from_bytes(bits, 0x7440), from_bytes(bits, 0x7441), from_bytes(bits, 0x7442),
                from_bytes(bits, 0x7443)};
    }
    static Bits pack(vec4 v) {
        return __byte_perm(__byte_perm(low_bits(v.x), low_bits(v.y), 0x0040),
                           __byte_perm(low_bits(v.z), low_bits(v.w), 0x0040), 0x5410);
    }
};

struct Rgba16 {
    using Bits = uint2;
    static constexpr bool packing_rounds = true;

    static vec4 unpack(Bits bits) {
        return {from_bytes(bits.x, 0x7410), from_bytes(bits.x, 0x7432), from_bytes(bits.y, 0x7410),
                from_bytes(bits.y, 0x7432)};
    }
    static Bits pack(vec4 v) {
        return {__byte_perm(low_bits(v.x), low_bits(v.y), 0x5410),
                __byte_perm(low_bits(v.z), low_bits(v.w), 0x5410)};
    }
};

// Inline PTX, because cuda_fp16.h is not among the files that NVRTC's wheel brings.
struct Rgba16F {
    using Bits = uint2;
    static constexpr bool packing_rounds = false;

    static float widen(unsigned short half) {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
        return value;
    }
    static unsigned narrow(float value) {
        unsigned short half;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
        return half;
    }
    static vec4 unpack(Bits bits) {
        return {widen(bits.x), widen(bits.x >> 16), widen(bits.y), widen(bits.y >> 16)};
    }
    static Bits pack(vec4 v) {
        return {narrow(v.x) | narrow(v.y) << 16, narrow(v.z) | narrow(v.w) << 16};
    }
};

struct Rgba32F {
    using Bits = float4;
    static constexpr bool packing_rounds = false;

    static vec4 unpack(Bits bits) { return {bits.x, bits.y, bits.z, bits.w}; }
    static Bits pack(vec4 v) { return {v.x, v.y, v.z, v.w}; }
};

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

// A 32-bit offset in pixels reaches far enough, and takes half the instructions of one in bytes.
template <class T>
inline T* row_address(T* top, unsigned row, unsigned pitch) {
    asm("" : "+l"(top));  // Or the compiler takes the sum apart again, and adds in 64 bits.
    __builtin_assume(__isGlobal(top));
    return top + row * (pitch / unsigned(sizeof(T)));
}
