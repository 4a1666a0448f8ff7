// Both directions of a separable window in one launch. A block makes a strip of WIDTH x 16 results.
//
// 1. `down`: each thread reads one column straight from memory, and leaves 16 results in shared memory.
// 2. `across`: each thread takes 16 neighbours of one row, and puts their results back in place.
// 3. Each thread takes a column again, so that a warp's stores are contiguous.
//
// A `Line` is the window in one direction: it makes 16 results from 16 + 2 * RADIUS inputs.

constexpr int RUN = 16;
constexpr int TAPS = 2 * RADIUS + 1;
// Four more than a multiple of 32, so that eight rows read 16 bytes each from different banks.
constexpr int PITCH = THREADS + 4;

extern __shared__ uint4 strip[];

template <class T>
__forceinline__ T* strip_row(int plane, int row) {
    return reinterpret_cast<T*>(strip) + (plane * RUN + row) * PITCH;
}

// For any associative `Op`, with about three uses of it for each result (van Herk's method). A
// group of results shares the inputs that are in all its windows, and scans outwards from there.
template <class Op>
struct SlidingLine {
    static constexpr int GROUP = TAPS >= 16 ? 16 : TAPS >= 8 ? 8 : TAPS >= 4 ? 4 : 2;

    template <class T, class Load>
    __forceinline__ void operator()(Load load, T (&out)[RUN]) const {
        Op op;
        UNROLLED for (int start = 0; start < RUN; start += GROUP) {
            T left = load(start + GROUP - 1);
            UNROLLED for (int i = GROUP; i < TAPS; ++i) left = op(left, load(start + i));
            out[start + GROUP - 1] = left;
            UNROLLED for (int i = GROUP - 2; i >= 0; --i) out[start + i] = left = op(left, load(start + i));
            T right = load(start + TAPS);
            UNROLLED for (int i = 1; i < GROUP; ++i) {
                if (i > 1) right = op(right, load(start + TAPS + i - 1));
                out[start + i] = op(out[start + i], right);
            }
        }
    }
};

template <class T, int count, class Line, class Load>
__forceinline__ void down(Line line, Load load, int first_plane = 0) {
    Words<T, count> out[RUN];
    line(load, out);
    UNROLLED for (int row = 0; row < RUN; ++row) {
        UNROLLED for (int i = 0; i < count; ++i) strip_row<T>(first_plane + i, row)[threadIdx.x] = out[row][i];
    }
}

// Call it after a barrier. It ends with one.
template <class T, class Line>
__forceinline__ void across(Line line, int count, int first_plane = 0) {
    struct alignas(16) Four { T word[4]; };
    int start = threadIdx.x / RUN * RUN;
#pragma unroll 1
    for (int plane = first_plane; plane < first_plane + count; ++plane) {
        Four* run = reinterpret_cast<Four*>(strip_row<T>(plane, threadIdx.x % RUN) + start);
        Words<T, 1> out[RUN];
        // Results past WIDTH are never used, so their inputs may lie in the next row.
        auto load = [&](unsigned i) { return Words<T, 1>{Four(run[i / 4]).word[i % 4]}; };
        if (start < WIDTH) line(load, out);
        __syncthreads();
        if (start < WIDTH) {
            UNROLLED for (int i = 0; i < RUN; i += 4) {
                run[i / 4] = {out[i][0], out[i + 1][0], out[i + 2][0], out[i + 3][0]};
            }
        }
    }
    __syncthreads();
}

__forceinline__ Column<FirstPixel> strip_input(const Arguments& arguments) {
    return {arguments.first, arguments, int(arguments.x + blockIdx.x * WIDTH + threadIdx.x) - RADIUS,
            int(arguments.y + blockIdx.y * RUN) - RADIUS};
}

// `window_of` takes a pixel's words and its own value.
template <class T, int count, class Window>
__forceinline__ void write_strip(const Arguments& arguments, Window window_of) {
    int x = blockIdx.x * WIDTH + threadIdx.x, y = blockIdx.y * RUN;
    if (threadIdx.x >= WIDTH || x >= arguments.width) return;
    ResultColumn results{arguments, x, y};
#pragma unroll 8
    for (int row = 0; row < RUN; ++row) {
        Words<T, count> words;
        UNROLLED for (int i = 0; i < count; ++i) words[i] = strip_row<T>(i, row)[threadIdx.x];
        results.write(row, window_of(words, results.own(row)));
    }
}
