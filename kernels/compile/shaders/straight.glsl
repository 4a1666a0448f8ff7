// Goes before a window that reads straight colour, where alpha is associated.

vec4 window_at(int x, int y) { return straight_colour(fetch(x, y)); }
