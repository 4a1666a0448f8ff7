// Runs any pass with any parameter values. A thread computes RUN neighbouring pixels of a row, or
// one pixel in each of RUN_DOWN rows.

extern "C" __global__ void __launch_bounds__(256) run(KERNEL_ARGUMENTS arguments) {
    int x = (blockIdx.x * blockDim.x + threadIdx.x) * RUN;
    int y = (blockIdx.y * blockDim.y + threadIdx.y) * RUN_DOWN;
    if (x >= arguments.width || y >= arguments.height) return;

    Shader shader{{arguments}};
#if HAS_WINDOW
    Sink::write<OutputPixel>(arguments.target, x, y, OutputPixel::pack(shader.result_at(arguments.x + x, arguments.y + y)));
#elif RUN == 1
    // Loads come first, so that enough bytes are under way to keep memory busy.
    vec4 input[RUN_DOWN];
#pragma unroll
    for (int i = 0; i < RUN_DOWN; ++i) input[i] = shader.centre(arguments.x + x, arguments.y + y + i);
#pragma unroll
    for (int i = 0; i < RUN_DOWN; ++i) {
        auto result = OutputPixel::pack(shader.finished(input[i], 0.0f));
        if (y + i < arguments.height) Sink::write<OutputPixel>(arguments.target, x, y + i, result);
    }
#else
    auto input = arguments.centre.load_run<RUN>(arguments.x + x, arguments.y + y);
    Run<OutputPixel, RUN> result;
#pragma unroll
    for (int i = 0; i < RUN; ++i) {
        result.pixels[i] = OutputPixel::pack(shader.finished(CentrePixel::unpack(input.pixels[i]), 0.0f));
    }
    Sink::write(arguments.target, x, y, result, arguments.width - x);
#endif
}
