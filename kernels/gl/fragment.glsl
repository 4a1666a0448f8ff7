uniform ivec4 region;     // The pixels to compute: x, y, width, height.
uniform ivec4 placement;  // The texel of the region's corner, then the target's size.

out vec4 colour;

void main() {
    ivec2 offset = ivec2(gl_FragCoord.xy) - placement.xy;
#if MAY_WRAP
    offset += placement.zw * ivec2(lessThan(offset, ivec2(0)));
    if (any(greaterThanEqual(offset, region.zw))) discard;
#endif
    vec4 v = result_at(region.x + offset.x, region.y + offset.y);
    colour = OUTPUT_SCALE == 1.0 ? v : v / OUTPUT_SCALE;
}
