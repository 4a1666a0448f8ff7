// A convolution with a ROWS x COLUMNS matrix. A missing sample becomes NaN, which spoils its sums.

extern "C" __global__ void __launch_bounds__(256) run(KERNEL_ARGUMENTS arguments) {
    __shared__ Tile<COLUMNS, ROWS, (COLUMNS - 1) / 2, (ROWS - 1) / 2> tile;
    Words<float, ORDERED_LANES> windows[RUN];
#pragma unroll 1
    for (int lane = 0; lane < ORDERED_LANES; ++lane) {
        tile.fill(arguments, [&](FirstPixel::Bits bits) {
            float sample = lane_of(FirstPixel::unpack(bits), lane);
            return MAY_BE_MISSING ? fmaf(sample, 0.0f, sample) : sample;
        });
        __syncthreads();
        float sums[RUN] = {};
#pragma unroll 1
        for (int column = 0; column < COLUMNS; ++column) {
            // A sum for each column keeps the rounding of 961 terms within a 16-bit level.
            float column_sums[RUN] = {};
            UNROLLED for (int i = 0; i < RUN + ROWS - 1; ++i) {
                float sample = tile.at(column, i);
                UNROLLED for (int j = 0; j < RUN; ++j) {
                    if (i < j || i - j >= ROWS) continue;
                    column_sums[j] = fmaf(TABLE(ROWS * COLUMNS - 1 - (i - j) * COLUMNS - column), sample, column_sums[j]);
                }
            }
            UNROLLED for (int j = 0; j < RUN; ++j) sums[j] += column_sums[j];
        }
        UNROLLED for (int j = 0; j < RUN; ++j) windows[j][lane] = sums[j];
    }
    ResultColumn results = results_of_thread(arguments);
    if (results.x >= arguments.width) return;
    UNROLLED for (int j = 0; j < RUN; ++j) results.write(j, pixel_of(windows[j], 0.0f));
}
