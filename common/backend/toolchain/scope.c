#include "scope.h"

static void walk(Dwarf_Die *parent, const char *scope, QnScopeVisit visit, void *context)
{
    for (Dwarf_Die at, *die = qn_die_first(parent, &at); die; die = qn_die_next(die)) {
        if (dwarf_tag(die) != DW_TAG_namespace) {
            visit(die, scope, context);
            continue;
        }
        const char *name = dwarf_diename(die);
        g_autofree char *inner = name ? g_strconcat(scope, name, "::", NULL) : g_strdup(scope);
        walk(die, inner, visit, context);
    }
}

void qn_scopes_walk(Dwarf *dwarf, QnScopeVisit visit, void *context)
{
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        walk(&root, "", visit, context);
}
