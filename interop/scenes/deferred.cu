// Lights each pixel's position and normal with point lights: Lambert's term, and Blinn's highlight.

struct Light {
    vec3 position, colour;
};

struct Arguments {
    Plane positions, normals, picture;
    const float* unused;
    int width, height;
    int light_count;
    vec3 eye, sky;
    float ambient, falloff, shininess;
    Light lights[128];
};

extern "C" __global__ void run(Arguments a) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= a.width || y >= a.height) return;
    vec4 position = a.positions.floats(x, y, a.width), normal = a.normals.floats(x, y, a.width);
    if (position.w == 0.0f) return a.picture.paint(x, y, a.width, a.sky);
    vec3 to_eye = normalize(a.eye - position.xyz), colour(a.ambient * normal.w);
    for (int i = 0; i < a.light_count; ++i) {
        vec3 to_light = a.lights[i].position - position.xyz;
        float squared = dot(to_light, to_light);
        to_light *= rsqrtf(squared);
        vec3 halfway = to_light + to_eye;
        float facing = max(dot(normal.xyz, to_light), 0.0f);
        float highlight = max(dot(normal.xyz, halfway) * rsqrtf(dot(halfway, halfway)), 0.0f);
        float reflected = facing * (normal.w + __powf(highlight, a.shininess));
        colour += a.lights[i].colour * __fdividef(reflected, 1.0f + a.falloff * squared);
    }
    a.picture.paint(x, y, a.width, colour);
}
