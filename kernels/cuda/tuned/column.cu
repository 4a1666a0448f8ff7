// What the tuned kernels share: reading down a column, and pixels as words that can be ordered.

#define UNROLLED _Pragma("unroll")

// One column of the input, from a given row down. It repeats the edge of the image, and also of
// what the region needs: rows and columns further out may hold anything.
template <class Pixel>
struct Column {
    const typename Pixel::Bits* top;
    int pitch, first, last;

    Column(const Plane<Pixel>& plane, const Arguments& arguments, int x, int y) {
        int reach = arguments.radius;
        int top_y = max(plane.top, arguments.y - reach);
        x = clamp(x, max(plane.left, arguments.x - reach),
                  min(plane.last_x, arguments.x + arguments.width - 1 + reach));
        top = plane.address(x, top_y);
        pitch = plane.pitch;
        first = y - top_y;
        last = min(plane.last_y, arguments.y + arguments.height - 1 + reach) - top_y;
    }

    const typename Pixel::Bits* address(int i) const { return row_address(top, max(min(first + i, last), 0), pitch); }
    typename Pixel::Bits operator[](int i) const { return __ldg(address(i)); }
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

// An unsigned word holds two 16-bit lanes.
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

// The lanes that any filter of the pass changes, or all that are in use for one that comes later.
constexpr int ORDERED_LANES = CHANGED_LANES & 8 ? 4 : COLOUR_LANES;

template <class Pixel> struct Ordered {
    using Word = float;
    static constexpr int count = ORDERED_LANES;
    static Words<Word, count> from(typename Pixel::Bits bits) { return lanes_of<count>(Pixel::unpack(bits)); }
    static vec4 to_pixel(Words<Word, count> words) { return pixel_of(words, 0.0f); }
};

// A lane's high byte decides the order, so the byte below it can stay whatever it is.
template <> struct Ordered<Rgba8> {
    using Word = unsigned;
    static constexpr int count = 2;
    static Words<Word, 2> from(unsigned bits) { return {bits << 8, bits}; }
    static vec4 to_pixel(Words<Word, 2> words) {
        return {from_bytes(words[0], 0x7441), from_bytes(words[1], 0x7441),
                from_bytes(words[0], 0x7443), from_bytes(words[1], 0x7443)};
    }
};

template <> struct Ordered<Rgba16> {
    using Word = unsigned;
    static constexpr int count = 2;
    static Words<Word, 2> from(uint2 bits) { return {bits.x, bits.y}; }
    static vec4 to_pixel(Words<Word, 2> words) { return Rgba16::unpack({words[0], words[1]}); }
};

// (x, y) counts from the region's corner.
__forceinline__ void write_result(const Arguments& arguments, int x, int y, vec4 own, vec4 window) {
    Run<OutputPixel, 1> result;
    result.pixels[0] = OutputPixel::pack(Shader{{arguments}}.finished(own, window));
    if (y < arguments.height) Sink::write(arguments.target, x, y, result, 1);
}
