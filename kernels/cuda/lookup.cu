// Point filters on 8-bit pixels. Each block evaluates those that treat lanes apart once for all 256
// values, so their number hardly matters. A thread then looks up ROWS runs of four pixels.

struct Tables {
#if MIXES_LANES
    // The first filter that mixes lanes, and all after it, are computed for every pixel.
    float values[4][256];

    void set(Shader& shader, int value) {
        vec4 v = shader.leading_points(float(value), 0.0f);
        values[0][value] = v.x, values[1][value] = v.y, values[2][value] = v.z, values[3][value] = v.w;
    }
    unsigned map(Shader& shader, unsigned pixel) const {
        vec4 v = Rgba8::unpack(pixel);
        vec4 led(values[0][pixel & 255], values[1][pixel >> 8 & 255], values[2][pixel >> 16 & 255],
                 CHANGED_LANES & 8 ? values[3][pixel >> 24] : v.w);
        return Rgba8::pack(shader.in_range(shader.remaining_points(led)));
    }
#else
    unsigned char values[4][256];

    void set(Shader& shader, int value) {
        unsigned mapped = Rgba8::pack(shader.finished(float(value), 0.0f));
#pragma unroll
        for (int lane = 0; lane < 4; ++lane) values[lane][value] = mapped >> 8 * lane;
    }
    unsigned map(Shader&, unsigned pixel) const {
#pragma unroll
        for (int lane = 0; lane < 4; ++lane) {
            if (!(CHANGED_LANES >> lane & 1)) continue;
            unsigned replace_lane = 0x3210 ^ (lane ^ 4) << 4 * lane;
            pixel = __byte_perm(pixel, values[lane][__byte_perm(pixel, 0, 0x4440 + lane)], replace_lane);
        }
        return pixel;
    }
#endif
};

extern "C" __global__ void __launch_bounds__(256) run(KERNEL_ARGUMENTS arguments) {
    __shared__ Tables tables;
    Shader shader{{arguments}};
    int x = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
    int y = blockIdx.y * blockDim.y * ROWS + threadIdx.y;

    // Loads come first, so that they are under way while the tables are made.
    Run<Rgba8, 4> runs[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
        runs[i] = arguments.centre.load_run<4>(arguments.x + x, arguments.y + y + i * blockDim.y);
    }
    tables.set(shader, threadIdx.y * blockDim.x + threadIdx.x);
    __syncthreads();

#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
#pragma unroll
        for (unsigned& pixel : runs[i].pixels) pixel = tables.map(shader, pixel);
        int row = y + i * blockDim.y;
        if (x < arguments.width && row < arguments.height) {
            Sink::write(arguments.target, x, row, runs[i], arguments.width - x);
        }
    }
}
