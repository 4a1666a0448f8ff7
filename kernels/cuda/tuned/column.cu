// What the tuned kernels share: reading down a column, and pixels as words that can be ordered.

#define UNROLLED _Pragma("unroll")

// One column of the input, from a given row down. It repeats the edge of the image, and also of
// what the region needs: rows and columns further out may hold anything.
template <class Pixel>
struct Column {
    Steps steps;
    char* top;
    int first, last;

    Column() = default;
    Column(const Plane<Pixel>& plane, const Arguments& arguments, int x, int y) : steps(plane.steps) {
        int reach = arguments.radius;
        int top_y = max(plane.top, arguments.y - reach);
        x = clamp(x, max(plane.left, arguments.x - reach),
                  min(plane.last_x, arguments.x + arguments.width - 1 + reach));
        top = plane.address(x, top_y);
        first = y - top_y;
        last = min(plane.last_y, arguments.y + arguments.height - 1 + reach) - top_y;
    }

    typename Pixel::Bits operator[](int i) const {
        return Pixel::load(Pixel::below(top, max(min(first + i, last), 0), steps), steps);
    }
};

template <class T, int count>
struct Words {
    T word[count];
    T& operator[](int i) { return word[i]; }
    const T& operator[](int i) const { return word[i]; }
};

template <class T, int count, class F>
__forceinline__ Words<T, count> each_word(Words<T, count> a, Words<T, count> b, F combine) {
    UNROLLED for (int i = 0; i < count; ++i) a[i] = combine(a[i], b[i]);
    return a;
}

// An unsigned word holds two 16-bit lanes, and an int holds one.
inline int lesser(int a, int b) { return min(a, b); }
inline int greater(int a, int b) { return max(a, b); }
inline unsigned lesser(unsigned a, unsigned b) { return __vminu2(a, b); }
inline unsigned greater(unsigned a, unsigned b) { return __vmaxu2(a, b); }
inline float lesser(float a, float b) { return fminf(a, b); }
inline float greater(float a, float b) { return fmaxf(a, b); }

template <class T, int count>
__forceinline__ Words<T, count> lesser(Words<T, count> a, Words<T, count> b) {
    return each_word(a, b, [](T p, T q) { return lesser(p, q); });
}
template <class T, int count>
__forceinline__ Words<T, count> greater(Words<T, count> a, Words<T, count> b) {
    return each_word(a, b, [](T p, T q) { return greater(p, q); });
}

inline float lane_of(vec4 v, int lane) { return lane == 0 ? v.x : lane == 1 ? v.y : lane == 2 ? v.z : v.w; }

// The first `count` lanes. With one, the image is grey and the lane stands for all three colours.
template <int count>
__forceinline__ Words<float, count> lanes_of(vec4 v) {
    float all[4] = {v.x, v.y, v.z, v.w};
    Words<float, count> lanes;
    UNROLLED for (int i = 0; i < count; ++i) lanes[i] = all[i];
    return lanes;
}

template <int count>
__forceinline__ vec4 pixel_of(Words<float, count> lanes, float otherwise) {
    return {lanes[0], lanes[1 % count], lanes[2 % count], count == 4 ? lanes[3 % count] : otherwise};
}

// ORDERED_LANES are those that any filter of the pass changes, or all in use for one that comes later.
template <class Pixel, int whole_bits = Pixel::whole_bits, bool is_grey = ORDERED_LANES == 1>
struct Ordered {
    using Word = unsigned;
    static constexpr int count = 2;
    static Words<Word, 2> from(typename Pixel::Bits bits) {
        auto pair = [&](int lane) { return __byte_perm(Pixel::whole(bits, lane), Pixel::whole(bits, lane + 1), 0x5410); };
        return {pair(0), pair(2)};
    }
    static vec4 to_pixel(Words<Word, 2> words) { return Rgba16::unpack({words[0], words[1]}); }
};

template <class Pixel, bool is_grey> struct Ordered<Pixel, 0, is_grey> {
    using Word = float;
    static constexpr int count = ORDERED_LANES;
    static Words<Word, count> from(typename Pixel::Bits bits) { return lanes_of<count>(Pixel::unpack(bits)); }
    static vec4 to_pixel(Words<Word, count> words) { return pixel_of(words, 0.0f); }
};

template <class Pixel> struct OrderedGrey {
    using Word = int;
    static constexpr int count = 1;
    static Words<Word, 1> from(typename Pixel::Bits bits) { return {int(Pixel::whole(bits, 0))}; }
    static vec4 to_pixel(Words<Word, 1> words) { return from_bytes(words[0], 0x7410); }
};
template <class Pixel> struct Ordered<Pixel, 8, true> : OrderedGrey<Pixel> {};
template <class Pixel> struct Ordered<Pixel, 16, true> : OrderedGrey<Pixel> {};

// A lane's high byte decides the order, so the byte below it can stay whatever it is.
template <> struct Ordered<Rgba8, 8, false> {
    using Word = unsigned;
    static constexpr int count = 2;
    static Words<Word, 2> from(unsigned bits) { return {bits << 8, bits}; }
    static vec4 to_pixel(Words<Word, 2> words) {
        return {from_bytes(words[0], 0x7441), from_bytes(words[1], 0x7441),
                from_bytes(words[0], 0x7443), from_bytes(words[1], 0x7443)};
    }
};

template <> struct Ordered<Rgba16, 16, false> {
    using Word = unsigned;
    static constexpr int count = 2;
    static Words<Word, 2> from(uint2 bits) { return {bits.x, bits.y}; }
    static vec4 to_pixel(Words<Word, 2> words) { return Rgba16::unpack({words[0], words[1]}); }
};

// Watches the pixels that a thread reads for any that needs a weight.
template <class Pixel, bool is_whole = Pixel::whole_bits != 0> struct Plainness {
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

template <class Pixel> struct Plainness<Pixel, true> {
    static constexpr unsigned GREATEST_SAMPLE = (1 << Pixel::whole_bits) - 1;
    static constexpr float opaque = GREATEST_SAMPLE;
    unsigned common = ~0u;
    Plainness(float) {}
    // Alpha is at the top of a packed pixel, and is shifted down only once, at the end.
    void see(unsigned bits) { common &= bits; }
    void see(uint2 bits) { common &= bits.y; }
    template <class Bits> void see(Bits bits) { common &= Pixel::whole(bits, 3); }
    bool holds() const { return !HAS_ALPHA || common >> (Pixel::is_packed ? 32 - Pixel::whole_bits : 0) == GREATEST_SAMPLE; }
};

// A column of results from the pixel (x, y) down, counted from the region's corner.
struct ResultColumn {
    const Arguments& arguments;
    int x, y;
    Column<CentrePixel> centre{arguments.centre, arguments, arguments.x + x, arguments.y + y};
    const Target target = arguments.target;

    vec4 own(int row) const { return Inputs{arguments}.unpacked<CentrePixel>(centre[row]); }
    void write(int row, vec4 window) const {
        auto result = OutputPixel::pack(Shader{{arguments}}.finished(own(row), window));
        if (y + row < arguments.height) Sink::write<OutputPixel>(target, x, y + row, result);
    }
};
