#include "unit.h"

#include "neighbours.h"
#include "prune.h"
#include "rewrite.h"
#include "shifts.h"

#define NAME_MARK "__quern_name__"
#define REQUEST_FILE "<request>"

QnRequests qn_requests_of(const QnProgram *program, QnArena *arena)
{
    uint32_t n_kernels = program->kernels.count, count = n_kernels + program->symbols.count;
    QnRequests requests = {count, qn_arena_array(arena, QnRequest, count)};
    for (uint32_t i = 0; i < count; i++)
        requests.items[i] =
            i < n_kernels
                ? (QnRequest){.name = qn_arena_text(arena, program->kernels.items[i]), .is_kernel = true}
                : (QnRequest){.name = qn_arena_text(arena, program->symbols.items[i - n_kernels])};
    return requests;
}

/* Text that could be more than a name, in the source that we write, is taken for a name that nothing has. */
static bool is_plain_name(const char *name)
{
    int depth = 0;
    for (const char *at = name; *at && depth >= 0; at++)
        depth += (*at == '(') - (*at == ')');
    return depth == 0 && !strstr(name, NAME_MARK) &&
           g_regex_match_simple(
               "^(::)?[\\w\\x80-\\xff]+( *:: *[\\w\\x80-\\xff]+)* *(<[\\w\\x80-\\xff:<>, *&().+!|-]*>)?$",
               name, G_REGEX_RAW, 0);
}

/* The assertion is where the compiler notices a last declaration that does not end. */
char *qn_requests_epilogue(const QnRequests *requests)
{
    GString *text = g_string_new("\n\n#if __INCLUDE_LEVEL__ == 0\nstatic_assert(true);\n" NAME_MARK);
    for (uint32_t i = 0; i < requests->count; i++)
        g_string_append_printf(text, " %s " NAME_MARK,
                               is_plain_name(requests->items[i].name) ? requests->items[i].name : "");
    return g_string_free(g_string_append(text, "\n#endif\n"), FALSE);
}

/* Cuts the epilogue's names off the text. */
static const char **take_spellings(char *text, uint32_t count, QnArena *arena)
{
    const char **spellings = qn_arena_array(arena, const char *, count);
    for (uint32_t i = count + 1; i-- > 0;) {
        char *mark = g_strrstr(text, NAME_MARK);
        if (i < count)
            spellings[i] = mark ? g_strstrip(mark + strlen(NAME_MARK)) : "";
        if (mark)
            *mark = '\0';
    }
    return spellings;
}

/* "reduce" in "ns::reduce<float, 256>". */
static char *last_word(const char *spelling)
{
    g_autofree char *path = g_strndup(spelling, strcspn(spelling, "<"));
    const char *colon = strrchr(path, ':');
    return g_strstrip(g_strdup(colon ? colon + 1 : path));
}

static bool defines(const QnUnit *unit, const char *word, bool is_kernel)
{
    bool is_marked = false, is_defined = false;
    qn_outline_each (declaration, &unit->outline)
        if (*word && g_str_equal(declaration->name, word) && declaration->is_function == is_kernel) {
            is_marked |= is_kernel ? declaration->is_kernel : declaration->is_device;
            is_defined |= is_kernel ? declaration->body != 0 : !declaration->is_extern;
        }
    return is_marked && is_defined;
}

static void claim(QnUnit *unit, QnRequests *requests, GHashTable *wanted, QnArena *arena)
{
    for (uint32_t i = 0; i < requests->count; i++) {
        QnRequest *request = &requests->items[i];
        g_autofree char *word = last_word(unit->spellings[i]);
        if (request->unit || !defines(unit, word, request->is_kernel))
            continue;
        request->unit = unit;
        for (const QnToken *token = qn_tokens_read(unit->spellings[i], arena).items; token->text[0]; token++)
            g_hash_table_add(wanted, (char *)token->text);
    }
}

QnUnit *qn_unit_read(char *text, QnRequests *requests, QnUnitOptions options, QnArena *arena)
{
    QnUnit *unit = qn_arena_array(arena, QnUnit, 1);
    unit->spellings = take_spellings(qn_arena_own(arena, text, g_free), requests->count, arena);
    unit->tokens = qn_tokens_read(text, arena);
    if (!unit->tokens.is_balanced) {
        qn_rewrite_marks(&unit->tokens);
        return unit;
    }
    unit->outline = qn_outline_read(&unit->tokens, arena);
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    claim(unit, requests, wanted, arena);
    qn_prune(&unit->tokens, &unit->outline, wanted, options.prunes_device_code);
    unit->may_need_lockstep = qn_neighbours_keep_step(&unit->tokens, &unit->outline);
    qn_rewrite(&unit->tokens, &unit->outline, options.in_lockstep, arena);
    qn_shifts_saturate(&unit->tokens, &unit->outline);
    unit->may_need_lockstep |= qn_mentions_volatile(&unit->tokens);
    return unit;
}

/* Only saves compiling a loop that would not be used: the object has the last word on what waits. */
static bool has_barrier(const QnUnit *unit, const char *spelling)
{
    g_autofree char *word = last_word(spelling);
    qn_outline_each (kernel, &unit->outline)
        for (uint32_t i = kernel->body; i && i < kernel->end && g_str_equal(kernel->name, word); i++)
            if (qn_token_is_any(&unit->tokens.items[i], "__syncthreads __syncwarp sync"))
                return true;
    return false;
}

char *qn_unit_write(const QnUnit *unit, const QnRequests *requests, bool in_lockstep)
{
    static const char export[] =
        "extern \"C\" __attribute__((visibility(\"default\"), externally_visible)) constexpr auto";
    GString *text = g_string_new(NULL);
    qn_tokens_write(&unit->tokens, text);
    for (uint32_t i = 0; i < requests->count; i++) {
        const QnRequest *request = &requests->items[i];
        if (request->unit != unit || request->refusal)
            continue;
        /* Each is on a line of its own number, by which its errors are known. */
        g_string_append_printf(text, "\n# %u \"" REQUEST_FILE "\"\n%s " QN_ADDRESS_PREFIX "%u = &%s;", i + 1,
                               export, i, unit->spellings[i]);
        if (request->is_kernel)
            g_string_append_printf(text,
                                   " %1$s " QN_ENTRY_PREFIX "%2$u = ::quern::entry<" QN_ADDRESS_PREFIX
                                   "%2$u, %3$d>(" QN_ADDRESS_PREFIX "%2$u);",
                                   export, i, !in_lockstep && !has_barrier(unit, unit->spellings[i]));
    }
    return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

static const char *refusal_of(const char *message, QnArena *arena)
{
    if (strstr(message, "unable to deduce") || strstr(message, "no matches converting function"))
        return "it is overloaded, or is a template that needs all its arguments, as in name<float, 256>";
    return qn_arena_text(arena, message);
}

bool qn_requests_take_refusals(QnRequests *requests, const char *messages, QnArena *arena)
{
    g_autoptr(GRegex) errors = g_regex_new("^(\\S.*?):(\\d+):(?:\\d+:)? (?:fatal )?error: (.*)$",
                                           G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool has_new = false;
    for (g_regex_match(errors, messages, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        uint64_t index = g_ascii_strtoull(parts[2], NULL, 10) - 1;
        if (!g_str_equal(parts[1], REQUEST_FILE) || index >= requests->count)
            return false;
        if (!requests->items[index].refusal) {
            requests->items[index].refusal = refusal_of(parts[3], arena);
            has_new = true;
        }
    }
    return has_new;
}
