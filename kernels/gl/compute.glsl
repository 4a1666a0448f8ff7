layout(local_size_x = 32, local_size_y = 8) in;

uniform ivec4 region;     // The pixels to compute: x, y, width, height.
uniform ivec4 placement;  // The texel of the region's corner, then the target's size.
layout(binding = 0) writeonly uniform image2D target;

// An invocation computes INVOCATION_ROWS pixels, a group's height apart.
void main() {
    for (int i = 0; i < INVOCATION_ROWS; ++i) {
        ivec2 offset = ivec2(gl_GlobalInvocationID.x, (gl_WorkGroupID.y * INVOCATION_ROWS + i) * 8 + gl_LocalInvocationID.y);
        vec4 v = result_at(region.x + offset.x, region.y + offset.y);
        ivec2 texel = placement.xy + offset;
        texel -= placement.zw * ivec2(greaterThanEqual(texel, placement.zw));
        if (all(lessThan(offset, region.zw))) imageStore(target, texel, OUTPUT_SCALE == 1.0 ? v : v / OUTPUT_SCALE);
    }
}
