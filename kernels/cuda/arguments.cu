// A kernel's one argument, as planes.py and kernel.py pack it, and what portable code sees of it.

template <class Pixel>
struct Plane {
    char* corner;
    Steps steps;
    int left, top, last_x, last_y;  // In image coordinates.

    char* address(int x, int y) const {
        return Pixel::below(Pixel::beside(corner + blockIdx.z * steps.frame, x - left, steps), y - top, steps);
    }

    // Clamping repeats the image's edge: a plane ends early only where no pass reads beyond it.
    typename Pixel::Bits bits(int x, int y) const {
        return Pixel::load(address(min(max(x, left), last_x), min(max(y, top), last_y)), steps);
    }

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
#if INPUT_COUNT > 1
    Plane<FirstPixel> first;
#endif
#if INPUT_COUNT > 2
    Plane<SecondPixel> second;
#endif
#if INPUT_COUNT > 3
    Plane<ThirdPixel> third;
#endif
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

    // With the padding that a tile has: black, and opaque.
    template <class Pixel>
    vec4 unpacked(typename Pixel::Bits bits) const {
        vec4 v = Pixel::unpack(bits);
        return {v.x, v.y, Pixel::padding & 4 ? black : v.z, Pixel::padding & 8 ? white : v.w};
    }

    vec4 centre(int x, int y) const { return unpacked<CentrePixel>(arguments.centre.bits(x, y)); }
#if INPUT_COUNT > 1
    vec4 fetch(int x, int y) const { return unpacked<FirstPixel>(arguments.first.bits(x, y)); }
#endif
#if INPUT_COUNT > 2
    vec4 fetch_second(int x, int y) const { return unpacked<SecondPixel>(arguments.second.bits(x, y)); }
#endif
#if INPUT_COUNT > 3
    vec4 fetch_third(int x, int y) const { return unpacked<ThirdPixel>(arguments.third.bits(x, y)); }
#endif
    static vec4 rounded(vec4 v) { return OutputPixel::whole_bits ? v : roundEven(v); }
};
