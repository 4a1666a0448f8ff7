// The bilateral filter, for a tile that is opaque with nothing missing. Any other tile takes the
// portable code in shaders/bilateral.glsl, which explains the table.

constexpr int SIDE = 2 * RADIUS + 1;
using BilateralTile = Tile<SIDE, SIDE, RADIUS, RADIUS>;

__forceinline__ void find_means(const Arguments& arguments, const BilateralTile& tile, float (&means)[RUN]) {
    float own[RUN], sums[RUN] = {}, totals[RUN] = {};
    UNROLLED for (int j = 0; j < RUN; ++j) own[j] = tile.at(RADIUS, RADIUS + j);
#pragma unroll 1
    for (int across = -RADIUS; across <= RADIUS; ++across) {
        float far[RADIUS + 1];
        UNROLLED for (int down = 0; down <= RADIUS; ++down) {
            far[down] = float(across * across + down * down) * (TABLE(0) * TABLE(0));
        }
        UNROLLED for (int i = 0; i < RUN + 2 * RADIUS; ++i) {
            float sample = tile.at(RADIUS + across, i);
            UNROLLED for (int j = 0; j < RUN; ++j) {
                int down = i - j < RADIUS ? RADIUS - i + j : i - j - RADIUS;
                if (down > RADIUS) continue;
                float difference = sample - own[j], unlike = difference * TABLE(1);
                float weight = quick_exp2(-far[down] - unlike * unlike);
                sums[j] = fmaf(weight, difference, sums[j]);
                totals[j] += weight;
            }
        }
    }
    UNROLLED for (int j = 0; j < RUN; ++j) means[j] = own[j] + sums[j] / totals[j];
}

extern "C" __global__ void __launch_bounds__(256) run(KERNEL_ARGUMENTS arguments) {
    __shared__ BilateralTile tile;
    Plainness<FirstPixel> plainness(arguments.white);
    Words<float, COLOUR_LANES> windows[RUN];
    bool is_plain = true;
#pragma unroll 1
    for (int lane = 0; lane < COLOUR_LANES; ++lane) {
        tile.fill(arguments, [&](FirstPixel::Bits bits) {
            plainness.see(bits);
            return lane_of(FirstPixel::unpack(bits), lane);
        });
        is_plain = __syncthreads_and(plainness.holds());
        if (!is_plain) break;
        float means[RUN];
        find_means(arguments, tile, means);
        UNROLLED for (int j = 0; j < RUN; ++j) windows[j][lane] = means[j];
    }
    ResultColumn results = results_of_thread(arguments);
    if (results.x >= arguments.width) return;
    if ((HAS_ALPHA || MAY_BE_MISSING) && !is_plain) {
        Shader shader{{arguments}};
#pragma unroll 1
        for (int j = 0; j < min(RUN, arguments.height - results.y); ++j) {
            results.write(j, shader.window_at(arguments.x + results.x, arguments.y + results.y + j));
        }
        return;
    }
    UNROLLED for (int j = 0; j < RUN; ++j) results.write(j, pixel_of(windows[j], plainness.opaque));
}
