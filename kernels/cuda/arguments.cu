// A kernel's one argument, as backend.py and kernel.py pack it, and what portable code sees of it.

template <class Pixel>
struct Plane {
    const typename Pixel::Bits* corner;
    long long pitch;
    int left, top, last_x, last_y;  // In image coordinates.

    const typename Pixel::Bits* address(int x, int y) const {
        return row_address(corner + (x - left), y - top, pitch);
    }

    // Clamping repeats the image's edge: a plane ends early only where no pass reads beyond it.
    typename Pixel::Bits bits(int x, int y) const {
        return __ldg(address(min(max(x, left), last_x), min(max(y, top), last_y)));
    }

    vec4 load(int x, int y) const { return Pixel::unpack(bits(x, y)); }

    template <int length>
    Run<Pixel, length> load_run(int x, int y) const {
        using Word = typename Run<Pixel, length>::Word;
        Run<Pixel, length> run;
        auto* first = address(x, min(max(y, top), last_y));
        if (x >= left && x + length - 1 <= last_x && reinterpret_cast<size_t>(first) % sizeof(Word) == 0) {
            run.word = __ldg(reinterpret_cast<const Word*>(first));
        } else {
#pragma unroll
            for (int i = 0; i < length; ++i) run.pixels[i] = bits(x + i, y);
        }
        return run;
    }
};

struct Arguments {
    Target target;
    int x, y, width, height;
    Plane<CentrePixel> centre;
    Plane<FirstPixel> first;
    Plane<SecondPixel> second;
    Plane<ThirdPixel> third;
    int radius;
    float black, white, lowest, highest;
    float constants[CONSTANT_COUNT];
    float table[TABLE_CAPACITY];
};

// Without this, taking the argument's address may copy it to every thread's local memory.
#if __CUDA_ARCH__ >= 700
#define KERNEL_ARGUMENTS const __grid_constant__ Arguments
#else
#define KERNEL_ARGUMENTS const Arguments
#endif

#define CONSTANT(i) arguments.constants[i]
#define TABLE(i) arguments.table[i]

struct Inputs {
    const Arguments& arguments;
    const int radius = arguments.radius;
    const float black = arguments.black, white = arguments.white;
    const float lowest = arguments.lowest, highest = arguments.highest;

    vec4 centre(int x, int y) const { return arguments.centre.load(x, y); }
    vec4 fetch(int x, int y) const { return arguments.first.load(x, y); }
    vec4 fetch_second(int x, int y) const { return arguments.second.load(x, y); }
    vec4 fetch_third(int x, int y) const { return arguments.third.load(x, y); }
    static vec4 rounded(vec4 v) { return OutputPixel::packing_rounds ? v : roundEven(v); }
};
