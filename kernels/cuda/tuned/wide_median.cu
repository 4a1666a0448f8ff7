// The median of a window too wide for a network, on 8 or 16 bits. It is found a bit at a time, from
// the top: a bit is set if more than half of the window is at least as large as the guess with it.

constexpr int SIDE = 2 * RADIUS + 1;
constexpr int TILE_WIDTH = 32 + 2 * RADIUS, TILE_HEIGHT = 8 + 2 * RADIUS;

// Each lane has a guard bit above it, which survives a subtraction only if the lane was no smaller.
// Adding the guards up counts them, and 225 of them still fit below the next lane.
template <class Pixel> struct Guarded;

template <> struct Guarded<Rgba8> {
    static constexpr int count = 2, bits = 8;
    static constexpr unsigned ones = 0x00010001;
    static Words<unsigned, 2> from(unsigned pixel) { return {pixel & 0x00ff00ff, pixel >> 8 & 0x00ff00ff}; }
    static vec4 to_pixel(Words<unsigned, 2> words) { return Rgba8::unpack(words[0] | words[1] << 8); }
};

template <> struct Guarded<Rgba16> {
    static constexpr int count = ORDERED_LANES, bits = 16;
    static constexpr unsigned ones = 1;
    static Words<unsigned, count> from(uint2 pixel) {
        unsigned all[4] = {pixel.x & 0xffff, pixel.x >> 16, pixel.y & 0xffff, pixel.y >> 16};
        Words<unsigned, count> words;
        UNROLLED for (int i = 0; i < count; ++i) words[i] = all[i];
        return words;
    }
    static vec4 to_pixel(Words<unsigned, count> words) {
        Words<float, count> lanes;
        UNROLLED for (int i = 0; i < count; ++i) lanes[i] = words[i];
        return pixel_of(lanes, 0.0f);
    }
};

extern "C" __global__ void __launch_bounds__(256) run(KERNEL_ARGUMENTS arguments) {
    using Lanes = Guarded<FirstPixel>;
    constexpr unsigned guards = Lanes::ones << Lanes::bits;
    __shared__ unsigned tile[Lanes::count][TILE_HEIGHT][TILE_WIDTH];
    int left = arguments.x + blockIdx.x * 32 - RADIUS, top = arguments.y + blockIdx.y * 8 - RADIUS;
    for (int i = threadIdx.y * 32 + threadIdx.x; i < TILE_WIDTH * TILE_HEIGHT; i += 256) {
        auto words = Lanes::from(arguments.first.bits(left + i % TILE_WIDTH, top + i / TILE_WIDTH));
        UNROLLED for (int k = 0; k < Lanes::count; ++k) tile[k][i / TILE_WIDTH][i % TILE_WIDTH] = words[k] | guards;
    }
    __syncthreads();

    Words<unsigned, Lanes::count> median{};
    UNROLLED for (int k = 0; k < Lanes::count; ++k) {
#pragma unroll 1
        for (int bit = Lanes::bits - 1; bit >= 0; --bit) {
            // Starting the count here makes it carry into its own bit 7 when it passes the middle.
            unsigned guess = median[k] | Lanes::ones << bit, total = (127 - SIDE * SIDE / 2) * guards;
            UNROLLED for (int row = 0; row < SIDE; ++row) {
                UNROLLED for (int i = 0; i < SIDE; ++i) {
                    total += (tile[k][threadIdx.y + row][threadIdx.x + i] - guess) & guards;
                }
            }
            median[k] |= (total >> (Lanes::bits + 7) & Lanes::ones) << bit;
        }
    }
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    if (x >= arguments.width) return;
    write_result(arguments, x, y, arguments.centre.load(arguments.x + x, arguments.y + y), Lanes::to_pixel(median));
}
