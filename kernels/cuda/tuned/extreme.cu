// Erosion or dilation.

struct Extreme {
    template <class T>
    __forceinline__ T operator()(T a, T b) const { return GREATEST ? greater(a, b) : lesser(a, b); }
};

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS) run(KERNEL_ARGUMENTS arguments) {
    using Order = Ordered<FirstPixel>;
    Shader shader{{arguments}};
    Column<FirstPixel> input = strip_input(arguments);
    down<Order::Word, Order::count>(SlidingLine<Extreme>{}, [&](int i) {
#if MAY_BE_MISSING
        vec4 v = FirstPixel::unpack(input[i]);
        return lanes_of<Order::count>(pick(finite_lanes(v), v, GREATEST ? -LARGEST_FLOAT : LARGEST_FLOAT));
#else
        return Order::from(input[i]);
#endif
    });
    __syncthreads();
    across<Order::Word>(SlidingLine<Extreme>{}, Order::count);
    write_strip<Order::Word, Order::count>(arguments, [&](Words<Order::Word, Order::count> words, vec4 own) {
        return shader.spoiled(Order::to_pixel(words), shader.gaps_in(own));
    });
}
