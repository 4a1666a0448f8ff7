// Both stages of every mesh. It is lit here, or with GEOMETRY leaves that to whoever reads on.

#ifdef VERTEX
layout(location = 0) in vec3 own_position;
layout(location = 1) in vec3 own_normal;
layout(location = 2) in vec3 own_colour;
layout(location = 3) in vec4 reflected;  // Where its mirror image is, and 1 if it has one.
uniform mat4 view_projection, model;
out vec3 position, normal, colour;
out float is_seen;

void main() {
    position = (model * vec4(own_position, 1.0)).xyz;
    normal = mat3(model) * own_normal;
    colour = own_colour;
#ifdef REFLECTED
    is_seen = reflected.w;
    gl_Position = view_projection * vec4(reflected.xyz, 1.0);
#else
    is_seen = 1.0;
    gl_Position = view_projection * vec4(position, 1.0);
#endif
}
#else
in vec3 position, normal, colour;
in float is_seen;
layout(location = 0) out vec4 first;

#ifdef GEOMETRY
layout(location = 1) out vec4 second;

void main() {
    first = vec4(position, 1.0);
    second = vec4(normalize(normal), (colour.r + colour.g + colour.b) / 3.0);
}
#else
void main() {
    vec3 lit = colour * (0.6 + 0.4 * dot(normalize(normal), vec3(0.36, 0.8, 0.48)));
#ifdef REFLECTED
    if (is_seen < 0.999) discard;  // One corner of its triangle is hidden behind the mirror.
    lit *= vec3(0.8, 0.87, 0.95);
#endif
    first = vec4(lit, 1.0);
}
#endif
#endif
