// For each vertex, searches the mirror's maps for the point whose normal bisects the directions to
// the eye and to the vertex. reflection_search.py has the same steps.

struct Arguments {
    Plane positions, normals, reflected;
    const vec3* vertices;
    int width, height;
    Matrix model;
    vec3 eye;
    vec2 low, high;  // The part of the maps that the mirror may cover.
    float largest_miss;
    int count, seeds, rounds, halvings;
};

struct Trial {
    vec2 pixel;
    vec3 point, miss;  // The normal minus the bisector.
    float squared;     // Of the miss; infinite off the mirror.
};

Trial tried(const Arguments& a, vec2 pixel, vec3 vertex) {
    Trial trial{pixel, vec3(0.0f), vec3(0.0f), uintBitsToFloat(0x7f800000u)};
    if (!(pixel.x >= 0.0f && pixel.y >= 0.0f && pixel.x < a.width - 1 && pixel.y < a.height - 1)) return trial;
    vec2 share = fract(pixel);
    vec3 normal(0.0f);
    for (int i = 0; i < 4; ++i) {
        int x = int(pixel.x) + i % 2, y = int(pixel.y) + i / 2;
        vec4 position = a.positions.floats(x, y, a.width);
        if (position.w == 0.0f) return trial;
        float weight = (i % 2 ? share.x : 1.0f - share.x) * (i / 2 ? share.y : 1.0f - share.y);
        trial.point += weight * position.xyz;
        normal += weight * a.normals.floats(x, y, a.width).xyz;
    }
    vec3 bisector = normalize(normalize(a.eye - trial.point) + normalize(vertex - trial.point));
    trial.miss = normalize(normal) - bisector;
    trial.squared = dot(trial.miss, trial.miss);
    return trial;
}

// How the miss changes for each pixel along one axis, from whichever side is on the mirror.
vec3 slope(const Arguments& a, const Trial& here, vec2 nudge, vec3 vertex) {
    Trial ahead = tried(a, here.pixel + nudge, vertex);
    if (isfinite(ahead.squared)) return (ahead.miss - here.miss) / length(nudge);
    return (here.miss - tried(a, here.pixel - nudge, vertex).miss) / length(nudge);
}

// A warp takes one vertex: its threads share out the seeds, and the best one goes on alone.
extern "C" __global__ void run(Arguments a) {
    int index = blockIdx.y * blockDim.y + threadIdx.y;
    if (index >= a.count) return;
    vec3 vertex = (a.model * vec4(a.vertices[index], 1.0f)).xyz;
    Trial best = tried(a, vec2(-1.0f), vertex);
    for (int seed = threadIdx.x; seed < a.seeds * a.seeds; seed += warpSize) {
        vec2 share = (vec2(seed % a.seeds, seed / a.seeds) + 0.5f) / float(a.seeds);
        Trial trial = tried(a, mix(a.low, a.high, share), vertex);
        if (trial.squared < best.squared) best = trial;
    }
    float least = best.squared;
    for (int gap = warpSize / 2; gap; gap /= 2) least = min(least, __shfl_xor_sync(~0u, least, gap));
    if (threadIdx.x != __ffs(__ballot_sync(~0u, best.squared == least)) - 1) return;

    for (int round = 0; round < a.rounds; ++round) {  // Gauss and Newton's method.
        vec3 across = slope(a, best, vec2(0.5f, 0.0f), vertex), up = slope(a, best, vec2(0.0f, 0.5f), vertex);
        float xx = dot(across, across), xy = dot(across, up), yy = dot(up, up);
        float x = dot(across, best.miss), y = dot(up, best.miss);
        vec2 step = vec2(xy * y - yy * x, xy * x - xx * y) / (xx * yy - xy * xy);
        for (int halving = 0; halving < a.halvings; ++halving, step *= 0.5f) {
            Trial trial = tried(a, best.pixel + step, vertex);
            if (trial.squared < best.squared) {
                best = trial;
                break;
            }
        }
    }
    // The image lies on the eye's ray, as far behind the mirror as the vertex is from it.
    vec3 image = best.point + normalize(best.point - a.eye) * distance(vertex, best.point);
    float is_found = best.squared < a.largest_miss * a.largest_miss;
    a.reflected.write(index, 0, 0, make_float4(image.x, image.y, image.z, is_found));
}
