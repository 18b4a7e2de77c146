#include "describe.h"

#include "backend/toolchain/parameter.h"
#include "backend/toolchain/scope.h"
#include "quern/block.h"
#include "rewrite.h"

typedef struct {
    Elf *object;
    Dwarf *dwarf;
    QnArena *arena;
    GArray *signatures, *plans, *variables;
} Describer;

typedef struct {
    uint64_t address;
    const char *name;
    Dwarf_Die found;
    bool is_found;
} Search;

static void match_function(Dwarf_Die *die, const char *scope G_GNUC_UNUSED, void *context)
{
    Search *search = context;
    if (dwarf_tag(die) != DW_TAG_subprogram || dwarf_haspc(die, search->address) != 1)
        return;
    /* The copy that has code may lack parameters that the definition has. */
    Dwarf_Attribute origin;
    if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &origin), &search->found))
        search->found = *die;
    search->is_found = true;
}

static void match_variable(Dwarf_Die *die, const char *scope G_GNUC_UNUSED, void *context)
{
    Search *search = context;
    if (dwarf_tag(die) == DW_TAG_variable && g_strcmp0(dwarf_diename(die), search->name) == 0) {
        search->found = *die;
        search->is_found = true;
    }
}

static uint64_t launch_bound(Dwarf_Die *parent)
{
    uint64_t bound = 0;
    for (Dwarf_Die at, *child = qn_die_first(parent, &at); child && !bound; child = qn_die_next(child))
        if (dwarf_tag(child) == DW_TAG_lexical_block)
            bound = launch_bound(child);
        else if (g_strcmp0(dwarf_diename(child), QN_LAUNCH_BOUND_NAME) == 0) {
            QnDebugType array = qn_die_bare_type(child);
            bound = qn_debug_type_size(&array);
        }
    return bound;
}

static bool add_kernel(Describer *describer, const QnRequest *request, uint32_t index, const QnReach *reach,
                       GError **error)
{
    QnSignature signature = {.name = request->name, .unusable = request->refusal};
    QnKernelPlan plan = {.entry = qn_arena_printf(describer->arena, QN_ENTRY_PREFIX "%u", index),
                         .waits = reach->waits,
                         .static_shared_bytes = reach->shared_bytes};
    if (!request->refusal) {
        g_autofree char *export = g_strdup_printf(QN_ADDRESS_PREFIX "%u", index);
        Search search = {.address = qn_object_pointer(describer->object, export)};
        qn_scopes_walk(describer->dwarf, match_function, &search);
        if (!search.is_found)
            return qn_fail(error, QN_INTERNAL, "the compiler did not describe %s", request->name);
        qn_parameters_read(&search.found, NULL, &signature, describer->arena);
        uint64_t bound = launch_bound(&search.found);
        plan.max_threads = bound ? MIN(bound, QN_MAX_BLOCK_THREADS) : QN_MAX_BLOCK_THREADS;
    }
    g_array_append_val(describer->signatures, signature);
    g_array_append_val(describer->plans, plan);
    return true;
}

static bool add_variable(Describer *describer, const QnRequest *request, uint32_t index, GError **error)
{
    Search search = {.name = qn_arena_printf(describer->arena, QN_ADDRESS_PREFIX "%u", index)};
    qn_scopes_walk(describer->dwarf, match_variable, &search);
    if (!search.is_found)
        return qn_fail(error, QN_INTERNAL, "the compiler did not describe %s", request->name);
    QnDebugType pointer = qn_die_bare_type(&search.found), type = qn_die_bare_type(&pointer.die);
    QnGlobal variable = {request->name, search.name, qn_debug_type_size(&type),
                         qn_debug_type_lane_dtype(&type)};
    g_array_append_val(describer->variables, variable);
    return true;
}

/* Neither has an entry or an export, nor needs one: a job that named it would have another image. */
static void add_others(Describer *describer, const QnUnit *unit, GHashTable *listed)
{
    qn_outline_each (declaration, &unit->outline) {
        if (declaration->is_function ? !declaration->is_kernel : !declaration->is_device)
            continue;
        const char *name = qn_arena_printf(describer->arena, "%s%s", declaration->scope, declaration->name);
        if (!g_hash_table_add(listed, (char *)name))
            continue;
        if (declaration->is_function) {
            g_array_append_vals(describer->signatures, &(QnSignature){.name = name}, 1);
            g_array_append_vals(describer->plans, &(QnKernelPlan){0}, 1);
        } else
            g_array_append_vals(describer->variables, &(QnGlobal){.name = name}, 1);
    }
}

static bool add_all(Describer *describer, const QnFindings *findings, GError **error)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < findings->requests.count; i++) {
        const QnRequest *request = &findings->requests.items[i];
        g_hash_table_add(listed, (char *)request->name);
        if (request->is_kernel
                ? request->unit && !add_kernel(describer, request, i, &findings->reaches[i], error)
                : qn_request_is_met(request) && !add_variable(describer, request, i, error))
            return false;
    }
    for (uint32_t i = 0; i < findings->n_units; i++)
        add_others(describer, findings->units[i], listed);
    return true;
}

bool qn_cuda_describe(const QnFindings *findings, QnImage *image, QnArtifact *artifact, QnArena *arena,
                      GError **error)
{
    g_autoptr(Elf) object = qn_object_open(image->object, error);
    if (!object)
        return false;
    g_autoptr(Dwarf) dwarf = dwarf_begin_elf(object, DWARF_C_READ, NULL);
    g_autoptr(GArray) signatures = g_array_new(FALSE, FALSE, sizeof(QnSignature));
    g_autoptr(GArray) plans = g_array_new(FALSE, FALSE, sizeof(QnKernelPlan));
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(QnGlobal));
    if (!add_all(&(Describer){object, dwarf, arena, signatures, plans, variables}, findings, error))
        return false;
    artifact->n_signatures = image->n_plans = signatures->len;
    artifact->signatures = qn_arena_own(arena, g_array_steal(signatures, NULL), g_free);
    image->plans = qn_arena_own(arena, g_array_steal(plans, NULL), g_free);
    image->n_globals = variables->len;
    image->globals = qn_arena_own(arena, g_array_steal(variables, NULL), g_free);
    return true;
}
