// A run of point filters from one image into another. The macros give their GLSL a meaning here.

typedef float4 vec4;
#undef true
#undef false
#define true 1
#define false 0
#define vec4(...) ((float4)(__VA_ARGS__))
#define bvec4(...) (-(int4)(__VA_ARGS__))
#define pick(first, a, b) select(b, a, first)
#define greaterThan isgreater
#define CONSTANT(i) constants.value[i]

typedef struct { float value[CONSTANT_COUNT]; } Constants;

vec4 power(vec4 v, float exponent) { return exponent == 1.0f ? v : pow(v, vec4(exponent)); }
vec4 compressed(vec4 v) { return v / (1.0f + v); }
vec4 changed(vec4 before, vec4 after, int4 lanes) { return pick(lanes & isfinite(before), after, before); }

#if IS_ASSOCIATED
vec4 cover_below(float white, vec4 v, float most) {
    float alpha = isfinite(v.w) ? v.w / white : 1.0f;
    return pick(ASSOCIATED_LANES, fmax(fmin(fabs(v) / white, most), alpha), vec4(1.0f));
}
#define colour_cover(v, most) cover_below(white, v, most)
vec4 uncovered_colour(vec4 v, vec4 cover) { return pick(greaterThan(cover, vec4(0.0f)), v / cover, v); }
float alpha_gain(vec4 before, vec4 after) {
    return before.w > 0.0f && isfinite(before.w) && isfinite(after.w) ? after.w / before.w : 1.0f;
}
#endif

// `corners` is the region's corner in the source, then in the target.
kernel void run(read_only image2d_t source, write_only image2d_t target, int4 corners, float4 range,
                Constants constants) {
    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int2 offset = (int2)(get_global_id(0), get_global_id(1));
    float black = range.x, white = range.y;
    vec4 v = read_imagef(source, nearest, corners.xy + offset);
    if (SCALE != 1) v = rint(v * (float)SCALE);
POINTS
    if (ROUNDS) v = rint(clamp(v, range.z, range.w));
    write_imagef(target, corners.zw + offset, SCALE != 1 ? v / (float)SCALE : v);
}
