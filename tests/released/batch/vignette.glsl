// Darken towards the corners.
// @slider strength = 0.7 from 0 to 1: How dark the corners become
// @slider start = 0.3 from 0 to 0.95: Where the darkening begins, as a share of the way out

vec4 apply(vec4 v) {
    float way_out = length(position - 0.5 * size) / length(0.5 * size);
    return mix(v, vec4(black), strength * smoothstep(start, 1.0, way_out));
}
