// Writes each pixel's number. A thread takes a pixel in each of a few rows.

struct Arguments {
    Mask mask;
    const Out* numbers;  // The background's, and then each object's.
    Out* out;
};

extern "C" __global__ void run(const Arguments arguments) {
    const Mask& mask = arguments.mask;
    int x = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    if (x >= mask.width) return;
#pragma unroll
    for (int y = top; y < top + ROWS; ++y) {
        if (y >= mask.height) return;
        int place = mask.at(y, x / 32) >> x % 32 & 1 ? mask.nodes[mask.node_around(y, 0, x)] + 1 : 0;
        arguments.out[y * mask.width + x] = __ldg(arguments.numbers + place);
    }
}
