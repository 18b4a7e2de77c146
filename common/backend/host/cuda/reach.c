#include "reach.h"

#include <gelf.h>

#define UNSUPPORTED_PREFIX "quern_unsupported_"

struct QnGraph {
    Elf *object;
    size_t n_sections, section_names, symbol_names;
    Elf_Data *symbols, *far_sections; /* the second is for objects with 65,280 sections or more */
    Elf_Data **relocations;           /* by the section that they apply to */
};

QnGraph *qn_graph_new(Elf *object)
{
    QnGraph *graph = g_new0(QnGraph, 1);
    graph->object = object;
    elf_getshdrnum(object, &graph->n_sections);
    elf_getshdrstrndx(object, &graph->section_names);
    graph->relocations = g_new0(Elf_Data *, graph->n_sections);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(object, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_RELA && header.sh_info < graph->n_sections)
            graph->relocations[header.sh_info] = elf_getdata(section, NULL);
        else if (header.sh_type == SHT_SYMTAB_SHNDX)
            graph->far_sections = elf_getdata(section, NULL);
        else if (header.sh_type == SHT_SYMTAB) {
            graph->symbols = elf_getdata(section, NULL);
            graph->symbol_names = header.sh_link;
        }
    }
    return graph;
}

void qn_graph_free(QnGraph *graph)
{
    g_free(graph->relocations);
    g_free(graph);
}

/* Gives its name, or NULL after the last. Its section is 0 if it has none. */
static const char *read_symbol(const QnGraph *graph, size_t index, size_t *section)
{
    GElf_Sym symbol;
    Elf32_Word far;
    if (!gelf_getsymshndx(graph->symbols, graph->far_sections, (int)index, &symbol, &far))
        return NULL;
    *section = symbol.st_shndx == SHN_XINDEX ? far : symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : 0;
    return elf_strptr(graph->object, graph->symbol_names, symbol.st_name);
}

/* Sections are named for what they hold. Whatever is thread-local and not ours is shared memory. */
static void note_section(const QnGraph *graph, size_t index, QnReach *reach)
{
    GElf_Shdr header;
    gelf_getshdr(elf_getscn(graph->object, index), &header);
    const char *name = elf_strptr(graph->object, graph->section_names, header.sh_name);
    reach->has_volatile |= g_str_has_prefix(name, ".text.__tsan_volatile_");
    if (!(header.sh_flags & SHF_TLS))
        return;
    if (g_str_has_suffix(name, "quern_fiber"))
        reach->waits = true;
    else if (!g_regex_match_simple("^\\.t(bss|data)\\.(_ZL\\d)?(threadIdx|blockIdx|blockDim|gridDim)$", name,
                                   G_REGEX_RAW, 0)) {
        reach->has_shared = true;
        /* The references to dynamic shared memory, and their guards, must not tip a kernel over its limit. */
        reach->shared_bytes += header.sh_size > sizeof(void *) ? header.sh_size : 0;
    }
}

QnReach qn_graph_reach(const QnGraph *graph, const char *symbol, QnArena *arena)
{
    QnReach reach = {0};
    g_autofree bool *is_seen = g_new0(bool, graph->n_sections);
    g_autofree size_t *queue = g_new0(size_t, graph->n_sections + 1);
    const char *name;
    for (size_t i = 0; (name = read_symbol(graph, i, &queue[0])) && !g_str_equal(name, symbol); i++)
        continue;
    is_seen[0] = true;
    for (size_t done = 0, n_queued = 1; done < n_queued; done++) {
        note_section(graph, queue[done], &reach);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(graph->relocations[queue[done]], i, &relocation); i++) {
            size_t target = 0;
            name = read_symbol(graph, GELF_R_SYM(relocation.r_info), &target);
            if (name && g_str_has_prefix(name, UNSUPPORTED_PREFIX))
                reach.unsupported = g_strdelimit(
                    qn_arena_own(arena, g_strdup(name + strlen(UNSUPPORTED_PREFIX)), g_free), "_", ' ');
            if (!is_seen[target])
                queue[n_queued++] = target;
            is_seen[target] = true;
        }
    }
    return reach;
}
