// A mask as bits, 32 pixels to a word. A segment is a stretch of set bits within one word. Each segment is a node
// of a union-find forest, under the index of its first pixel, so the root of an object is its first pixel.

using Word = unsigned;
constexpr Word ALL_LANES = ~0u;

// Mirrors GpuMask.packed.
struct Mask {
    Word* bits;
    Word* marks;   // A bit for each root of interest.
    int* nodes;    // Each segment's parent, and in the end its object's place.
    int* before;   // For each word, the roots before it in its row.
    int* rows;     // For each row, the roots before it. After the last come their number, and the missing pixels'.
    int width, height, words, joins_corners;

    Word at(int y, int w) const { return y < 0 || y >= height || w < 0 || w >= words ? 0 : bits[y * words + w]; }
    Word within(int w) const { return 32 * w + 32 <= width ? ALL_LANES : (1u << (width - 32 * w)) - 1; }
    int node(int y, int w, int bit) const { return (y * words + w) * 32 + bit; }

    // The segment that has this pixel, which is set. The bit may lie in a word beside this one.
    int node_around(int y, int w, int bit) const {
        w += bit >> 5, bit &= 31;
        Word gaps = ~bits[y * words + w] & ((1u << bit) - 1);
        return node(y, w, 32 - __clz(gaps));
    }
};

// Calls visit(first bit, the segment's bits) for each segment of a word.
template <class Visit>
void each_segment(Word word, Visit visit) {
    while (word) {
        Word rest = word & (word + (word & -word));
        visit(__ffs(word) - 1, word ^ rest);
        word = rest;
    }
}

// Mirrors the rows of the table in search.py. Each is a number for every object.
enum Row { AREA, FIRST_PIXEL, LEFT, TOP, RIGHT, BOTTOM, MOMENTS, PERIMETER = MOMENTS + 5, SAMPLES };
enum SampleRow { KNOWN, TOTAL, LEAST, GREATEST };
constexpr long long FAR = 0x7fffffffffffffffll;

struct Table {
    long long* cells;
    int count, channels;
    int left, top;  // Where the mask lies in the image.

    long long& at(int row, int object) const { return cells[(long long)row * count + object]; }
    long long& of_samples(int row, int channel, int object) const { return at(SAMPLES + row * channels + channel, object); }
};
