// The frame around a user's `apply`. The table: the image's size, the level's scale, the sliders.

int here_x, here_y;
vec2 position, size;

float slider_value(int index) { return TABLE(3 + index); }

// Held to the declared reach, beyond which tiles would disagree.
vec4 at(int across, int down) {
    return fetch(here_x + clamp(across, -radius, radius), here_y + clamp(down, -radius, radius));
}

USER_CODE

vec4 window_at(int x, int y) {
    here_x = x;
    here_y = y;
    size = vec2(TABLE(0), TABLE(1));
    position = (vec2(float(x), float(y)) + 0.5) * TABLE(2);
    vec4 result = apply(fetch(x, y));
    return HAS_ONE_COLOUR == 1 ? vec4(result.r, result.r, result.r, result.a) : result;
}
