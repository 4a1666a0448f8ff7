// What the portable pass code stands on, for OpenGL.

uniform sampler2D planes[4];
uniform ivec4 extents[4];  // Each plane's first and last pixel, in image coordinates.
uniform float black, white, lowest, highest;
uniform int radius;
// Packed by four, because many drivers give every float of an array a whole vec4.
uniform vec4 constants[(CONSTANT_COUNT + 3) / 4];
uniform vec4 table[(TABLE_CAPACITY + 3) / 4];

#define CONSTANT(i) constants[(i) >> 2][(i) & 3]
#define TABLE(i) table[(i) >> 2][(i) & 3]

// Clamping repeats the image's edge: a plane ends early only where no pass reads beyond it.
vec4 load(sampler2D plane, ivec4 extent, float full_scale, int x, int y) {
    vec4 v = texelFetch(plane, clamp(ivec2(x, y), extent.xy, extent.zw) - extent.xy, 0);
    return full_scale == 1.0 ? v : roundEven(v * full_scale);
}

vec4 centre(int x, int y) { return load(planes[0], extents[0], SCALE_0, x, y); }
vec4 fetch(int x, int y) { return load(planes[1], extents[1], SCALE_1, x, y); }
vec4 fetch_second(int x, int y) { return load(planes[2], extents[2], SCALE_2, x, y); }
vec4 fetch_third(int x, int y) { return load(planes[3], extents[3], SCALE_3, x, y); }

vec4 pick(bvec4 first, vec4 a, vec4 b) { return mix(b, a, first); }
vec4 rounded(vec4 v) { return roundEven(v); }
vec4 power(vec4 v, float exponent) { return exponent == 1.0 ? v : pow(v, vec4(exponent)); }
vec4 quick_quotient(vec4 a, vec4 b) { return a / b; }

// By the bits, since drivers may optimise isnan() away.
bvec4 finite_lanes(vec4 v) {
    return notEqual(floatBitsToUint(v) & 0x7f800000u, uvec4(0x7f800000u));
}
