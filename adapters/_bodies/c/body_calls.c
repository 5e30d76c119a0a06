/* What Python asks of the laws while it settles a vehicle. */

/* For one body's wheels: each strut's force and stiffness, and the road's lift at its place. */
SN_KIND void sn_bodies_at_rest(const sn_bodies_model *model, int32_t count, sn_wheel_state *states,
                               const sn_vector *places, sn_vector *found) {
    const sn_vehicle car = {model, NULL, model->wheels, NULL, states, NULL};
    for (int32_t n = 0; n < count; n++) {
        const sn_strut strut = sn_strut_of(&car, n, 0);
        const double lift = sn_lift_at(model, &car.wheels[n], places[n].x, places[n].y);
        found[n] = (sn_vector){strut.force, strut.stiffness, lift};
    }
}
