// As much of GLSL as the portable pass code uses. No header is included, so NVRTC alone is enough.

struct bvec4 {
    bool x, y, z, w;
    bvec4(bool x, bool y, bool z, bool w) : x(x), y(y), z(z), w(w) {}
    explicit bvec4(bool all) : bvec4(all, all, all, all) {}
};

struct vec4 {
    float x, y, z, w;
    vec4() = default;
    vec4(float x, float y, float z, float w) : x(x), y(y), z(z), w(w) {}
    vec4(float all) : vec4(all, all, all, all) {}
};

#define ARITHMETIC(op)                                           \
    inline vec4 operator op(vec4 a, vec4 b) {                    \
        return {a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w}; \
    }                                                            \
    inline vec4& operator op##=(vec4& a, vec4 b) { return a = a op b; }
ARITHMETIC(+)
ARITHMETIC(-)
ARITHMETIC(*)
ARITHMETIC(/)

#define UNARY(name, scalar) \
    inline vec4 name(vec4 a) { return {scalar(a.x), scalar(a.y), scalar(a.z), scalar(a.w)}; }
#define BINARY(name, scalar)                                                             \
    inline vec4 name(vec4 a, vec4 b) {                                                   \
        return {scalar(a.x, b.x), scalar(a.y, b.y), scalar(a.z, b.z), scalar(a.w, b.w)}; \
    }
UNARY(operator-, -)
UNARY(roundEven, rintf)
BINARY(min, fminf)
BINARY(max, fmaxf)
BINARY(pow, __powf)

inline vec4 clamp(vec4 v, vec4 low, vec4 high) { return min(max(v, low), high); }
inline bvec4 greaterThan(vec4 a, vec4 b) { return {a.x > b.x, a.y > b.y, a.z > b.z, a.w > b.w}; }

inline vec4 pick(bvec4 first, vec4 a, vec4 b) {
    return {first.x ? a.x : b.x, first.y ? a.y : b.y, first.z ? a.z : b.z, first.w ? a.w : b.w};
}
inline vec4 power(vec4 v, float exponent) { return exponent == 1.0f ? v : pow(v, exponent); }
inline bvec4 finite_lanes(vec4 v) {
    return bvec4(isfinite(v.x), isfinite(v.y), isfinite(v.z), isfinite(v.w));
}
