// Outlines of the objects in a texture of codes, to be blended over the picture.

uniform usampler2D codes;
uniform vec2 origin;     // The screen's top left corner, in the texture's texels.
uniform float zoom;      // Screen pixels for each texel.
uniform vec2 corner;     // That corner in the framebuffer, whose rows go upwards.
uniform vec4 image;      // The image's left, top, right and bottom, in texels.
uniform float width;     // Of a line, in screen pixels.
uniform float fill;      // The opacity of an object's own colour.
uniform uint marked;     // The selected object's code, or 0.
uniform vec4 marked_box; // Codes repeat, so only within this is it that object.

out vec4 colour;

const vec3 LINE = vec3(0.0, 1.0, 0.5), MARK = vec3(1.0, 0.2, 1.0), WHITE = vec3(1.0);

bool is_within(vec2 at, vec4 box) { return all(greaterThanEqual(at, box.xy)) && all(lessThan(at, box.zw)); }

// Where the texture ends before the image does, an object goes on.
uint code_at(vec2 at) {
    ivec2 texel = clamp(ivec2(floor(at)), ivec2(0), textureSize(codes, 0) - 1);
    return is_within(at, image) ? texelFetch(codes, texel, 0).r : 0u;
}

vec3 colour_of(uint code) {
    float hue = fract(float((code - 1u) % 255u) * 0.618034);
    return mix(WHITE, clamp(abs(fract(hue + vec3(0.0, 2.0, 1.0) / 3.0) * 6.0 - 3.0) - 1.0, 0.0, 1.0), 0.85);
}

void main() {
    vec2 at = origin + (gl_FragCoord.xy - corner) * vec2(1.0, -1.0) / zoom, reach = vec2(width / zoom, 0.0);
    if (!is_within(at, image) || !is_within(at, vec4(0.0, 0.0, textureSize(codes, 0)))) discard;
    uint own = code_at(at);
    uvec4 around = uvec4(code_at(at - reach), code_at(at + reach), code_at(at - reach.yx), code_at(at + reach.yx));
    bool is_edge = any(notEqual(around, uvec4(own)));
    if (own == 0u) {
        if (!is_edge) discard;
        colour = vec4(0.0, 0.0, 0.0, 0.4);  // A shadow, so that the line shows on a bright ground too.
    } else if (own == marked && is_within(at, marked_box)) {
        colour = vec4(fill > 0.0 ? WHITE : MARK, is_edge ? 1.0 : 0.3 + fill);
    } else {
        colour = vec4(fill > 0.0 ? colour_of(own) : LINE, is_edge ? 1.0 : fill);
    }
}
