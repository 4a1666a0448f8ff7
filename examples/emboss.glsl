// Light the image from the top left, as if it were a relief.
// @slider depth = 2 from 0 to 8: How steep the relief is
// @slider step_size = 1 from 1 to 8: How many pixels apart the two samples lie
// @reach step_size

vec4 apply(vec4 v) {
    int far = int(step_size);
    vec4 slope = at(far, far) - at(-far, -far);
    return vec4(0.5 * (black + white) + depth * dot(slope.rgb, vec3(0.2126, 0.7152, 0.0722)));
}
