// The places that a pass can write to. (x, y) counts from the corner of the computed region, and
// `inside` is the number of a run's pixels that lie within it.

struct Target {
    unsigned long long handle;
    Steps steps;
    int x, y;           // The texel of the region's corner.
    int width, height;  // Where surfaces wrap around.

    int column(int offset) const { return x + offset < width ? x + offset : x + offset - width; }
    int row(int offset) const { return y + offset < height ? y + offset : y + offset - height; }
};

struct LinearSink {
    template <class Pixel>
    static char* address(const Target& target, int x, int y) {
        char* corner = reinterpret_cast<char*>(target.handle) + blockIdx.z * target.steps.frame;
        return Pixel::below(Pixel::beside(corner, x, target.steps), y, target.steps);
    }

    template <class Pixel>
    static void write(const Target& target, int x, int y, typename Pixel::Bits bits) {
        Pixel::store(address<Pixel>(target, x, y), target.steps, bits);
    }

    template <class Pixel, int length>
    static void write(const Target& target, int x, int y, const Run<Pixel, length>& run, int inside) {
        using Word = typename Run<Pixel, length>::Word;
        auto* first = reinterpret_cast<typename Pixel::Bits*>(address<Pixel>(target, x, y));
        if (inside >= length && reinterpret_cast<size_t>(first) % sizeof(Word) == 0) {
            *reinterpret_cast<Word*>(first) = run.word;
            return;
        }
#pragma unroll
        for (int i = 0; i < length; ++i) {
            if (i < inside) first[i] = run.pixels[i];
        }
    }
};

// Surfaces hold whole tiles and regions start on a tile corner, so a run that starts inside the
// region always fits. A surface's x is in bytes.
template <bool is_one_per_tile>
struct Surfaces {
    static constexpr unsigned TILE_SIZE = 256;

    template <class Pixel>
    static void write(const Target& target, int x, int y, typename Pixel::Bits bits) {
        write(target, x, y, Run<Pixel, 1>{{bits}}, 1);
    }

    template <class Pixel, int length>
    static void write(const Target& target, int x, int y, const Run<Pixel, length>& run, int) {
        unsigned column = target.column(x), row = target.row(y);
        auto surface = target.handle;
        if (is_one_per_tile) {
            unsigned slot = row / TILE_SIZE * (target.width / TILE_SIZE) + column / TILE_SIZE;
            surface = __ldg(reinterpret_cast<const unsigned long long*>(target.handle) + slot);
            column %= TILE_SIZE, row %= TILE_SIZE;
        }
        surf2Dwrite(run.word, surface, column * sizeof(typename Pixel::Bits), row);
    }
};

using SurfaceSink = Surfaces<false>;
using TileSurfacesSink = Surfaces<true>;
