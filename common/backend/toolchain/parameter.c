#include "parameter.h"

#include "abi.h"
#include "layout.h"
#include "type_name.h"

static void take_layout(QnParameter *parameter, const QnLayout *layout)
{
    if (layout->size_bytes > UINT32_MAX)
        return;
    parameter->size_bytes = (uint32_t)layout->size_bytes;
    parameter->n_fields = layout->n_fields;
    parameter->fields = layout->fields;
}

static void describe_pointer(QnParameter *parameter, QnDebugType *pointer, QnArena *arena)
{
    QnDebugType target = qn_die_bare_type(&pointer->die);
    parameter->is_const = target.is_const;
    /* Rows of a matrix and vectors alike are runs of their elements. */
    while (target.tag == DW_TAG_array_type) {
        target = qn_die_bare_type(&target.die);
        parameter->is_const |= target.is_const;
    }
    if (target.tag == DW_TAG_subroutine_type)
        return;
    parameter->kind = QN_PARAMETER_POINTER;
    parameter->dtype = qn_debug_type_dtype(&target);
    /* Only raw bytes can hold a number that has no dtype, such as long double. */
    if (target.tag == DW_TAG_base_type && !parameter->dtype)
        parameter->dtype = QN_UINT8;
    if (qn_debug_type_is_record(&target)) {
        QnLayout layout = qn_layout_of(&target, arena);
        take_layout(parameter, &layout);
    }
}

static void describe_value(QnParameter *parameter, QnDebugType *record, QnArena *arena)
{
    QnLayout layout = qn_layout_of(record, arena);
    take_layout(parameter, &layout);
    if (qn_abi_passes_value(parameter, layout.align_bytes, layout.has_vector))
        parameter->kind = QN_PARAMETER_VALUE;
}

QnParameter qn_parameter_describe(Dwarf_Die *die, QnArena *arena)
{
    const char *name = dwarf_diename(die);
    g_autofree char *type_name = qn_type_name(die);
    QnDebugType type = qn_die_bare_type(die);
    QnParameter parameter = {
        .name = qn_arena_text(arena, name ? name : ""),
        .type = qn_arena_text(arena, type_name),
        .kind = QN_PARAMETER_UNSUPPORTED,
        .dtype = qn_debug_type_dtype(&type),
    };
    if (parameter.dtype) {
        parameter.kind = QN_PARAMETER_NUMBER;
        parameter.size_bytes = (uint32_t)qn_dtypes[parameter.dtype].size_bytes;
    } else if (type.tag == DW_TAG_pointer_type)
        describe_pointer(&parameter, &type, arena);
    else if (qn_debug_type_is_record(&type))
        describe_value(&parameter, &type, arena);
    return parameter;
}
