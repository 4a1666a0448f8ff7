// The median by merging networks. A thread walks down a column, two results at a time. It sorts each
// row of the window once and merges each pair of rows once; two results share all rows but one. The
// networks are written in full, and the compiler drops every comparison that no median depends on.

constexpr int SIDE = 2 * RADIUS + 1;
using Order = Ordered<FirstPixel>;
// A window of 49 floats fills the registers with one lane, so then the lanes take turns.
constexpr bool BY_LANE = RADIUS > 2 && !FirstPixel::whole_bits;
using Item = Words<Order::Word, BY_LANE ? 1 : Order::count>;

template <int size> struct List { Item item[size ? size : 1]; };

template <int start, int step, int size, int whole>
__forceinline__ List<size> slice(const List<whole>& list) {
    List<size> part;
    UNROLLED for (int i = 0; i < size; ++i) part.item[i] = list.item[start + i * step];
    return part;
}

// Batcher's odd-even merge, for sorted lists of any two sizes.
template <int m, int n>
__forceinline__ List<m + n> merged(const List<m>& a, const List<n>& b) {
    if constexpr (m == 0) {
        return b;
    } else if constexpr (n == 0) {
        return a;
    } else if constexpr (m == 1 && n == 1) {
        return {lesser(a.item[0], b.item[0]), greater(a.item[0], b.item[0])};
    } else {
        constexpr int even_count = (m + 1) / 2 + (n + 1) / 2, odd_count = m / 2 + n / 2;
        auto evens = merged(slice<0, 2, (m + 1) / 2>(a), slice<0, 2, (n + 1) / 2>(b));
        auto odds = merged(slice<1, 2, m / 2>(a), slice<1, 2, n / 2>(b));
        List<m + n> all;
        all.item[0] = evens.item[0];
        all.item[m + n - 1] = even_count > odd_count ? evens.item[even_count - 1] : odds.item[odd_count - 1];
        UNROLLED for (int i = 0; 2 * i + 2 < m + n; ++i) {
            all.item[2 * i + 1] = lesser(odds.item[i], evens.item[i + 1]);
            all.item[2 * i + 2] = greater(odds.item[i], evens.item[i + 1]);
        }
        return all;
    }
}

template <int size>
__forceinline__ List<size> sorted(const List<size>& list) {
    if constexpr (size == 1) {
        return list;
    } else {
        return merged(sorted(slice<0, 1, size / 2>(list)), sorted(slice<size / 2, 1, size - size / 2>(list)));
    }
}

template <int count>
__forceinline__ List<2 * SIDE * count> all_merged(const List<2 * SIDE>* pairs) {
    if constexpr (count == 1) {
        return pairs[0];
    } else {
        return merged(all_merged<count - 1>(pairs), pairs[count - 1]);
    }
}

// Of all ways to take half the window from the two lists' low ends, the one with the least maximum.
__forceinline__ Item median_of(const List<2 * SIDE * RADIUS>& shared, const List<SIDE>& row) {
    constexpr int middle = SIDE * SIDE / 2;
    Item best = shared.item[middle];
    UNROLLED for (int i = 0; i < SIDE; ++i) {
        best = lesser(best, greater(shared.item[middle - 1 - i], row.item[i]));
    }
    return best;
}

// `load` takes a column and a row of the strip's input, and `store` a row of its output.
template <class Load, class Store>
__forceinline__ void walk_down(Load load, Store store) {
    List<SIDE> rows[ROWS + 2 * RADIUS];
    List<2 * SIDE> pairs[ROWS / 2 + RADIUS];
    // Zero times a sample is NaN exactly where the sample is missing.
    Item gaps[ROWS + 2 * RADIUS] = {};
    auto with_gaps = [](Item sum, Item more) { return each_word(sum, more, [](auto a, auto b) { return a + 0 * b; }); };

    UNROLLED for (int row = 0; row < ROWS + 2 * RADIUS; ++row) {
        UNROLLED for (int i = 0; i < SIDE; ++i) {
            rows[row].item[i] = load(i, row);
            if (MAY_BE_MISSING) gaps[row] = with_gaps(gaps[row], rows[row].item[i]);
        }
        rows[row] = sorted(rows[row]);
        if (row >= 2 && row % 2 == 0) pairs[row / 2 - 1] = merged(rows[row - 1], rows[row]);

        // The rows from `top` to `row` are now the windows of two results.
        int top = row - SIDE;
        if (top < 0 || top % 2) continue;
        auto shared = all_merged<RADIUS>(pairs + top / 2);
        UNROLLED for (int second = 0; second < 2; ++second) {
            Item median = median_of(shared, rows[second ? row : top]);
            if (MAY_BE_MISSING) {
                UNROLLED for (int i = 0; i < SIDE; ++i) median = with_gaps(median, gaps[top + second + i]);
            }
            store(top + second, median);
        }
    }
}

template <class Order>
__forceinline__ void find_medians(const Arguments& arguments, int x, int y) {
    // Made once, or their addresses would be worked out again after every store.
    Column<FirstPixel> columns[SIDE];
    UNROLLED for (int i = 0; i < SIDE; ++i) {
        columns[i] = {arguments.first, arguments, arguments.x + x + i - RADIUS, arguments.y + y - RADIUS};
    }
    ResultColumn results{arguments, x, y};
    auto write = [&](int row, auto words) { results.write(row, Order::to_pixel(words)); };
    if constexpr (Order::count == sizeof(Item) / 4) {
        walk_down([&](int i, int row) { return Order::from(columns[i][row]); }, write);
    } else {
        Words<typename Order::Word, Order::count> medians[ROWS];
#pragma unroll 1
        for (int lane = 0; lane < Order::count; ++lane) {
            auto load = [&](int i, int row) { return Item{lane_of(FirstPixel::unpack(columns[i][row]), lane)}; };
            walk_down(load, [&](int row, Item median) { medians[row][lane] = median[0]; });
        }
        UNROLLED for (int row = 0; row < ROWS; ++row) write(row, medians[row]);
    }
}

extern "C" __global__ void __launch_bounds__(128) run(KERNEL_ARGUMENTS arguments) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x < arguments.width) find_medians<Order>(arguments, x, blockIdx.y * ROWS);
}
