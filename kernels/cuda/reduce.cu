// The reductions behind evaluate/samples.py, over float32 pixels of one to four lanes.

enum Mode { EXTENT, EVEN_BINS, UPPER_KEY_HALF, LOWER_KEY_HALF };

struct Arguments {
    const char* pixels;
    long long pitch;
    unsigned* counts;  // By cell, lane and bin. For EXTENT: the greatest key, and the least's complement.
    int x, y, width, height;
    int image_width, image_height, columns, rows;
    int lane_count, mode, lanes, bins;
    unsigned upper_half;
    float low, bins_per_unit;
};

// A thread walks down one lane of one column.
extern "C" __global__ void run(const Arguments arguments) {
    int sample = blockIdx.x * blockDim.x + threadIdx.x, x = sample / arguments.lane_count;
    int lane = sample % arguments.lane_count;
    bool is_wanted = x < arguments.width && arguments.lanes >> lane & 1;
    int column = (long long)(arguments.x + x) * arguments.columns / arguments.image_width;
    int first = blockIdx.y * ROWS, last = is_wanted ? min(first + ROWS, arguments.height) : 0;

    // Neighbours often share a bin, so a run of them costs one atomic.
    unsigned greatest = 0, least_complement = 0, run_place = 0, run_length = 0;
    for (int y = first; y < last; ++y) {
        float value = reinterpret_cast<const float*>(arguments.pixels + y * arguments.pitch)[sample];
        unsigned bits = __float_as_uint(value), key = bits >> 31 ? ~bits : bits | 1u << 31;
        if (!isfinite(value)) continue;
        greatest = max(greatest, key);
        least_complement = max(least_complement, ~key);
        if (arguments.mode == EXTENT) continue;
        if (arguments.mode == LOWER_KEY_HALF && key >> 16 != arguments.upper_half) continue;

        unsigned bin = arguments.mode == UPPER_KEY_HALF ? key >> 16 : key & 0xffff, cell = 0;
        if (arguments.mode == EVEN_BINS) {
            float place = (value - arguments.low) * arguments.bins_per_unit;
            bin = fminf(fmaxf(place, 0.0f), arguments.bins - 1);
            cell = unsigned(arguments.y + y) * arguments.rows / arguments.image_height * arguments.columns + column;
        }
        unsigned place = (cell * 4 + lane) * arguments.bins + bin;
        if (place != run_place && run_length) atomicAdd(arguments.counts + run_place, run_length);
        run_length = place == run_place ? run_length + 1 : 1;
        run_place = place;
    }
    if (run_length) atomicAdd(arguments.counts + run_place, run_length);
    if (arguments.mode == EXTENT) {
        if (greatest > arguments.counts[0]) atomicMax(arguments.counts, greatest);
        if (least_complement > arguments.counts[1]) atomicMax(arguments.counts + 1, least_complement);
    }
}
