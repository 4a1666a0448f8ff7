// Copies samples bit for bit between two arrays of any layout, with evenly spaced channels.

struct Array {
    char* corner;
    Steps steps;
    int unused[4];

    SAMPLE_TYPE& at(long long x, long long y, long long channel) const {
        long long offset = blockIdx.z * steps.frame + y * steps.row + x * steps.column + channel * steps.channels[0];
        return *reinterpret_cast<SAMPLE_TYPE*>(corner + offset);
    }
};

struct Arguments {
    Array target;
    int x, y, width, height;
    Array source;
    int channels;
};

extern "C" __global__ void run(const Arguments arguments) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= arguments.width || y >= arguments.height) return;
    for (int channel = 0; channel < arguments.channels; ++channel) {
        arguments.target.at(x, y, channel) = arguments.source.at(x, y, channel);
    }
}
