/* CUDA source on its way to a CPU: tokens, outline, pruning and rewriting. The job asks for whatever the
 * source marks for the device, and for the name after a zero byte. */
#include "fuzz.h"

#include "backend/host/cuda/unit.h"

enum { MAX_NAMES = 4 };

static QnProgram name_everything(const char *source, const char *extra, QnArena *arena)
{
    QnProgram program = {.kernels.items = qn_arena_array(arena, const char *, MAX_NAMES),
                         .symbols.items = qn_arena_array(arena, const char *, MAX_NAMES)};
    program.kernels.items[program.kernels.count++] = extra;
    QnTokens tokens = qn_tokens_read(source, arena);
    QnOutline outline = tokens.is_balanced ? qn_outline_read(&tokens, arena) : (QnOutline){0};
    qn_outline_each (declaration, &outline) {
        QnTexts *names = declaration->is_function ? &program.kernels : &program.symbols;
        g_assert_true(declaration->first <= declaration->end && declaration->end <= tokens.count);
        if (declaration->is_device && names->count < MAX_NAMES)
            names->items[names->count++] =
                qn_arena_printf(arena, "%s%s", declaration->scope, declaration->name);
    }
    return program;
}

static void run(QnBytes input, QnArena *arena)
{
    QnUnitOptions options = {.in_lockstep = input.size & 1, .prunes_device_code = input.size & 2};
    const char *source = qn_fuzz_take_text(&input, arena);
    QnProgram program = name_everything(source, qn_fuzz_take_text(&input, arena), arena);
    QnRequests requests = qn_requests_of(&program, arena);
    g_autofree char *epilogue = qn_requests_epilogue(&requests);
    const QnUnit *unit = qn_unit_read(g_strconcat(source, epilogue, NULL), &requests, options, arena);
    g_free(qn_unit_write(unit, &requests, options.in_lockstep));
}

static void sow(void)
{
    g_assert_cmpuint(qn_fuzz_seed_files("kernels/examples/*/*.cu"), >, 0);
    g_assert_cmpuint(qn_fuzz_seed_files("tests/e2e/cuda/*.cu"), >, 0);
}

const QnFuzzParser qn_fuzz_cuda_source = {"cuda_source", .run = run, .sow = sow};
