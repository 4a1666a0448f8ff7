// Looks the pixel up in the curves of its four nearest cells, and blends them. The first plane has
// a row for each cell. The table: low, bins per unit, columns, rows, and both of those per pixel.

vec4 edges_at(vec4 edge, int row) {
    return vec4(fetch(int(edge.x), row).x, fetch(int(edge.y), row).y, fetch(int(edge.z), row).z,
                fetch(int(edge.w), row).w);
}

vec4 curve_at(vec4 place, float column, float row) {
    int cell = int(min(row, TABLE(3) - 1.0) * TABLE(2) + min(column, TABLE(2) - 1.0));
    vec4 edge = floor(place);
    return mix(edges_at(edge, cell), edges_at(edge + 1.0, cell), place - edge);
}

vec4 window_at(int x, int y) {
    vec4 v = straight_colour(centre(x, y));
    vec4 place = clamp((pick(present(v), v, vec4(0.0)) - TABLE(0)) * TABLE(1), 0.0, float(BINS));
    float across = max((float(x) + 0.5) * TABLE(4) - 0.5, 0.0), left = floor(across);
    float down = max((float(y) + 0.5) * TABLE(5) - 0.5, 0.0), top = floor(down);
    return mix(mix(curve_at(place, left, top), curve_at(place, left + 1.0, top), across - left),
               mix(curve_at(place, left, top + 1.0), curve_at(place, left + 1.0, top + 1.0), across - left),
               down - top);
}
