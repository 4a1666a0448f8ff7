// Shows one patch of results. Magnified texels stay sharp squares. Minified, a pixel is the mean
// over its footprint, which starts in the patch and may end in the next.

uniform sampler2D results[4];
uniform ivec4 region;       // The patch: x, y, width, height.
uniform ivec2 first_texel;
uniform ivec4 sides;        // Width and height of a texture, then those at which texels wrap around.
uniform ivec4 readable;     // The first and the last position of the block that has results.
uniform vec4 image_edges;   // Left, top, right, bottom. The last texel may be cut.
uniform vec3 background;
uniform vec4 camera;        // The image point at the top left, texels per pixel, viewport height.
uniform int tile_side;      // In these texels, which may be halved ones.
uniform bvec4 is_shown;     // For each lane.
uniform vec4 lows, gains;   // From each lane to its share of full brightness.
uniform mat4 mixing;        // From those shares to red, green, blue and alpha.
uniform float least_alpha;
uniform vec4 dark, bright;  // At these and beyond, a lane is clipped.
uniform sampler2D colour_map;  // A row for each lane, or just the first.
uniform mat3 primaries;     // From the image's linear red, green and blue to sRGB's.
uniform sampler2D profile;  // Its curves as one row, or its cube with a row for each red and green.
uniform vec2 share_bounds;
uniform bool shows_grid;
uniform float shift;

const vec4 MISSING_MARKER = vec4(1.0, 0.0, 1.0, 1.0);
const vec3 GRID_COLOUR = vec3(1.0, 0.82, 0.1);
const vec4 TOO_BRIGHT = vec4(1.0, 0.0, 0.0, 1.0), TOO_DARK = vec4(0.0, 0.3, 1.0, 1.0);

// From an atlas in `a`, or from two by two tiles. See samplers.py.
vec4 fetch(sampler2D a, sampler2D b, sampler2D c, sampler2D d, ivec4 sizes, ivec2 texel) {
#ifdef MINIFIES
    texel -= sizes.zw * ivec2(greaterThanEqual(texel, sizes.zw));
#endif
#ifdef CROSSES_TEXTURES
    bvec2 is_second = greaterThanEqual(texel, sizes.xy);
    texel -= sizes.xy * ivec2(is_second);
    if (is_second.y) return is_second.x ? texelFetch(d, texel, 0) : texelFetch(c, texel, 0);
    if (is_second.x) return texelFetch(b, texel, 0);
#endif
    return texelFetch(a, texel, 0);
}

vec4 texel_at(ivec2 position) {
    ivec2 texel = position - region.xy + first_texel;
    return fetch(results[0], results[1], results[2], results[3], sides, texel);
}

bvec4 missing_in(vec4 v) {
    return equal(floatBitsToUint(v) & 0x7f800000u, uvec4(0x7f800000u));
}

vec3 mapped(float share, int row) {
    return texelFetch(colour_map, ivec2(roundEven(share * 255.0), row), 0).rgb;
}

// Both give linear sRGB, as Conversion.light_of does.
#ifdef HAS_CURVES
vec3 light_of(vec3 rgb) {
    ivec3 places = ivec3(roundEven(rgb * float(textureSize(profile, 0).x - 1)));
    return primaries * vec3(
        texelFetch(profile, ivec2(places.r, 0), 0).r,
        texelFetch(profile, ivec2(places.g, 0), 0).g,
        texelFetch(profile, ivec2(places.b, 0), 0).b);
}
#endif
#ifdef HAS_CUBE
vec3 cube_at(vec3 point, float side) {
    return texelFetch(profile, ivec2(point.b, point.r * side + point.g), 0).rgb;
}

vec3 light_of(vec3 rgb) {
    float side = float(textureSize(profile, 0).x);
    vec3 place = rgb * (side - 1.0);
    vec3 corner = min(floor(place), side - 2.0);
    vec3 shares = place - corner;
    float most = max(shares.r, max(shares.g, shares.b));
    float least = min(shares.r, min(shares.g, shares.b));
    float middle = shares.r + shares.g + shares.b - most - least;
    return (1.0 - most) * cube_at(corner, side)
        + (most - middle) * cube_at(corner + step(vec3(most), shares), side)
        + (middle - least) * cube_at(corner + 1.0 - step(shares, vec3(least)), side)
        + least * cube_at(corner + 1.0, side);
}
#endif

// Premultiplied, from 0 to 1.
vec4 shown(ivec2 position) {
    vec4 v = mix(vec4(0.0), texel_at(position), is_shown);
    if (any(missing_in(v))) return MISSING_MARKER;
#ifdef MARKS_CLIPPING
    if (any(greaterThanEqual(v, bright))) return TOO_BRIGHT;
    if (all(lessThanEqual(v, dark))) return TOO_DARK;
#endif
#ifdef IS_ASSOCIATED
    vec4 shares = (v - lows * clamp(v.a, 0.0, 1.0)) * gains;
#else
    vec4 shares = (v - lows) * gains;
#endif
#ifdef HAS_PRIMARIES
    // Light beyond the limits in one set of primaries may be within them in another.
    v = mixing * clamp(shares, share_bounds.x, share_bounds.y);
    v.rgb = max(primaries * v.rgb, 0.0);
#else
    shares = clamp(shares, 0.0, 1.0);
    v = mixing * shares;
#endif
#ifdef HAS_TABLES
    v.rgb += mapped(shares.x, 0) + mapped(shares.y, 1) + mapped(shares.z, 2) + mapped(shares.w, 3);
#endif
    v = min(v, 1.0);
    v.a = max(v.a, least_alpha);
#ifdef IS_ASSOCIATED
    // Alpha rises to cover the light, so that a clear pixel that glows can be seen.
    v.a = max(max(v.r, v.g), max(v.b, v.a));
    v.rgb /= max(v.a, 1e-30);
#endif
#if defined(HAS_CURVES) || defined(HAS_CUBE)
    v.rgb = clamp(light_of(clamp(v.rgb, 0.0, 1.0)), 0.0, 1.0);
#endif
#ifdef IS_LINEAR
    vec3 curved = 1.055 * pow(v.rgb, vec3(1.0 / 2.4)) - 0.055;
    v.rgb = mix(curved, 12.92 * v.rgb, lessThanEqual(v.rgb, vec3(0.0031308)));
#endif
#ifdef HAS_MAP
    v.rgb = mapped(v.r, 0);
#endif
    return vec4(v.rgb * v.a, v.a);
}

#ifdef DIFFERENCE
uniform sampler2D others[4];
uniform ivec2 other_first_texel;
uniform ivec4 other_sides;
uniform vec2 scales;        // The sample that each texture gives as 1.
uniform float tolerance, amplification;
uniform float other_opacity;  // What makes the other's alpha equal where it is as opaque.
uniform bvec4 divided, other_divided;  // The lanes that only one side has multiplied by alpha.

vec4 samples_of(vec4 v, float scale, bvec4 is_divided) {
    v = mix(v, vec4(0.0), missing_in(v));
    if (v.a > 0.0) v = mix(v, v / v.a, is_divided);
    return scale > 1.0 ? round(v * scale) : v;
}

vec4 marks(ivec2 position) {
    ivec2 texel = position - region.xy + other_first_texel;
    vec4 a = texel_at(position), b = fetch(others[0], others[1], others[2], others[3], other_sides, texel);
    vec4 other = samples_of(b, scales.y, other_divided) * vec4(1.0, 1.0, 1.0, other_opacity);
    vec4 gap = abs(samples_of(a, scales.x, divided) - other);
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

// Rounding may carry a footprint a hair beyond the block, where slots hold other tiles or nothing.
ivec2 readable_position(vec2 point) {
    return clamp(ivec2(floor(point)), readable.xy, readable.zw);
}

#ifdef DIFFERENCE
// Differences are not halved. This stays below a tile's side, and below Mesa's limit on loops.
const float LONGEST_FOOTPRINT = 240.0;

vec4 sum_over(vec2 low, vec2 high) {
    vec4 sum = vec4(0.0);
    for (float row = floor(low.y); row < high.y; ++row) {
        for (float column = floor(low.x); column < high.x; ++column) {
            vec2 texel = vec2(column, row);
            vec2 shares = min(high, texel + 1.0) - max(low, texel);
            sum += shares.x * shares.y * marks(readable_position(texel));
        }
    }
    return sum;
}
#define SAMPLE marks
#else
// Halving has left at most two texels to a pixel, so a box of them spans no more than three.
const float LONGEST_FOOTPRINT = 2.0;

vec4 sum_along(ivec3 columns, int row, vec3 shares) {
    return shares.x * shown(ivec2(columns.x, row)) + shares.y * shown(ivec2(columns.y, row))
        + shares.z * shown(ivec2(columns.z, row));
}

// Without a loop, which Mesa would not unroll.
vec4 sum_over(vec2 low, vec2 high) {
    vec3 xs = floor(low.x) + vec3(0.0, 1.0, 2.0), ys = floor(low.y) + vec3(0.0, 1.0, 2.0);
    vec3 across = max(min(xs + 1.0, high.x) - max(xs, low.x), 0.0);
    vec3 down = max(min(ys + 1.0, high.y) - max(ys, low.y), 0.0);
    ivec3 columns = clamp(ivec3(xs), readable.x, readable.z);
    ivec3 rows = clamp(ivec3(ys), readable.y, readable.w);
    return down.x * sum_along(columns, rows.x, across) + down.y * sum_along(columns, rows.y, across)
        + down.z * sum_along(columns, rows.z, across);
}
#define SAMPLE shown
#endif

bool is_in_patch(ivec2 position) {
    return all(greaterThanEqual(position, region.xy)) && all(lessThan(position, region.xy + region.zw));
}

// False if the pixel is another patch's. `pixel` is the centre of one, counted from the bottom left.
bool colour_at(vec2 pixel, out vec4 colour) {
    vec2 screen = vec2(pixel.x - shift, camera.w - pixel.y);
    vec2 point = camera.xy + screen * camera.z;
#ifdef MINIFIES
    float footprint = min(camera.z, LONGEST_FOOTPRINT);
    vec2 start = point - footprint / 2.0, end = point + footprint / 2.0;
    vec2 low = max(start, image_edges.xy), high = min(end, image_edges.zw);
    if (!is_in_patch(readable_position(low))) return false;
    vec2 inside = max(high - low, 1e-6);
    vec4 v = sum_over(low, high) / (inside.x * inside.y);
    // Below 1 on the image's rim, where the first and last lines get their true share too.
    vec2 covered = max(1.0 - ((low - start) + (end - high)) / footprint, 0.0);
#else
    ivec2 position = ivec2(floor(point));
    if (!is_in_patch(position)) return false;
    vec4 v = SAMPLE(position);
    vec2 covered = vec2(1.0);
#endif
#if defined(DIFFERENCE) && !defined(AMPLIFIES)
    // At full strength, so that one wrong texel shows among many right ones.
    if (v.x + v.y > 0.0) covered = vec2(1.0);
    v = vec4(v.x > 0.0 ? vec3(1.0, 0.0, 0.0) : v.y > 0.0 ? vec3(0.0, 0.6, 1.0) : vec3(0.3 * v.z), 1.0);
#endif

    ivec2 square = ivec2(screen) >> 3;
    vec3 chequer = vec3(((square.x + square.y) & 1) == 0 ? 0.8 : 0.6);
    colour = vec4(v.rgb + (1.0 - v.a) * chequer, 1.0);
    vec2 tile_start = vec2(ivec2(floor(point)) & ~(tile_side - 1));
    if (shows_grid && any(lessThan(point - tile_start, vec2(camera.z)))) colour.rgb = GRID_COLOUR;
    float share = covered.x * covered.y;
    colour.rgb = share * colour.rgb + (1.0 - share) * background;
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
