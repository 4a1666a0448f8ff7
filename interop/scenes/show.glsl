// Shows a scene's picture or one of its buffers in a box, or where two pictures differ.

uniform sampler2D image, other;
uniform vec4 box;     // x, y, width and height on the screen.
uniform vec2 scale;   // Gain and offset.
uniform bool is_grey, shows_difference;

out vec4 colour;

void main() {
    ivec2 texel = ivec2((gl_FragCoord.xy - box.xy) / box.zw * vec2(textureSize(image, 0)));
    vec3 v = texelFetch(image, texel, 0).rgb;
    colour = vec4((is_grey ? v.rrr : v) * scale.x + scale.y, 1.0);
    if (shows_difference) {
        vec3 gaps = 255.0 * abs(v - texelFetch(other, texel, 0).rgb);
        float gap = max(gaps.r, max(gaps.g, gaps.b));
        colour.rgb = gap > 1.5 ? vec3(1.0, 0.0, 0.0) : gap > 0.5 ? vec3(0.0, 0.6, 1.0) : vec3(0.1 * (v.r + v.g + v.b));
    }
}
