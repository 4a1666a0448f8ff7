// The steps of labelling a mask, each of which is one launch. A thread takes a word, unless its step says otherwise.

enum Step { SEED, MERGE, MARK_OUTSIDE, FILL_HOLES, COUNT_IN_ROWS, COUNT_ROWS, NUMBER };

struct Arguments {
    Mask mask;
    Table table;
    int step, padding;
};

// Parents only ever decrease, so this ends, and a stale parent is still an ancestor.
int root_of(int* nodes, int node) {
    for (int parent; (parent = __ldcg(nodes + node)) != node;) {
        int above = __ldcg(nodes + parent);
        if (above != parent) atomicMin(nodes + node, above);
        node = above;
    }
    return node;
}

void unite(int* nodes, int a, int b) {
    for (;;) {
        a = root_of(nodes, a), b = root_of(nodes, b);
        if (a == b) return;
        int later = max(a, b);
        b = min(a, b);
        // If another thread has given it a parent meanwhile, that parent must be united too.
        a = atomicMin(nodes + later, b);
        if (a == later) return;
    }
}

void merge(const Mask& mask, int y, int w) {
    Word word = mask.at(y, w), above = mask.at(y - 1, w);
    if (word & 1 && mask.at(y, w - 1) >> 31) unite(mask.nodes, mask.node(y, w, 0), mask.node_around(y, w, -1));
    each_segment(word, [&](int first, Word bits) {
        int node = mask.node(y, w, first);
        Word reach = mask.joins_corners ? bits | bits << 1 | bits >> 1 : bits;
        each_segment(above & reach, [&](int bit, Word) { unite(mask.nodes, node, mask.node_around(y - 1, w, bit)); });
        if (!mask.joins_corners) return;
        if (bits & 1 && mask.at(y - 1, w - 1) >> 31) unite(mask.nodes, node, mask.node_around(y - 1, w, -1));
        if (bits >> 31 && mask.at(y - 1, w + 1) & 1) unite(mask.nodes, node, mask.node(y - 1, w + 1, 0));
    });
}

void mark_outside(const Mask& mask, int y, int w) {
    Word edge = y == 0 || y == mask.height - 1 ? ALL_LANES : 0;
    if (w == 0) edge |= 1;
    if (w == mask.words - 1) edge |= 1u << ((mask.width - 1) & 31);
    each_segment(mask.at(y, w), [&](int first, Word bits) {
        if (!(bits & edge)) return;
        int root = root_of(mask.nodes, mask.node(y, w, first));
        atomicOr(mask.marks + root / 32, 1u << root % 32);
    });
}

// From the background's bits to those of all but the outside.
void fill_holes(const Mask& mask, int y, int w) {
    Word outside = 0;
    each_segment(mask.at(y, w), [&](int first, Word bits) {
        int root = root_of(mask.nodes, mask.node(y, w, first));
        if (mask.marks[root / 32] >> root % 32 & 1) outside |= bits;
    });
    mask.bits[y * mask.words + w] = ~outside & mask.within(w);
}

// The sum of the warp's earlier lanes' counts and of `total`, which then takes them all in.
int counted_before(int count, int& total) {
    int sum = count;
    for (int step = 1; step < 32; step *= 2) {
        int earlier = __shfl_up_sync(ALL_LANES, sum, step);
        if (threadIdx.x >= step) sum += earlier;
    }
    int before = total + sum - count;
    total += __shfl_sync(ALL_LANES, sum, 31);
    return before;
}

// A warp takes a row. It also points each segment straight at its root, and marks the roots.
void count_in_row(const Mask& mask, int y) {
    int total = 0;
    for (int start = 0; start < mask.words; start += 32) {
        int w = start + threadIdx.x;
        Word roots = 0;
        each_segment(mask.at(y, w), [&](int first, Word) {
            int node = mask.node(y, w, first), root = root_of(mask.nodes, node);
            if (root == node) roots |= 1u << first;
            else atomicMin(mask.nodes + node, root);
        });
        int before = counted_before(__popc(roots), total);
        if (w < mask.words) mask.marks[y * mask.words + w] = roots, mask.before[y * mask.words + w] = before;
    }
    if (!threadIdx.x) mask.rows[y] = total;
}

// One warp takes them all.
void count_rows(const Mask& mask) {
    int total = 0;
    for (int start = 0; start < mask.height; start += 32) {
        int y = start + threadIdx.x, before = counted_before(y < mask.height ? mask.rows[y] : 0, total);
        if (y < mask.height) mask.rows[y] = before;
    }
    if (!threadIdx.x) mask.rows[mask.height] = total;
}

// Each segment gets its object's place, and each root starts its object's figures.
void number(const Mask& mask, const Table& table, int y, int w) {
    each_segment(mask.at(y, w), [&](int first, Word) {
        int node = mask.node(y, w, first), root = mask.nodes[node], word = root / 32;
        int object = mask.rows[word / mask.words] + mask.before[word] + __popc(mask.marks[word] & ((1u << root % 32) - 1));
        mask.nodes[node] = object;
        if (root != node) return;
        table.at(FIRST_PIXEL, object) = (long long)(table.top + y) * ROW_LENGTH + table.left + 32 * w + first;
        table.at(LEFT, object) = FAR, table.at(TOP, object) = table.top + y;
        for (int c = 0; c < table.channels; ++c) {
            table.of_samples(LEAST, c, object) = FAR, table.of_samples(GREATEST, c, object) = -FAR;
        }
    });
}

extern "C" __global__ void run(const Arguments arguments) {
    const Mask& mask = arguments.mask;
    int w = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (y >= mask.height) return;
    if (arguments.step == COUNT_IN_ROWS) return count_in_row(mask, y);
    if (arguments.step == COUNT_ROWS) return y ? void() : count_rows(mask);
    if (w >= mask.words) return;
    switch (arguments.step) {
    case SEED:
        mask.marks[y * mask.words + w] = 0;
        return each_segment(mask.at(y, w), [&](int first, Word) { mask.nodes[mask.node(y, w, first)] = mask.node(y, w, first); });
    case MERGE: return merge(mask, y, w);
    case MARK_OUTSIDE: return mark_outside(mask, y, w);
    case FILL_HOLES: return fill_holes(mask, y, w);
    case NUMBER: return number(mask, arguments.table, y, w);
    }
}
