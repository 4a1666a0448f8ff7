// Runs any pass with any parameter values. A thread computes RUN neighbouring pixels of a row.

extern "C" __global__ void __launch_bounds__(256) run(KERNEL_ARGUMENTS arguments) {
    int x = (blockIdx.x * blockDim.x + threadIdx.x) * RUN;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= arguments.width || y >= arguments.height) return;

    Shader shader{{arguments}};
    Run<OutputPixel, RUN> result;
#if HAS_WINDOW
    result.pixels[0] = OutputPixel::pack(shader.result_at(arguments.x + x, arguments.y + y));
#else
    auto input = arguments.centre.load_run<RUN>(arguments.x + x, arguments.y + y);
#pragma unroll
    for (int i = 0; i < RUN; ++i) {
        result.pixels[i] = OutputPixel::pack(shader.finished(CentrePixel::unpack(input.pixels[i]), 0.0f));
    }
#endif
    Sink::write(arguments.target, x, y, result, arguments.width - x);
}
