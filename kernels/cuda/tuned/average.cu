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
        SlidingLine<Sum>{}(load, out);
        UNROLLED for (auto& words : out) {
            UNROLLED for (float& word : words.word) word *= TABLE(0);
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

// Watches the pixels that a thread reads for any that needs a weight.
template <class Pixel> struct Plainness {
    float opaque, doubt = 0.0f;
    Plainness(float white) : opaque(white) {}
    void see(typename Pixel::Bits bits) {
        vec4 v = Pixel::unpack(bits);
        if (HAS_ALPHA) doubt += fabsf(v.w - opaque);
        if (!MAY_BE_MISSING) return;
        UNROLLED for (float lane : lanes_of<COLOUR_LANES>(v).word) doubt = fmaf(lane, 0.0f, doubt);
    }
    bool holds() const { return doubt == 0.0f; }
};

template <unsigned opaque_alpha, unsigned shift> struct PackedPlainness {
    static constexpr float opaque = opaque_alpha;
    unsigned common = ~0u;
    PackedPlainness(float) {}
    void see(unsigned bits) { common &= bits; }
    void see(uint2 bits) { common &= bits.y; }
    bool holds() const { return !HAS_ALPHA || common >> shift == opaque_alpha; }
};
template <> struct Plainness<Rgba8> : PackedPlainness<0xff, 24> { using PackedPlainness::PackedPlainness; };
template <> struct Plainness<Rgba16> : PackedPlainness<0xffff, 16> { using PackedPlainness::PackedPlainness; };

// Turns the four planes of sums into means, one lane at a time through a fifth plane of weights.
__forceinline__ void divide_by_weights(const Arguments& arguments, Column<FirstPixel> input) {
    Shader shader{{arguments}};
#pragma unroll 1
    for (int lane = 0; lane < 4; ++lane) {
        down<float, 1>(MeanLine{arguments}, [&](int i) {
            vec4 weight = shader.weight_of(FirstPixel::unpack(input[i]));
            return Words<float, 1>{lane == 0 ? weight.x : lane == 1 ? weight.y : lane == 2 ? weight.z : weight.w};
        }, 4);
        __syncthreads();
        across<float>(MeanLine{arguments}, 1, 4);
        for (int row = 0; row < RUN; ++row) {
            float total = strip_row<float>(4, row)[threadIdx.x];
            float& sum = strip_row<float>(lane, row)[threadIdx.x];
            sum = total > 0.0f ? sum / total : uintBitsToFloat(0x7fc00000u);
        }
    }
}

__forceinline__ void average_with_weights(const Arguments& arguments) {
    Shader shader{{arguments}};
    Column<FirstPixel> input = strip_input(arguments);
    down<float, 4>(MeanLine{arguments}, [&](int i) {
        return lanes_of<4>(shader.weighted(FirstPixel::unpack(input[i])));
    });
    __syncthreads();
    across<float>(MeanLine{arguments}, 4);
    if (MAY_BE_MISSING) divide_by_weights(arguments, input);
    write_strip<float, 4>(arguments, [&](Words<float, 4> words, vec4 own) {
        vec4 sum = pixel_of(words, 0.0f);
        vec4 total = MAY_BE_MISSING ? 1.0f - shader.gaps_in(sum) : shader.total_behind(sum);
        return shader.average_of(sum, total, own);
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
