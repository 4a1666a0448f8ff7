// Shows one patch of results. Magnified texels stay sharp squares; minified ones are averaged.

uniform sampler2D results;
uniform ivec4 region;       // The patch: x, y, width, height.
uniform ivec2 first_texel;
uniform vec4 camera;        // The image point at the top left, texels per pixel, viewport height.
uniform int tile_side;      // In these texels, which may be halved ones.
uniform bvec4 is_shown;     // For each lane.
uniform vec4 lows, gains;   // From each lane to its share of full brightness.
uniform mat4 mixing;        // From those shares to red, green, blue and alpha.
uniform float least_alpha;
uniform vec4 dark, bright;  // At these and beyond, a lane is clipped.
uniform sampler2D colour_map;
uniform bool shows_grid;
uniform float shift;

const vec4 MISSING_MARKER = vec4(1.0, 0.0, 1.0, 1.0);
const vec3 GRID_COLOUR = vec3(1.0, 0.82, 0.1);
const vec4 TOO_BRIGHT = vec4(1.0, 0.0, 0.0, 1.0), TOO_DARK = vec4(0.0, 0.3, 1.0, 1.0);

vec4 texel_at(ivec2 position) {
    return texelFetch(results, position - region.xy + first_texel, 0);
}

bvec4 missing_in(vec4 v) {
    return equal(floatBitsToUint(v) & 0x7f800000u, uvec4(0x7f800000u));
}

// Premultiplied, from 0 to 1.
vec4 shown(ivec2 position) {
    vec4 v = mix(vec4(0.0), texel_at(position), is_shown);
    if (any(missing_in(v))) return MISSING_MARKER;
#ifdef MARKS_CLIPPING
    if (any(greaterThanEqual(v, bright))) return TOO_BRIGHT;
    if (all(lessThanEqual(v, dark))) return TOO_DARK;
#endif
    v = min(mixing * clamp((v - lows) * gains, 0.0, 1.0), 1.0);
    v.a = max(v.a, least_alpha);
#ifdef IS_LINEAR
    vec3 curved = 1.055 * pow(v.rgb, vec3(1.0 / 2.4)) - 0.055;
    v.rgb = mix(curved, 12.92 * v.rgb, lessThanEqual(v.rgb, vec3(0.0031308)));
#endif
#ifdef HAS_MAP
    v.rgb = texelFetch(colour_map, ivec2(roundEven(v.r * 255.0), 0), 0).rgb;
#endif
    return vec4(v.rgb * v.a, v.a);
}

#ifdef DIFFERENCE
uniform sampler2D others;
uniform ivec2 other_first_texel;
uniform vec2 scales;        // The sample that each texture gives as 1.
uniform float tolerance, amplification;

vec4 samples_of(vec4 v, float scale) {
    v = mix(v, vec4(0.0), missing_in(v));
    return scale > 1.0 ? round(v * scale) : v;
}

vec4 marks(ivec2 position) {
    vec4 a = texel_at(position), b = texelFetch(others, position - region.xy + other_first_texel, 0);
    vec4 gap = abs(samples_of(a, scales.x) - samples_of(b, scales.y));
    vec4 lacks_one = vec4(notEqual(missing_in(a), missing_in(b)));
#ifdef AMPLIFIES
    if (dot(lacks_one, vec4(is_shown)) > 0.0) return MISSING_MARKER;
    vec4 v = mixing * min(mix(vec4(0.0), gap, is_shown) / scales.x * gains * amplification, 1.0);
    return vec4(min(v.rgb + v.a, 1.0), 1.0);
#else
    // Whether it differs by more than the tolerance, whether it differs at all, its brightness.
    bool is_beyond = lacks_one != vec4(0.0) || any(greaterThan(gap, vec4(tolerance)));
    return vec4(is_beyond, gap != vec4(0.0), dot(shown(position).rgb, vec3(1.0 / 3.0)), 1.0);
#endif
}
#endif

// A pixel's footprint slides to stay inside its tile: another tile may be another texture, and
// every strategy must give the same picture.
vec2 footprint_start(vec2 point, ivec2 tile_start, vec2 tile_size, vec2 footprint) {
    return clamp(point - vec2(tile_start) - footprint / 2.0, vec2(0.0), tile_size - footprint);
}

#ifdef DIFFERENCE
vec4 minified(vec2 point, ivec2 tile_start, vec2 tile_size) {
    vec2 footprint = min(vec2(min(camera.z, TAPS)), tile_size);
    vec2 low = footprint_start(point, tile_start, tile_size, footprint), high = low + footprint;
    vec4 sum = vec4(0.0);
    for (int row = int(low.y); row < high.y; ++row) {
        for (int column = int(low.x); column < high.x; ++column) {
            sum += marks(tile_start + ivec2(column, row));
        }
    }
    return sum / sum.w;
}
#define SAMPLE marks
#else
// Halving has left at most two texels to a pixel, so a box of them spans no more than three.
vec4 minified(vec2 point, ivec2 tile_start, vec2 tile_size) {
    vec2 footprint = min(vec2(min(camera.z, TAPS - 1.0)), tile_size);
    vec2 low = footprint_start(point, tile_start, tile_size, footprint), high = low + footprint;
    vec4 sum = vec4(0.0);
    for (int i = 0; i < TAPS * TAPS; ++i) {
        vec2 texel = floor(low) + vec2(i % TAPS, i / TAPS);
        vec2 shares = max(min(high, texel + 1.0) - max(low, texel), 0.0);
        sum += shares.x * shares.y * shown(tile_start + ivec2(min(texel, tile_size - 1.0)));
    }
    return sum / (footprint.x * footprint.y);
}
#define SAMPLE shown
#endif

// False outside the patch. `pixel` is the centre of one, counted from the bottom left.
bool colour_at(vec2 pixel, out vec4 colour) {
    vec2 screen = vec2(pixel.x - shift, camera.w - pixel.y);
    vec2 point = camera.xy + screen * camera.z;
    ivec2 position = ivec2(floor(point));
    if (any(lessThan(position, region.xy)) || any(greaterThanEqual(position, region.xy + region.zw))) {
        return false;
    }
    ivec2 tile_start = position & ~(tile_side - 1);
#ifdef MINIFIES
    vec4 v = minified(point, tile_start, vec2(min(region.xy + region.zw - tile_start, tile_side)));
#else
    vec4 v = SAMPLE(position);
#endif
#if defined(DIFFERENCE) && !defined(AMPLIFIES)
    // At full strength, so that one wrong texel shows among many right ones.
    v = vec4(v.x > 0.0 ? vec3(1.0, 0.0, 0.0) : v.y > 0.0 ? vec3(0.0, 0.6, 1.0) : vec3(0.3 * v.z), 1.0);
#endif

    ivec2 square = ivec2(screen) >> 3;
    vec3 chequer = vec3(((square.x + square.y) & 1) == 0 ? 0.8 : 0.6);
    colour = vec4(v.rgb + (1.0 - v.a) * chequer, 1.0);
    if (shows_grid && any(lessThan(point - vec2(tile_start), vec2(camera.z)))) colour.rgb = GRID_COLOUR;
    return true;
}

#ifdef GROUP_SIDE
layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;
layout(binding = 0) writeonly uniform image2D target;
uniform ivec4 box;

void main() {
    ivec2 place = ivec2(gl_GlobalInvocationID.xy);
    vec4 colour;
    if (all(lessThan(place, box.zw)) && colour_at(vec2(box.xy + place) + 0.5, colour)) {
        imageStore(target, box.xy + place, colour);
    }
}
#else
out vec4 colour;

void main() {
    if (!colour_at(gl_FragCoord.xy, colour)) discard;
}
#endif
