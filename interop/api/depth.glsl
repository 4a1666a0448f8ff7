// Copies depth into a float colour image, which CUDA can share, as window depth or eye distance.

uniform sampler2D depths;
uniform vec4 above, below;  // The result is their dot products with (x, y, depth, 1), divided.

float converted(ivec2 pixel) {
    vec4 point = vec4(vec2(pixel) + 0.5, texelFetch(depths, pixel, 0).r, 1.0);
    return below == vec4(0.0) ? point.z : abs(dot(above, point) / dot(below, point));
}

#ifdef IS_COMPUTE
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0, r32f) writeonly uniform image2D result;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(pixel, imageSize(result)))) imageStore(result, pixel, vec4(converted(pixel)));
}
#else
out vec4 result;

void main() { result = vec4(converted(ivec2(gl_FragCoord.xy))); }
#endif
