// Halves a region several times in one launch, and writes only the last result. Each halving is
// that of interop/render/halve.glsl, rounding included, so the picture is the same by either route.
// With no halvings it only spreads the samples to four lanes.

using Sample = SAMPLE_TYPE;
struct alignas(4 * sizeof(Sample)) Stored { Sample lane[4]; };
struct Pixel { float lane[4]; };

struct Arguments {
    const char* corner;
    long long row_step, column_step;
    long long lane_offsets[4];
    unsigned long long target;  // A surface object, or an address.
    long long pitch;
    int target_x, target_y, target_width, target_height;  // A surface wraps around.
    int width, height;
    int stored_lanes;  // As bits. The others are padding.
    float black, white;
};

inline Pixel load(const Arguments& arguments, int x, int y) {
    const char* first = arguments.corner + y * arguments.row_step + x * arguments.column_step;
    Pixel pixel;
#if IS_PACKED
    Stored stored = *reinterpret_cast<const Stored*>(first);
#pragma unroll
    for (int i = 0; i < 4; ++i) pixel.lane[i] = stored.lane[i];
#else
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        pixel.lane[i] = i == 3 ? arguments.white : arguments.black;
        if (arguments.stored_lanes >> i & 1) {
            pixel.lane[i] = *reinterpret_cast<const Sample*>(first + arguments.lane_offsets[i]);
        }
    }
#endif
    return pixel;
}

inline bool is_known(float value) {
    return !IS_FLOAT || (__float_as_uint(value) & 0x7f800000u) != 0x7f800000u;
}

// The pixel at (x, y) after this many halvings.
template <int halvings>
inline Pixel halved(const Arguments& arguments, int x, int y) {
    constexpr int side = 1 << (halvings - 1);
    // Unrolled, a third level would hold 64 pixels in registers.
    constexpr int unrolled = halvings > 2 ? 1 : 4;
    float sum[4] = {}, count[4] = {}, weighted[3] = {}, weights[3] = {};
#pragma unroll unrolled
    for (int corner = 0; corner < 4; ++corner) {
        // A finer pixel counts for as much of the image as it holds. One beyond it counts for
        // nothing, and reads its neighbour, so that no load waits for a branch.
        int column = 2 * x + (corner & 1), row = 2 * y + (corner >> 1);
        int across = min(max(arguments.width - column * side, 0), side);
        int down = min(max(arguments.height - row * side, 0), side);
        float inside = across * down * (0.25f / (side * side));
        Pixel v = halved<halvings - 1>(arguments, across ? column : 2 * x, down ? row : 2 * y);
        float cover = (is_known(v.lane[3]) ? v.lane[3] : 0.0f) - arguments.black;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            float share = is_known(v.lane[i]) ? inside : 0.0f;
            float value = is_known(v.lane[i]) ? v.lane[i] : 0.0f;
            sum[i] += share * value;
            count[i] += share;
            if (HAS_ALPHA && i < 3) {
                weighted[i] += share * cover * value;
                weights[i] += share * cover;
            }
        }
    }
    Pixel mean;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        bool weighs = HAS_ALPHA && i < 3 && weights[i % 3] > 0.0f;
        float total = weighs ? weighted[i % 3] : sum[i], weight = weighs ? weights[i % 3] : count[i];
        mean.lane[i] = weight > 0.0f ? total / weight : __uint_as_float(0x7fc00000u);
        // Through quarters, so that a tie is seen as one and goes to the even value.
        if (!IS_FLOAT) mean.lane[i] = rintf(rintf(mean.lane[i] * 4.0f) * 0.25f);
    }
    return mean;
}

template <>
inline Pixel halved<0>(const Arguments& arguments, int x, int y) {
    return load(arguments, x, y);
}

extern "C" __global__ void run(const Arguments arguments) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x << HALVINGS >= arguments.width || y << HALVINGS >= arguments.height) return;
    Pixel mean = halved<HALVINGS>(arguments, x, y);
    union { Stored stored; WORD_TYPE word; } result;
#pragma unroll
    for (int i = 0; i < 4; ++i) result.stored.lane[i] = Sample(mean.lane[i]);
#if WRITES_SURFACE
    int column = (arguments.target_x + x) % arguments.target_width;
    int row = (arguments.target_y + y) % arguments.target_height;
    surf2Dwrite(result.word, arguments.target, column * sizeof(Stored), row);
#else
    reinterpret_cast<WORD_TYPE*>(arguments.target + y * arguments.pitch)[x] = result.word;
#endif
}
