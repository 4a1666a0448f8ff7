// Moves a region between another library's strided array and RGBA tile pixels.

struct Half {
    unsigned short bits;
    Half() = default;
    Half(float value) : bits(Rgba16F::narrow(value)) {}
    operator float() const { return Rgba16F::widen(bits); }
};

using Sample = SAMPLE_TYPE;
using Lane = LANE_TYPE;
struct alignas(sizeof(Lane) * 4) Lanes { Lane lane[4]; };

struct Strided {
    char* first;
    long long row_step, column_step, channel_step;
    Sample& at(int x, int y, int channel) const {
        return *reinterpret_cast<Sample*>(first + y * row_step + x * column_step + channel * channel_step);
    }
};

struct Arguments {
    Strided input, output;  // With no output, the region is gathered from the input.
    char* pixels;
    long long pitch;
    int x, y, width, height;
    int channels[4];  // For each lane; -1 for none.
    int changed_lanes;
    float black, white;
};

extern "C" __global__ void run(const Arguments arguments) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= arguments.width || row >= arguments.height) return;
    int x = arguments.x + column, y = arguments.y + row;
    Lanes& stored = reinterpret_cast<Lanes*>(arguments.pixels + row * arguments.pitch)[column];
    bool gathers = !arguments.output.first;
    Lanes pixel = gathers ? Lanes{} : stored;
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) {
        int channel = arguments.channels[lane];
        if (gathers) {
            Lane padding = lane == 3 ? arguments.white : arguments.black;
            pixel.lane[lane] = channel < 0 ? padding : Lane(arguments.input.at(x, y, channel));
        } else if (channel >= 0) {
            // An unchanged channel skips float32, which would round a wider type.
            bool is_changed = arguments.changed_lanes >> lane & 1;
            arguments.output.at(x, y, channel) =
                is_changed ? Sample(pixel.lane[lane]) : arguments.input.at(x, y, channel);
        }
    }
    if (gathers) stored = pixel;
}
