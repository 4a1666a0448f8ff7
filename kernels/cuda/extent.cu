// The least and the greatest sample of each channel of another library's array, exactly.

using Sample = SAMPLE_TYPE;
using Key = unsigned long long;

struct Arguments {
    const char* first;
    long long row_step, column_step, channel_step;
    Key* keys;  // For each channel: the greatest key, and the least's complement.
    int width, height, channels;
};

// Keys sort as their samples do.
Key key_of(Sample value) {
#if IS_FLOAT
    Key bits = __double_as_longlong(value);
    return bits >> 63 ? ~bits : bits | 1ull << 63;
#else
    return IS_SIGNED ? Key((long long)value) ^ 1ull << 63 : Key(value);
#endif
}

// A thread walks down one column.
extern "C" __global__ void run(const Arguments arguments) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, top = blockIdx.y * ROWS;
    if (x >= arguments.width) return;
    for (int channel = 0; channel < arguments.channels; ++channel) {
        const char* column = arguments.first + x * arguments.column_step + channel * arguments.channel_step;
        Key greatest = 0, least_complement = 0;
        for (int y = top; y < min(top + ROWS, arguments.height); ++y) {
            Sample value = *reinterpret_cast<const Sample*>(column + y * arguments.row_step);
            if (IS_FLOAT && !isfinite(double(value))) continue;
            greatest = max(greatest, key_of(value));
            least_complement = max(least_complement, ~key_of(value));
        }
        Key* keys = arguments.keys + 2 * channel;
        if (greatest > keys[0]) atomicMax(keys, greatest);
        if (least_complement > keys[1]) atomicMax(keys + 1, least_complement);
    }
}
