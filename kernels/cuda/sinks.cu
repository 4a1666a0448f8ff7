// The places that a pass can write to. (x, y) counts from the corner of the computed region, and
// `inside` is the number of the run's pixels that lie within it.

struct Target {
    unsigned long long handle;
    long long pitch;
    int x, y;           // The texel of the region's corner.
    int width, height;  // Where surfaces wrap around.

    int column(int offset) const { return x + offset < width ? x + offset : x + offset - width; }
    int row(int offset) const { return y + offset < height ? y + offset : y + offset - height; }
};

struct LinearSink {
    template <class Pixel, int length>
    static void write(const Target& target, int x, int y, const Run<Pixel, length>& run, int inside) {
        using Word = typename Run<Pixel, length>::Word;
        auto* first = row_address(reinterpret_cast<typename Pixel::Bits*>(target.handle) + x, y, target.pitch);
        if (length == 1 || (inside >= length && reinterpret_cast<size_t>(first) % sizeof(Word) == 0)) {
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
struct SurfaceSink {
    template <class Pixel, int length>
    static void write(const Target& target, int x, int y, const Run<Pixel, length>& run, int) {
        surf2Dwrite(run.word, target.handle, target.column(x) * sizeof(typename Pixel::Bits), target.row(y));
    }
};

struct TileSurfacesSink {
    static constexpr unsigned TILE_SIZE = 256;

    template <class Pixel, int length>
    static void write(const Target& target, int x, int y, const Run<Pixel, length>& run, int) {
        unsigned column = target.column(x), row = target.row(y);
        unsigned slot = row / TILE_SIZE * (target.width / TILE_SIZE) + column / TILE_SIZE;
        auto surface = __ldg(reinterpret_cast<const unsigned long long*>(target.handle) + slot);
        surf2Dwrite(run.word, surface, column % TILE_SIZE * sizeof(typename Pixel::Bits), row % TILE_SIZE);
    }
};
