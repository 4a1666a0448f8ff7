// As much of GLSL as pass code and users' kernels may use; docs/kernels.md lists it. No header is
// included, so NVRTC alone is enough.

struct bvec4 {
    bool x, y, z, w;
    bvec4(bool x, bool y, bool z, bool w) : x(x), y(y), z(z), w(w) {}
    explicit bvec4(bool all) : bvec4(all, all, all, all) {}
};

#define INDEXED float& operator[](int i) { return (&x)[i]; } float operator[](int i) const { return (&x)[i]; }

#ifdef SWIZZLES_ARE_CALLS  // See swizzles.py.
#define SWIZZLE(T, name)                                        \
    T& swizzle_##name() { return *reinterpret_cast<T*>(this); } \
    const T& swizzle_##name() const { return *reinterpret_cast<const T*>(this); }
#define FIELD_AS_CALL(name)                            \
    decltype(name)& swizzle_##name() { return name; } \
    const decltype(name)& swizzle_##name() const { return name; }
#define VEC2_MEMBERS union { float x, r; }; union { float y, g; };
#define VEC3_MEMBERS VEC2_MEMBERS union { float z, b; }; SWIZZLE(vec2, xy) SWIZZLE(vec2, rg)
#define VEC4_MEMBERS VEC3_MEMBERS union { float w, a; }; SWIZZLE(vec3, xyz) SWIZZLE(vec3, rgb)
#else
#define VEC2_MEMBERS union { struct { float x, y; }; struct { float r, g; }; };
#define VEC3_MEMBERS union { struct { float x, y, z; }; struct { float r, g, b; }; vec2 xy, rg; };
#define VEC4_MEMBERS \
    union { struct { float x, y, z, w; }; struct { float r, g, b, a; }; vec2 xy, rg; vec3 xyz, rgb; };
#endif

struct vec2 {
    VEC2_MEMBERS
    vec2() = default;
    vec2(float x, float y) : x(x), y(y) {}
    vec2(float all) : vec2(all, all) {}
    template <class Longer, class = decltype(Longer::z)>
    explicit vec2(Longer v) : vec2(v.x, v.y) {}
    INDEXED
};

struct vec3 {
    VEC3_MEMBERS
    vec3() = default;
    vec3(float x, float y, float z) : x(x), y(y), z(z) {}
    vec3(vec2 first, float z) : vec3(first.x, first.y, z) {}
    vec3(float all) : vec3(all, all, all) {}
    template <class Longer, class = decltype(Longer::w)>
    explicit vec3(Longer v) : vec3(v.x, v.y, v.z) {}
    INDEXED
};

struct vec4 {
    VEC4_MEMBERS
    vec4() = default;
    vec4(float x, float y, float z, float w) : x(x), y(y), z(z), w(w) {}
    vec4(vec3 first, float w) : vec4(first.x, first.y, first.z, w) {}
    vec4(float all) : vec4(all, all, all, all) {}
    vec4(vec2 first, float z, float w) : vec4(first.x, first.y, z, w) {}
    vec4(vec2 first, vec2 second) : vec4(first, second.x, second.y) {}
    INDEXED
};

inline float roundEven(float a) { return rintf(a); }
inline float sign(float a) { return float(a > 0.0f) - float(a < 0.0f); }
inline float fract(float a) { return a - floorf(a); }
inline float step(float edge, float a) { return float(a >= edge); }
inline float mod(float a, float b) { return a - b * floorf(a / b); }
inline float atan(float y, float x) { return atan2f(y, x); }
inline float uintBitsToFloat(unsigned bits) { return __uint_as_float(bits); }
inline int clamp(int a, int low, int high) { return min(max(a, low), high); }

// The hardware's own, without the library's handling of denormals, as in a GL shader.
inline float quick_exp2(float a) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a)); return a; }
inline float quick_log2(float a) { asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(a)); return a; }
inline float quick_pow(float a, float b) { return quick_exp2(b * quick_log2(a)); }

#define LANES_2(f, ...) {f(x, __VA_ARGS__), f(y, __VA_ARGS__)}
#define LANES_3(f, ...) {f(x, __VA_ARGS__), f(y, __VA_ARGS__), f(z, __VA_ARGS__)}
#define LANES_4(f, ...) {f(x, __VA_ARGS__), f(y, __VA_ARGS__), f(z, __VA_ARGS__), f(w, __VA_ARGS__)}
#define OF_ONE(lane, scalar) scalar(a.lane)
#define OF_TWO(lane, scalar) scalar(a.lane, b.lane)
#define BETWEEN(lane, op) a.lane op b.lane

#define UNARY(n, name, scalar) inline vec##n name(vec##n a) { return LANES_##n(OF_ONE, scalar); }
#define BINARY(n, name, scalar) \
    inline vec##n name(vec##n a, vec##n b) { return LANES_##n(OF_TWO, scalar); }
#define ARITHMETIC(n, op)                                                            \
    inline vec##n operator op(vec##n a, vec##n b) { return LANES_##n(BETWEEN, op); } \
    inline vec##n& operator op##=(vec##n& a, vec##n b) { return a = a op b; }

#define BLENDS(T)                                                      \
    inline T clamp(T a, T low, T high) { return min(max(a, low), high); } \
    inline T mix(T a, T b, T share) { return a + (b - a) * share; }    \
    inline T smoothstep(T low, T high, T a) {                          \
        a = clamp((a - low) / (high - low), T(0.0f), T(1.0f));         \
        return a * a * (3.0f - 2.0f * a);                              \
    }

inline float dot(float a, float b) { return a * b; }
inline float length(float a) { return fabsf(a); }
inline float distance(float a, float b) { return fabsf(a - b); }
inline float normalize(float a) { return sign(a); }
inline float dot(vec2 a, vec2 b) { return a.x * b.x + a.y * b.y; }
inline float dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline float dot(vec4 a, vec4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

#define FUNCTIONS(n)                                                                           \
    ARITHMETIC(n, +) ARITHMETIC(n, -) ARITHMETIC(n, *) ARITHMETIC(n, /) UNARY(n, operator-, -) \
    UNARY(n, abs, fabsf) UNARY(n, sign, sign) UNARY(n, floor, floorf) UNARY(n, ceil, ceilf)    \
    UNARY(n, roundEven, rintf) UNARY(n, fract, fract) UNARY(n, sqrt, sqrtf)                    \
    UNARY(n, exp, expf) UNARY(n, exp2, quick_exp2) UNARY(n, log, logf)                         \
    UNARY(n, log2, quick_log2) UNARY(n, sin, sinf) UNARY(n, cos, cosf) UNARY(n, tan, tanf)     \
    BINARY(n, min, fminf) BINARY(n, max, fmaxf) BINARY(n, pow, quick_pow)                      \
    BINARY(n, step, step) BINARY(n, mod, mod) BINARY(n, atan, atan2f) BLENDS(vec##n)           \
    UNARY(n, atan, atanf)                                                                      \
    inline bool operator==(vec##n a, vec##n b) { return dot(abs(a - b), vec##n(1.0f)) == 0; }  \
    inline bool operator!=(vec##n a, vec##n b) { return !(a == b); }                           \
    inline float length(vec##n a) { return sqrtf(dot(a, a)); }                                 \
    inline float distance(vec##n a, vec##n b) { return length(a - b); }                        \
    inline vec##n normalize(vec##n a) { return a / length(a); }

BLENDS(float)
FUNCTIONS(2)
FUNCTIONS(3)
FUNCTIONS(4)

inline bvec4 greaterThan(vec4 a, vec4 b) { return LANES_4(BETWEEN, >); }
inline bvec4 lessThan(vec4 a, vec4 b) { return LANES_4(BETWEEN, <); }
inline bool any(bvec4 a) { return a.x | a.y | a.z | a.w; }
inline bool all(bvec4 a) { return a.x & a.y & a.z & a.w; }

// The rest has its twin in gl/prelude.glsl.
inline vec4 pick(bvec4 first, vec4 a, vec4 b) {
    return {first.x ? a.x : b.x, first.y ? a.y : b.y, first.z ? a.z : b.z, first.w ? a.w : b.w};
}
inline vec4 power(vec4 v, float exponent) { return exponent == 1.0f ? v : pow(v, exponent); }
inline vec4 quick_quotient(vec4 a, vec4 b) { return LANES_4(OF_TWO, __fdividef); }
inline bvec4 finite_lanes(vec4 a) { return LANES_4(OF_ONE, (bool)isfinite); }
