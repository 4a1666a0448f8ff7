// Any run of per-lane point filters on 8-bit pixels: each block evaluates the run once for all 256
// values, so its length hardly matters. A thread then looks up ROWS runs of four pixels.

extern "C" __global__ void __launch_bounds__(256) run(KERNEL_ARGUMENTS arguments) {
    __shared__ unsigned char tables[4][256];
    int x = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
    int y = blockIdx.y * blockDim.y * ROWS + threadIdx.y;

    // Loads come first, so that they are under way while the tables are made.
    Run<Rgba8, 4> runs[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
        runs[i] = arguments.centre.load_run<4>(arguments.x + x, arguments.y + y + i * blockDim.y);
    }
    int value = threadIdx.y * blockDim.x + threadIdx.x;
    unsigned mapped = Rgba8::pack(Shader{{arguments}}.finished(float(value), 0.0f));
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) tables[lane][value] = mapped >> 8 * lane;
    __syncthreads();

#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
#pragma unroll
        for (unsigned& pixel : runs[i].pixels) {
#pragma unroll
            for (int lane = 0; lane < 4; ++lane) {
                if (!(CHANGED_LANES >> lane & 1)) continue;
                unsigned replace_lane = 0x3210 ^ (lane ^ 4) << 4 * lane;
                pixel = __byte_perm(pixel, tables[lane][__byte_perm(pixel, 0, 0x4440 + lane)], replace_lane);
            }
        }
        int row = y + i * blockDim.y;
        if (x < arguments.width && row < arguments.height) {
            Sink::write(arguments.target, x, row, runs[i], arguments.width - x);
        }
    }
}
