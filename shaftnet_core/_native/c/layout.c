/* Carves the state and the workspace out of one block of memory. */

typedef struct {
    char *memory; /* NULL when only counting */
    size_t used;
} sn_arena;

/* To AddressSanitizer the block is one object. With SN_GUARD_GAPS it sees overruns within it. */
#ifdef SN_GUARD_GAPS
#include <sanitizer/asan_interface.h>
#define SN_GAP_SIZE 256
#define SN_FORBID(start, size) __asan_poison_memory_region(start, size)
#else
#define SN_GAP_SIZE 0
#define SN_FORBID(start, size) (void)0
#endif

static void *sn_carve(sn_arena *arena, size_t count, size_t item_size, size_t gap_size) {
    char *start = arena->memory ? arena->memory + arena->used : NULL;
    const size_t size = count * item_size;
    const size_t taken = (size + sizeof(double) - 1) / sizeof(double) * sizeof(double) + gap_size;
    if (start) SN_FORBID(start + size, taken - size);
    arena->used += taken;
    return start;
}

#define SN_CARVE(pointer, count)                                                                   \
    ((pointer) = sn_carve(arena, (size_t)(count), sizeof *(pointer), SN_GAP_SIZE))
/* For an array that the next one must follow with no gap. */
#define SN_CARVE_JOINED(pointer, count)                                                            \
    ((pointer) = sn_carve(arena, (size_t)(count), sizeof *(pointer), 0))

static int32_t sn_entry_count(const sn_model *model) {
    return model->shapes[model->row_count].first_entry;
}

static int32_t sn_fill_count(const sn_model *model) {
    return model->columns[model->dof_count].first_fill;
}

static int32_t sn_unknown_limit(const sn_model *model) {
    return model->follower_count + model->curve_count + model->nonlinear_count;
}

static int32_t sn_krylov_dimension(int32_t unknown_count) {
    return unknown_count < SN_KRYLOV_LIMIT ? unknown_count : SN_KRYLOV_LIMIT;
}

static void sn_carve_state(sn_kernel *k, sn_arena *arena) {
    const sn_model *model = k->model;
    SN_CARVE_JOINED(k->whole, 1);
    SN_CARVE_JOINED(k->dofs, model->dof_count);
    SN_CARVE_JOINED(k->rows, model->row_count);
    SN_CARVE_JOINED(k->entries, sn_entry_count(model));
    SN_CARVE_JOINED(k->memories, model->memory_count);
    SN_CARVE_JOINED(k->fields, model->field_count);
    SN_CARVE_JOINED(k->requests, model->field_count);
    SN_CARVE(k->samples, model->sample_count);
    k->state = (double *)k->whole;
}

static void sn_carve_factor(sn_factor *factor, const sn_model *model, sn_arena *arena) {
    const int32_t equation_count = model->dof_count + model->row_count;
    SN_CARVE(factor->level, equation_count);
    SN_CARVE(factor->weight, equation_count);
    SN_CARVE(factor->leftover_weight, equation_count);
    SN_CARVE(factor->slots, (SN_LEVEL_COUNT - 1) * model->dof_count);
    SN_CARVE(factor->soft_weights, model->dof_count);
    SN_CARVE(factor->soft_rows, model->row_count);
    SN_CARVE(factor->tails, SN_LEVEL_COUNT * sn_fill_count(model));
    SN_CARVE(factor->pivots, model->dof_count);
    SN_CARVE(factor->scattered, model->dof_count);
    SN_CARVE(factor->rotations, model->rotation_limit);
}

static void sn_carve_load(sn_load *load, const sn_model *model, sn_arena *arena) {
    SN_CARVE(load->force, model->dof_count);
    SN_CARVE(load->goal, model->row_count);
    SN_CARVE(load->known, model->row_count);
}

static void sn_carve_motion(sn_motion *motion, const sn_model *model, sn_arena *arena) {
    SN_CARVE(motion->change, model->dof_count);
    SN_CARVE_JOINED(motion->by_equation, model->dof_count);
    SN_CARVE(motion->torque, model->row_count);
}

static void sn_carve_outer(sn_outer *outer, const sn_model *model, sn_arena *arena) {
    const int32_t unknown_count = sn_unknown_limit(model);
    const int32_t dimension = sn_krylov_dimension(unknown_count);
    SN_CARVE(outer->unknowns, unknown_count);
    SN_CARVE(outer->residual, unknown_count);
    SN_CARVE(outer->step, unknown_count);
    SN_CARVE(outer->basis, (dimension + 1) * unknown_count);
    SN_CARVE(outer->triangle, dimension * dimension);
}

SN_API size_t sn_state_length(const sn_model *model) {
    sn_kernel counted;
    sn_arena arena = {NULL, 0};
    counted.model = model;
    sn_carve_state(&counted, &arena);
    return (arena.used - SN_GAP_SIZE) / sizeof(double);
}

static void sn_carve_kernel(sn_kernel *k, const sn_model *model, sn_arena *arena) {
    k->model = model;
    sn_carve(arena, 1, sizeof *k, SN_GAP_SIZE);
    sn_carve_state(k, arena);
    SN_CARVE(k->live.rows, model->row_count);
    SN_CARVE(k->off.rows, model->row_count);
    SN_CARVE(k->bounded.rows, model->row_count);
    SN_CARVE(k->followers.rows, model->follower_count);
    SN_CARVE(k->circles.rows, model->follower_count);
    SN_CARVE(k->peaked.rows, model->row_count);
    SN_CARVE(k->masses, model->dof_count);
    SN_CARVE(k->live_rows, model->row_count);
    SN_CARVE(k->pieces, model->curve_count);
    SN_CARVE(k->tangents, model->nonlinear_count);
    sn_carve_load(&k->load, model, arena);
    sn_carve_motion(&k->motion, model, arena);
    sn_carve_factor(&k->factor, model, arena);
    /* An ordinary tick uses nothing past here, so that its memory stays close together. */
    sn_carve_load(&k->trial_load, model, arena);
    sn_carve_motion(&k->trial, model, arena);
    sn_carve_motion(&k->size, model, arena);
    SN_CARVE(k->barriers, model->row_count);
    sn_carve_outer(&k->outer, model, arena);
    SN_CARVE(k->dof_means, model->dof_count);
    SN_CARVE(k->row_means, model->row_count);
    SN_CARVE(k->other_dof_means, model->expression_count ? model->dof_count : 0);
    SN_CARVE(k->other_row_means, model->expression_count ? model->row_count : 0);
    SN_CARVE(k->followed, model->expression_count - model->first_followed);
    SN_CARVE(k->stage_sums, model->dof_count + model->row_count);
    SN_CARVE(k->phases, model->row_count);
    SN_CARVE(k->shortcuts, model->output_count);
    SN_CARVE(k->rested, model->nonlinear_count ? model->memory_count + model->field_count : 0);
    SN_CARVE(k->backup, sn_state_length(model));
}

SN_API void sn_state_replaced(sn_kernel *k) {
    k->prepared = k->no_nan = k->stage = 0;
    k->factor.stale = 1;
}

SN_API size_t sn_size(const sn_model *model) {
    sn_kernel counted;
    sn_arena arena = {NULL, 0};
    sn_carve_kernel(&counted, model, &arena);
    return arena.used;
}
