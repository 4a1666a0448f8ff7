// Averages 2x2 texels as tiles/pyramid.py does: colour by its alpha, and nothing that is missing.
// A texel at the image's edge counts for as much of the image as it holds.

uniform sampler2D finer;
uniform ivec4 texels;        // What to read: x, y, width, height.
uniform vec2 extent;         // That width and height, less what lies beyond the image.
uniform ivec2 first_output;
uniform bool has_alpha;
uniform vec2 scale;          // Black as the texture gives it, and its steps, or 0 for floats.

vec4 halved(ivec2 corner) {
    vec4 sum = vec4(0.0), count = vec4(0.0), weighted = vec4(0.0), weights = vec4(0.0);
    for (int i = 0; i < 4; ++i) {
        ivec2 place = min(corner + ivec2(i & 1, i >> 1), texels.zw - 1);
        vec2 inside = min(extent - vec2(place), 1.0);
        vec4 v = texelFetch(finer, texels.xy + place, 0);
        bvec4 known = notEqual(floatBitsToUint(v) & 0x7f800000u, uvec4(0x7f800000u));
        v = mix(vec4(0.0), v, known);
        vec4 share = 0.25 * inside.x * inside.y * vec4(known);
        vec4 weight = share * vec4(vec3(v.a - scale.x), 1.0);
        sum += share * v;
        count += share;
        weighted += weight * v;
        weights += weight;
    }
    vec4 colour = mix(vec4(uintBitsToFloat(0x7fc00000u)), sum / count, greaterThan(count, vec4(0.0)));
    if (has_alpha) colour = mix(colour, weighted / weights, greaterThan(weights, vec4(0.0)));
    // Through quarters, so that a tie is seen as one and goes to the even value.
    return scale.y > 0.0 ? roundEven(round(colour * scale.y * 4.0) / 4.0) / scale.y : colour;
}

#ifdef GROUP_SIDE
layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;
layout(binding = 0) writeonly uniform image2D target;

void main() {
    ivec2 place = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(2 * place, texels.zw))) imageStore(target, first_output + place, halved(2 * place));
}
#else
out vec4 colour;

void main() {
    colour = halved(2 * (ivec2(gl_FragCoord.xy) - first_output));
}
#endif
