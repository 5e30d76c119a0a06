/* The ground: its shape and its grip, at a point of the world seen from above. */

/* In m. Slopes are taken over at least this far each way, so a parked wheel feels no corner. */
#define SN_LEAST_REACH 0.005
/* Shares of a wheel's radius: the spacing of the search for bumps and dips that a sub-step has
 * jumped over, and the least height that counts. */
#define SN_SEARCH_SPACING 0.25
#define SN_LEAST_BUMP (1.0 / 60)
enum { SN_MOST_SEARCHES = 64 };

/* The plane that a wheel rolls on. Its height is that under the hub. */
typedef struct {
    double height;
    sn_vector normal;
} sn_surface;

/* How far the road lifts the hub of this wheel. road.py has rounded its tables to the radius. */
static double sn_lift_at(const sn_bodies_model *model, const sn_wheel *wheel, double x, double y) {
    const double *tables = model->tables, period = wheel->rough_period;
    double lift = wheel->grid ? sn_look_up_2d(tables + wheel->grid, x, y, 0) : 0;
    if (wheel->profile) lift += sn_look_up(tables + wheel->profile, x, 0);
    if (wheel->track) lift += sn_look_up(tables + wheel->track, x, 0);
    if (wheel->roughness)
        lift += sn_look_up(tables + wheel->roughness, x - period * sn_round(x / period), 0);
    return lift;
}

/* For a hub that will move by `stride`. The plane is a secant, so the wheel ends on the road. */
static SN_NOT_INLINED sn_surface sn_road_under(const sn_bodies_model *model, const sn_wheel *wheel,
                                               sn_vector hub, sn_vector stride, double base) {
    const sn_ground *ground = model->ground;
    const double x = hub.x + stride.x / 2, dx = sn_max(SN_LEAST_REACH, sn_abs(stride.x) / 2);
    const double y = hub.y + stride.y / 2, dy = sn_max(SN_LEAST_REACH, sn_abs(stride.y) / 2);
    sn_vector normal = {-ground->grade, -ground->bank, 1};
    normal.x -= (sn_lift_at(model, wheel, x + dx, y) - sn_lift_at(model, wheel, x - dx, y)) / dx / 2;
    if (wheel->grid)
        normal.y -=
            (sn_lift_at(model, wheel, x, y + dy) - sn_lift_at(model, wheel, x, y - dy)) / dy / 2;
    const double length = sn_length(normal);
    /* A hub that touches a plane is radius / normal.z above it. */
    const double touching =
        base + wheel->radius / ground->normal.z + sn_lift_at(model, wheel, hub.x, hub.y);
    return (sn_surface){touching - wheel->radius * length, sn_times(1 / length, normal)};
}

static inline sn_surface sn_surface_under(const sn_bodies_model *model, const sn_wheel *wheel,
                                          sn_vector hub, sn_vector stride) {
    const double base = model->ground->grade * hub.x + model->ground->bank * hub.y;
    if (wheel->has_road) return sn_road_under(model, wheel, hub, stride, base);
    return (sn_surface){base, model->ground->normal};
}

/* Whether the road between the ends of a stride is above both, or below both. */
static int sn_jumps_over(const sn_bodies_model *model, const sn_wheel *wheel, sn_vector hub,
                         sn_vector stride) {
    const double pieces = sn_hypot(stride.x, stride.y) / (SN_SEARCH_SPACING * wheel->radius);
    if (!(pieces > 1)) return 0;
    const int32_t count =
        pieces < (double)SN_MOST_SEARCHES ? (int32_t)pieces + 1 : SN_MOST_SEARCHES;
    const double first = sn_lift_at(model, wheel, hub.x, hub.y);
    const double last = sn_lift_at(model, wheel, hub.x + stride.x, hub.y + stride.y);
    const double most = sn_abs(last - first) / 2 + SN_LEAST_BUMP * wheel->radius;
    for (int32_t n = 1; n < count; n++) {
        const sn_vector at = sn_plus(hub, sn_times((double)n / count, stride));
        if (sn_abs(sn_lift_at(model, wheel, at.x, at.y) - (first + last) / 2) > most) return 1;
    }
    return 0;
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
