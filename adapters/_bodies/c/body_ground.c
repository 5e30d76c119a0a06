/* The ground: its shape and its grip, at a point of the world seen from above. */

/* The plane that touches the ground there. */
typedef struct {
    double height;
    sn_vector normal;
} sn_surface;

static inline sn_surface sn_surface_at(const sn_bodies_model *model, sn_vector point) {
    return (sn_surface){model->ground->grade * point.x, model->ground->normal};
}

static double sn_grip_at(const sn_bodies_model *model, sn_vector point) {
    for (int32_t n = model->patch_count; n-- > 0;) {
        const sn_patch *patch = &model->patches[n];
        if (patch->x_from <= point.x && point.x < patch->x_to && patch->y_from <= point.y &&
            point.y < patch->y_to)
            return patch->grip;
    }
    return model->ground->grip;
}
