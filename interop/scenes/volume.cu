// Marches each pixel's ray through the cube from -1 to 1, as far as the depth that GL left there.

struct Arguments {
    Plane depth, picture;
    const float* densities;
    int width, height;
    Matrix unprojection;
    vec3 eye, thin_colour, thick_colour;
    float extinction;
    int side, steps;
};

float density_at(const Arguments& a, vec3 point) {
    vec3 cell = clamp((point + 1.0f) * 0.5f, vec3(0.0f), vec3(1.0f)) * float(a.side - 1);
    vec3 first = min(floor(cell), vec3(a.side - 2.0f)), share = cell - first;
    const float* corner = a.densities + (int(first.z) * a.side + int(first.y)) * a.side + int(first.x);
    auto along_x = [&](int offset) { return mix(corner[offset], corner[offset + 1], share.x); };
    auto along_y = [&](int offset) { return mix(along_x(offset), along_x(offset + a.side), share.y); };
    return mix(along_y(0), along_y(a.side * a.side), share.z);
}

extern "C" __global__ void run(Arguments a) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= a.width || y >= a.height) return;
    vec3 window((x + 0.5f) / a.width, (y + 0.5f) / a.height, a.depth.read<float>(x, y, a.width));
    vec4 surface = a.unprojection * vec4(2.0f * window - 1.0f, 1.0f);
    vec3 ray = surface.xyz / surface.w - a.eye, direction = normalize(ray);

    vec3 low = (-1.0f - a.eye) / direction, high = (1.0f - a.eye) / direction;
    vec3 entries = min(low, high), exits = max(low, high);
    float start = max(max(entries.x, entries.y), max(entries.z, 0.0f));
    float end = min(min(exits.x, exits.y), min(exits.z, length(ray)));
    if (!(start < end)) return;

    // The steps span just what is in front of the surface, so its outline shows no bands.
    float step = (end - start) / a.steps, passed = 1.0f;
    vec3 colour(0.0f);
    for (int i = 0; i < a.steps; ++i) {
        float density = density_at(a, a.eye + (start + (i + 0.5f) * step) * direction);
        float stopped = passed * (1.0f - expf(-a.extinction * density * step));
        colour += stopped * mix(a.thin_colour, a.thick_colour, vec3(density));
        passed -= stopped;
    }
    a.picture.paint(x, y, a.width, colour + passed * a.picture.colour(x, y, a.width));
}
