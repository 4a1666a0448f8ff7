// A Gaussian or a box. It first tries the strip as opaque with nothing missing, which needs no
// weights and no alpha lane, and starts again if a pixel turns out otherwise.

struct Sum {
    template <int count>
    __forceinline__ Words<float, count> operator()(Words<float, count> a, Words<float, count> b) const {
        return each_word(a, b, [](float p, float q) { return p + q; });
    }
};

struct MeanLine {
    const Arguments& arguments;

    template <int count>
    __forceinline__ void add(Words<float, count>& sum, float weight, Words<float, count> input) const {
        UNROLLED for (int k = 0; k < count; ++k) sum[k] = fmaf(weight, input[k], sum[k]);
    }

    // Add input i to every result whose window holds it.
    template <int count>
    __forceinline__ void spread(Words<float, count> input, int i, Words<float, count> (&out)[RUN]) const {
        UNROLLED for (int j = 0; j < RUN; ++j) {
            if (i == j) out[j] = {};
            if (i >= j && i - j < TAPS) add(out[j], TABLE(min(i - j, TAPS - 1 - i + j)), input);
        }
    }

    template <int count, class Load>
    __forceinline__ void operator()(Load load, Words<float, count> (&out)[RUN]) const {
#if IS_BOX
        auto scaled = [&](Words<float, count> words) {
            UNROLLED for (float& word : words.word) word *= TABLE(0);
            return words;
        };
        // A sum of floats could overflow, so they are scaled first.
        if constexpr (FirstPixel::whole_bits == 0) {
            SlidingLine<Sum>{}([&](int i) { return scaled(load(i)); }, out);
        } else {
            SlidingLine<Sum>{}(load, out);
            UNROLLED for (auto& words : out) words = scaled(words);
        }
#else
        // Inputs come RUN at a time. Between the first few and the last, every one counts for every
        // result, so a wide window can loop there: unrolled, it would take ten seconds to compile.
        constexpr int LAST = RUN + 2 * RADIUS;
        UNROLLED for (int i = 0; i < RUN; ++i) spread(load(i), i, out);
        if constexpr (RADIUS % (RUN / 2) == 0) {
#pragma unroll 1
            for (int start = RUN; start < LAST - RUN; start += RUN) {
                UNROLLED for (int i = 0; i < RUN; ++i) {
                    Words<float, count> input = load(start + i);
                    UNROLLED for (int j = 0; j < RUN; ++j) add(out[j], TABLE(start + i - j), input);
                }
            }
        }
        constexpr int REST = RADIUS % (RUN / 2) == 0 ? LAST - RUN : RUN;
        UNROLLED for (int i = REST; i < LAST; ++i) spread(load(i), i, out);
#endif
    }
};

// Alpha is averaged only where it may differ from the colours' weight of 1.
constexpr int WEIGHED_LANES = HAS_ALPHA ? 4 : COLOUR_LANES;

// Blurs one lane of a function of the pixels into a plane.
template <class Term>
__forceinline__ void blur_lane(const Arguments& arguments, Term term, int lane, int plane) {
    Column<FirstPixel> input = strip_input(arguments);
    down<float, 1>(MeanLine{arguments}, [&](int i) {
        return Words<float, 1>{lane_of(term(FirstPixel::unpack(input[i])), WEIGHED_LANES == 1 ? 0 : lane)};
    }, plane);
    __syncthreads();
    across<float>(MeanLine{arguments}, 1, plane);
}

inline float mean_or_nan(float sum, float total) { return total > 0.0f ? sum / total : uintBitsToFloat(0x7fc00000u); }

// `sums` are of weighted pixels. Where samples may be missing, they have been divided already.
__forceinline__ vec4 weighted_mean(const Arguments& arguments, Words<float, WEIGHED_LANES> sums, vec4 own) {
    Shader shader{{arguments}};
    vec4 sum = pixel_of(sums, 0.0f);
    return shader.average_of(sum, MAY_BE_MISSING ? 1.0f - shader.gaps_in(sum) : shader.total_behind(sum), own);
}

#if HAS_ONE_PLANE
// For a GPU with little shared memory. The lanes take turns, and each thread keeps its own results.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS) run(KERNEL_ARGUMENTS arguments) {
    Shader shader{{arguments}};
    Words<float, WEIGHED_LANES> sums[RUN];
#pragma unroll 1
    for (int lane = 0; lane < WEIGHED_LANES; ++lane) {
        bool is_plain = true;
        blur_lane(arguments, [&](vec4 v) {
            is_plain &= all(shader.present(v)) & (!HAS_ALPHA || v.w - shader.black == 1.0f);
            return shader.weighted(v);
        }, lane, 0);
        UNROLLED for (int row = 0; row < RUN; ++row) sums[row][lane] = strip_row<float>(0, row)[threadIdx.x];
        if (!MAY_BE_MISSING || __syncthreads_and(is_plain)) continue;
        blur_lane(arguments, [&](vec4 v) { return shader.weight_of(v); }, lane, 0);
        UNROLLED for (int row = 0; row < RUN; ++row) {
            sums[row][lane] = mean_or_nan(sums[row][lane], strip_row<float>(0, row)[threadIdx.x]);
        }
    }
    ResultColumn results{arguments, int(blockIdx.x * WIDTH + threadIdx.x), int(blockIdx.y * RUN)};
    if (threadIdx.x >= WIDTH || results.x >= arguments.width) return;
    for (int row = 0; row < RUN; ++row) results.write(row, weighted_mean(arguments, sums[row], results.own(row)));
}
#else
__forceinline__ void average_with_weights(const Arguments& arguments) {
    Shader shader{{arguments}};
    Column<FirstPixel> input = strip_input(arguments);
    down<float, WEIGHED_LANES>(MeanLine{arguments}, [&](int i) {
        return lanes_of<WEIGHED_LANES>(shader.weighted(FirstPixel::unpack(input[i])));
    });
    __syncthreads();
    across<float>(MeanLine{arguments}, WEIGHED_LANES);
    // Each lane has its own total weight, which passes through one more plane.
#pragma unroll 1
    for (int lane = 0; MAY_BE_MISSING && lane < WEIGHED_LANES; ++lane) {
        blur_lane(arguments, [&](vec4 v) { return shader.weight_of(v); }, lane, WEIGHED_LANES);
        for (int row = 0; row < RUN; ++row) {
            float& sum = strip_row<float>(lane, row)[threadIdx.x];
            sum = mean_or_nan(sum, strip_row<float>(WEIGHED_LANES, row)[threadIdx.x]);
        }
    }
    write_strip<float, WEIGHED_LANES>(arguments, [&](Words<float, WEIGHED_LANES> sums, vec4 own) {
        return weighted_mean(arguments, sums, own);
    });
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS) run(KERNEL_ARGUMENTS arguments) {
    Column<FirstPixel> input = strip_input(arguments);
    Plainness<FirstPixel> plainness(arguments.white);
#if HAS_ALPHA
    // Where alpha varies it mostly does so throughout, and one pixel saves the wasted try.
    plainness.see(Column<FirstPixel>(arguments.first, arguments, arguments.x + blockIdx.x * WIDTH,
                                     arguments.y + blockIdx.y * RUN)[0]);
#endif
    if (plainness.holds()) {
        down<float, COLOUR_LANES>(MeanLine{arguments}, [&](int i) {
            auto bits = input[i];
            plainness.see(bits);
            return lanes_of<COLOUR_LANES>(FirstPixel::unpack(bits));
        });
    }
    bool is_plain = __syncthreads_and(plainness.holds());
    if ((HAS_ALPHA || MAY_BE_MISSING) && !is_plain) return average_with_weights(arguments);
    across<float>(MeanLine{arguments}, COLOUR_LANES);
    write_strip<float, COLOUR_LANES>(arguments, [&](Words<float, COLOUR_LANES> words, vec4) {
        return pixel_of(words, plainness.opaque);
    });
}
#endif
