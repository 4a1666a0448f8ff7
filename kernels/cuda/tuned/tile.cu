// A window that is not separable. A block makes 32 x 64 results, one lane at a time, from a tile of
// that lane in shared memory. A thread makes RUN results down a column, so each load serves several.

constexpr int RUN = 8, BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8 * RUN;

// The window reaches LEFT columns and UP rows before its pixel.
template <int columns, int rows, int LEFT, int UP>
struct Tile {
    static constexpr int WIDTH = BLOCK_WIDTH + columns - 1, HEIGHT = BLOCK_HEIGHT + rows - 1;
    float samples[HEIGHT][WIDTH];

    // `sample_of` takes a pixel's bits. It starts with a barrier, and the caller adds one after it.
    template <class SampleOf>
    __forceinline__ void fill(const Arguments& arguments, SampleOf sample_of) {
        __syncthreads();
        int left = arguments.x + blockIdx.x * BLOCK_WIDTH - LEFT, top = arguments.y + blockIdx.y * BLOCK_HEIGHT - UP;
        for (int x = threadIdx.x; x < WIDTH; x += BLOCK_WIDTH) {
            Column<FirstPixel> input(arguments.first, arguments, left + x, top);
#pragma unroll 4
            for (int y = threadIdx.y; y < HEIGHT; y += 8) samples[y][x] = sample_of(input[y]);
        }
    }

    // Counted from the corner of the window of this thread's first result.
    float at(int column, int row) const { return samples[threadIdx.y * RUN + row][threadIdx.x + column]; }
};

__forceinline__ ResultColumn results_of_thread(const Arguments& arguments) {
    return {arguments, int(blockIdx.x * BLOCK_WIDTH + threadIdx.x), int(blockIdx.y * BLOCK_HEIGHT + threadIdx.y * RUN)};
}
