// An image or a list, in a surface or in linear memory, so that one kernel serves every route.
struct Plane {
    unsigned long long surface;
    char* address;

    template <class T>
    T read(int x, int y, int width) const {
        if (surface) return surf2Dread<T>(surface, x * sizeof(T), y);
        return reinterpret_cast<T*>(address)[size_t(y) * width + x];
    }

    template <class T>
    void write(int x, int y, int width, T value) const {
        if (surface) surf2Dwrite(value, surface, x * sizeof(T), y);
        else reinterpret_cast<T*>(address)[size_t(y) * width + x] = value;
    }

    vec4 floats(int x, int y, int width) const {
        float4 v = read<float4>(x, y, width);
        return {v.x, v.y, v.z, v.w};
    }

    vec3 colour(int x, int y, int width) const {
        uchar4 v = read<uchar4>(x, y, width);
        return vec3(v.x, v.y, v.z) / 255.0f;
    }

    void paint(int x, int y, int width, vec3 colour) const {
        vec3 v = roundEven(255.0f * clamp(colour, vec3(0.0f), vec3(1.0f)));
        write(x, y, width, make_uchar4(v.x, v.y, v.z, 255));
    }
};

struct Matrix {
    vec4 rows[4];
    vec4 operator*(vec4 v) const { return {dot(rows[0], v), dot(rows[1], v), dot(rows[2], v), dot(rows[3], v)}; }
};
