// The median of a window too wide for a network. A block sorts a tile of 32 x 32 samples once, for
// all the windows in it. A window is then a set of ranks, 1024 bits: those in its columns and also
// in its rows. Its median is the middle bit that is set, so the radius hardly matters.

constexpr int SIDE = 2 * RADIUS + 1, TILE = 32, RESULTS = TILE - 2 * RADIUS;
constexpr int THREADS = 128, COUNT = TILE * TILE, HELD = COUNT / THREADS, WORDS = COUNT / 32;
constexpr int RESULT_ROWS = (RESULTS + 3) / 4;

struct Ranks {
    float sorted[COUNT];
    unsigned ties[COUNT];  // How many equal samples have taken a rank from this one on.
    // First the ranks in each column or row, and then those in the window that starts there.
    // One more word in each set puts the same word of different sets into different banks.
    unsigned in_columns[TILE][WORDS + 1], in_rows[TILE][WORDS + 1];
    unsigned gaps[TILE];  // For each row, a bit for each column that is missing.
};

// A bitonic sort. Thread t holds the places from t * HELD on, so most steps need no shared memory.
__forceinline__ void sort(float (&held)[HELD], float* shared, int thread) {
    UNROLLED for (int size = 2; size <= COUNT; size *= 2) {
        UNROLLED for (int distance = size / 2; distance > 0; distance /= 2) {
            int partner = distance / HELD;
            if (partner >= 32) {
                __syncthreads();
                UNROLLED for (int i = 0; i < HELD; ++i) shared[i * THREADS + thread] = held[i];
                __syncthreads();
            }
            UNROLLED for (int i = 0; i < HELD; ++i) {
                bool rises = size < HELD ? !(i & size) : !(thread & size / HELD);
                if (partner) {
                    float other = partner >= 32 ? shared[i * THREADS + (thread ^ partner)]
                                                : __shfl_xor_sync(~0u, held[i], partner);
                    held[i] = rises == !(thread & partner) ? fminf(held[i], other) : fmaxf(held[i], other);
                } else if (!(i & distance)) {
                    float a = held[i], b = held[i + distance];
                    held[i] = rises ? fminf(a, b) : fmaxf(a, b);
                    held[i + distance] = rises ? fmaxf(a, b) : fminf(a, b);
                }
            }
        }
    }
    __syncthreads();
    UNROLLED for (int i = 0; i < HELD; ++i) shared[thread * HELD + i] = held[i];
}

// The thread's samples are HELD rows of its column.
__forceinline__ void find_ranks(Ranks& ranks, const float (&samples)[HELD], int thread) {
    float held[HELD];
    UNROLLED for (int i = 0; i < HELD; ++i) held[i] = samples[i];
    sort(held, ranks.sorted, thread);
    UNROLLED for (int i = 0; i < HELD; ++i) {
        ranks.ties[i * THREADS + thread] = 0;
        ranks.in_columns[threadIdx.y * HELD + i][threadIdx.x] = ranks.in_rows[threadIdx.y * HELD + i][threadIdx.x] = 0;
    }
    __syncthreads();
    UNROLLED for (int i = 0; i < HELD; ++i) {
        int rank = 0;
        UNROLLED for (int step = COUNT / 2; step; step /= 2) rank += ranks.sorted[rank + step - 1] < samples[i] ? step : 0;
        rank += atomicAdd(ranks.ties + rank, 1u);
        atomicOr(&ranks.in_columns[threadIdx.x][rank / 32], 1u << rank % 32);
        atomicOr(&ranks.in_rows[threadIdx.y * HELD + i][rank / 32], 1u << rank % 32);
    }
    __syncthreads();
    // The sets are disjoint, so a sliding window can toggle them in and out.
    if (threadIdx.y < 2) {
        auto& sets = threadIdx.y ? ranks.in_rows : ranks.in_columns;
        unsigned inside = 0;
        UNROLLED for (int i = 0; i < SIDE - 1; ++i) inside ^= sets[i][threadIdx.x];
        UNROLLED for (int i = 0; i < RESULTS; ++i) {
            unsigned leaving = sets[i][threadIdx.x];
            sets[i][threadIdx.x] = inside ^= sets[i + SIDE - 1][threadIdx.x];
            inside ^= leaving;
        }
    }
    __syncthreads();
}

__forceinline__ float median_at(const Ranks& ranks, int x, int y) {
    auto word_at = [&](int word) { return ranks.in_columns[x][word] & ranks.in_rows[y][word]; };
    int to_pass = SIDE * SIDE / 2, word = 0;
    for (; word < WORDS - 1; ++word) {
        int members = __popc(word_at(word));
        if (members > to_pass) break;
        to_pass -= members;
    }
    unsigned bits = word_at(word);
    int rank = 32 * word;
    UNROLLED for (int half = 16; half; half /= 2) {
        int members = __popc(bits & (1u << half) - 1);
        if (members <= to_pass) to_pass -= members, bits >>= half, rank += half;
    }
    unsigned gaps = 0;
    UNROLLED for (int i = 0; MAY_BE_MISSING && i < SIDE; ++i) gaps |= ranks.gaps[y + i];
    return gaps >> x & (1u << SIDE) - 1 ? uintBitsToFloat(0x7fc00000u) : ranks.sorted[rank];
}

extern "C" __global__ void __launch_bounds__(THREADS) run(KERNEL_ARGUMENTS arguments) {
    __shared__ Ranks ranks;
    int left = blockIdx.x * RESULTS, top = blockIdx.y * RESULTS, thread = threadIdx.y * TILE + threadIdx.x;
    int first_row = threadIdx.y * RESULT_ROWS, rows = threadIdx.x < RESULTS ? min(RESULT_ROWS, RESULTS - first_row) : 0;
    Column<FirstPixel> input(arguments.first, arguments, arguments.x + left + threadIdx.x - RADIUS,
                             arguments.y + top + threadIdx.y * HELD - RADIUS);
    Words<float, ORDERED_LANES> medians[RESULT_ROWS];
#pragma unroll 1
    for (int lane = 0; lane < ORDERED_LANES; ++lane) {
        __syncthreads();
        float samples[HELD];
        UNROLLED for (int i = 0; i < HELD; ++i) {
            // Adding 0 turns -0 into 0, so that equal samples have equal bits.
            samples[i] = lane_of(FirstPixel::unpack(input[i]), lane) + 0.0f;
            if (!MAY_BE_MISSING) continue;
            unsigned gaps = __ballot_sync(~0u, !isfinite(samples[i]));
            if (!threadIdx.x) ranks.gaps[threadIdx.y * HELD + i] = gaps;
            if (!isfinite(samples[i])) samples[i] = 0.0f;
        }
        find_ranks(ranks, samples, thread);
        for (int row = 0; row < rows; ++row) medians[row][lane] = median_at(ranks, threadIdx.x, first_row + row);
    }
    ResultColumn results{arguments, int(left + threadIdx.x), top + first_row};
    if (results.x >= arguments.width) return;
    for (int row = 0; row < rows; ++row) results.write(row, pixel_of(medians[row], 0.0f));
}
