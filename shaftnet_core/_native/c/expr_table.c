/* Look-ups in tables, which are flat past their ends. A table holds the length of each axis, then
 * the points of each axis, and then its values. With `steps`, a value holds until the next point.
 */
#ifndef SN_EXPR_TABLE_C
#define SN_EXPR_TABLE_C

/* A place on an axis: a point, and the share of the way from there to the next. */
typedef struct {
    int32_t point;
    double share;
} sn_axis_place;

/* As sn_count_up_to. A long axis is mostly an even one, such as a cycle's, so it guesses first. */
static inline int32_t sn_points_up_to(const double *xs, int32_t count, double x) {
    const double place = count > 32 ? (x - xs[0]) * ((count - 1) / (xs[count - 1] - xs[0])) : -1;
    if (place >= 0 && place < count - 1) {
        const int32_t guess = (int32_t)place;
        if (xs[guess] <= x && x < xs[guess + 1]) return guess + 1;
    }
    return sn_count_up_to(xs, count, x);
}

static sn_axis_place sn_place_on_axis(const double *xs, int32_t count, double x, int steps) {
    const int32_t above = sn_points_up_to(xs, count, x);
    if (above == 0 || above == count || steps) return (sn_axis_place){above ? above - 1 : 0, 0};
    return (sn_axis_place){above - 1, (x - xs[above - 1]) / (xs[above] - xs[above - 1])};
}

static double sn_table_value(const double *values, sn_axis_place at) {
    const double *from = values + at.point;
    return at.share == 0 ? from[0] : from[0] + at.share * (from[1] - from[0]);
}

static SN_NOT_INLINED double sn_look_up(const double *table, double x, int steps) {
    if (x != x) return x;
    const int32_t count = (int32_t)table[0];
    return sn_table_value(table + 1 + count, sn_place_on_axis(table + 1, count, x, steps));
}

static SN_NOT_INLINED double sn_look_up_2d(const double *table, double x, double y, int steps) {
    if (x != x || y != y) return SN_NAN;
    const int32_t row_count = (int32_t)table[0], width = (int32_t)table[1];
    const double *xs = table + 2, *ys = xs + row_count;
    const sn_axis_place down = sn_place_on_axis(xs, row_count, x, steps);
    const sn_axis_place across = sn_place_on_axis(ys, width, y, steps);
    const double *row = ys + width + down.point * width;
    const double first = sn_table_value(row, across);
    if (down.share == 0) return first;
    return first + down.share * (sn_table_value(row + width, across) - first);
}

#endif
